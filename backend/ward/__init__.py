"""Beds, and the notes and attachments of a stay."""
