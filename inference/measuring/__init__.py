"""Amounts, lesions and their spread, from the masks."""
