"""The form with which a radiologist signs or amends a report. `services` does the signing."""
