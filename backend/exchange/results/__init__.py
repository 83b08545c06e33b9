"""A signed report, or its retraction, as DICOM objects."""

from uuid import UUID, uuid5

MANUFACTURER = "Lungline"


def derived_uid(about: UUID, what: str) -> str:
    return f"2.25.{uuid5(about, what).int}"
