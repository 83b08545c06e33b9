"""Check a scan against its own anatomy, before any figure is given."""
