"""Merge a duplicate chart into another, and undo that."""
