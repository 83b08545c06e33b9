"""Signing, release, critical findings, and which CT stands."""
