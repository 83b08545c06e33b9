"""The hospital's other systems: DICOM on the network and on the web, FHIR and HL7."""
