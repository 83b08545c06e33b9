"""Facilities, teams, beds and staff from a spreadsheet: all of them, or none."""
