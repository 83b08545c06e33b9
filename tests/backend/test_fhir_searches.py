"""A search finds a report by the code and the status that the report itself gives."""

from tests.backend.test_fhir import found


def test_each_report_is_found_by_its_own_code_and_status_alone(world):
    ct, xray, queued = (str(scan.pk) for scan in (world.analysed(), world.xray(), world.upload()))

    def ids(query):
        return {report["id"] for report in found(world.triage, f"DiagnosticReport?{query}")}

    assert ids("code=http://loinc.org|24627-2") == {ct, queued}
    assert ids("code=30745-4") == {xray}
    assert ids("status=partial") == {ct}
    assert ids("status=registered") == {xray, queued}
    assert ids("status=cancelled") == set()
