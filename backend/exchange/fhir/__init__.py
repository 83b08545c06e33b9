"""FHIR R4: read and search the records, and write patients and observations."""
