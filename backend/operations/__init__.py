"""Running an installation: health, backups, failed work, export, erasure and import."""
