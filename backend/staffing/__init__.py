"""Joining and leaving, roles, shifts and handovers."""
