"""Notices, their relay by push and e-mail, and the websocket."""
