"""Findings as files and pictures."""
