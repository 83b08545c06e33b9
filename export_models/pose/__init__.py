"""The network that tells which way a patient lies."""
