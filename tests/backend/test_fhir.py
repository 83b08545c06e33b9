from collections import Counter
from dataclasses import replace

import pytest
from fhir.resources.R4B import get_fhir_model_class

from backend.exchange.fhir.catalogue import CATALOGUE
from backend.referrals.models import Referral
from tests.backend.world import NEWS2_OF_8
from tests.scans import IDENTITY


def fetch(person, path, status=200):
    """Everything that any test reads is validated."""
    response = person.api.get(path if path.startswith("http") else f"/fhir/{path}")
    assert (response.status_code, response["Content-Type"]) == (status, "application/fhir+json")
    get_fhir_model_class(response.json()["resourceType"]).model_validate(response.json())
    return response.json()


def found(person, path):
    return [entry["resource"] for entry in fetch(person, path).get("entry", [])]


def references(value):
    if isinstance(value, dict) and "reference" in value:
        yield value["reference"]
    for inner in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from references(inner)


@pytest.fixture
def referral(world):
    """Declined by one team, and then sent to another."""
    world.observe(NEWS2_OF_8, on_oxygen=True, oxygen_flow=2)
    world.triage.post(f"episodes/{world.episode.pk}/lab-results/", test="CRP", result="<5 mg/L")
    world.slip().post("home-readings/new/", spo2=95)
    world.sign(world.analysed())
    declined = world.refer("acknowledge", "decline")
    draft = world.triage.post(f"referrals/{declined.pk}/redirect/")
    world.triage.post(f"referrals/{draft['id']}/send/", version=1, team=world.other.pk)
    return Referral.objects.get(pk=draft["id"])


def test_a_result_has_the_codes_of_its_test_and_unit_with_its_range_and_meaning(world):
    sample = {"glucose": "500 mg/dL", "crp": "<5 mg/L", "d_dimer": "900 ng/mL", "rsv": "detected"}
    world.triage.post(f"episodes/{world.episode.pk}/lab-panel/", **sample)
    [glucose], [crp], [d_dimer], [rsv] = (
        found(world.triage, f"Observation?code={code}")
        for code in ("http://loinc.org|2345-7", "1988-5", "d_dimer", "92131-2")
    )
    ucum = {"unit": "mg/dL", "system": "http://unitsofmeasure.org", "code": "mg/dL"}
    assert glucose["valueQuantity"] == {"value": 500} | ucum
    assert glucose["referenceRange"][0]["high"] == {"value": 141} | ucum
    assert glucose["interpretation"][0]["coding"][0]["code"] == "HH"
    assert (crp["valueQuantity"]["comparator"], "interpretation" in crp) == ("<", False)
    assert [one["code"] for one in d_dimer["code"]["coding"]] == ["d_dimer"]  # FEU, or DDU?
    assert rsv["valueCodeableConcept"]["coding"][0]["code"] == "10828004"
    assert found(world.triage, "Observation?code=14749-6") == []


def test_the_statement_offers_each_kind_of_resource(world):
    offered = fetch(world.triage, "metadata")["rest"][0]["resource"]
    assert [one["type"] for one in offered] == list(CATALOGUE)


def test_a_referral_is_one_request_with_a_task_for_each_team_in_a_closed_bundle(world, referral):
    path = f"ServiceRequest/{referral.request_id}/$everything"
    everything = found(world.triage, path)
    assert Counter(one["resourceType"] for one in everything) == {
        **dict.fromkeys(("ServiceRequest", "Patient", "ImagingStudy", "DiagnosticReport"), 1),
        **{"Task": 2, "CareTeam": 2, "Observation": 10},
    }
    inside = {f"{one['resourceType']}/{one['id']}" for one in everything}
    assert {to for to in references(everything) if not to.startswith("#")} <= inside

    def tasks(person):
        return sorted(one["status"] for one in found(person, path) if one["resourceType"] == "Task")

    assert (tasks(world.triage), tasks(world.outsider)) == (
        ["rejected", "requested"],
        ["requested"],
    )


def test_a_report_goes_from_partial_to_final_to_amended_and_a_retraction_empties_it(world):
    scan, held = world.analysed(), world.analysed(shown=replace(IDENTITY, patient_id="X"))

    def report(status):
        (one,) = found(world.triage, f"DiagnosticReport?status={status}")
        assert (one["id"], one["status"]) == (str(scan.pk), status)
        return one

    assert "No clinician has signed it" in report("partial")["conclusion"]
    world.sign(scan)
    assert "embolism" in report("final")["conclusion"]
    world.sign(scan, amends=1, stage="peak", amendment_reason="Denser")
    assert report("amended")["conclusionCode"][1]["coding"][0]["code"] == "peak"
    world.triage.post(f"scans/{scan.pk}/retract/", reason="Wrong patient")
    for empty in (report("entered-in-error"), fetch(world.triage, f"DiagnosticReport/{held.pk}")):
        assert not {"conclusion", "conclusionCode", "contained"} & set(empty)


def test_searches_narrow_and_page(world, referral):
    patient = world.episode.patient_id
    world.observe(episode=world.register(birth_date="1980-01-01"))
    counts = {
        "Patient?identifier=r-100": 1,
        f"Patient?identifier=urn:uuid:{world.north.pk}|R-100": 0,
        "Patient?name=ines&gender=female": 1,
        "Patient?birthdate=1970": 1,
        "Patient?birthdate=gt1970-05-17&birthdate=le1980-01": 1,
        "Observation?code=http://loinc.org|59408-5": 3,
        f"Observation?patient=Patient/{patient}&code=9279-1,8310-5": 2,
        "Observation?category=laboratory&date=ge2020-01-01T00:00:00%2B02:00": 1,
        "Observation?patient=nonsense": 0,
        f"Task?owner={world.other.pk}&status=requested": 1,
        "ServiceRequest?status=active": 1,
    }
    assert {path: fetch(world.triage, path)["total"] for path in counts} == counts
    (pressure,) = found(world.triage, f"Observation?subject={patient}&code=85354-9")
    assert [part["valueQuantity"]["value"] for part in pressure["component"]] == [105, 70]

    paged, url = [], "Observation?_count=3"
    while url:
        page = fetch(world.triage, url)
        paged += [entry["resource"] for entry in page["entry"]]
        url = next((link["url"] for link in page["link"] if link["relation"] == "next"), None)
    assert paged == found(world.triage, "Observation")


@pytest.mark.parametrize(
    "query", ["famly=x", "birthdate=17/05/1970", "birthdate=ap1970", "_count=x"]
)
def test_a_search_that_cannot_be_honoured_is_refused_and_never_widened(world, query):
    assert fetch(world.triage, f"Patient?{query}", 400)["issue"][0]["code"] == "invalid"


def test_strangers_and_patients_find_nothing(world):
    world.observe()
    world.analysed()
    world.refer()
    (patient := world.slip()).post("messages/new/", text="Hello")
    for person in (world.outsider, world.admin, patient):
        assert [kind for kind in CATALOGUE if kind != "CareTeam" and found(person, kind)] == []
        fetch(person, f"Patient/{world.episode.patient_id}", 404)


def test_a_posted_search_takes_parameters_from_both_places_and_pages_on(world):
    world.register(family_name="Zorrilla", given_name="Ana", birth_date="1980-01-01")
    form = "application/x-www-form-urlencoded"

    def posted(body, query=""):
        return world.triage.api.post(f"/fhir/Patient/_search{query}", body, form)

    page = posted("name=zorrilla", "?_count=1").json()
    (following,) = (link["url"] for link in page["link"] if link["relation"] == "next")
    assert [page["entry"][0]["resource"], *found(world.triage, following)] == found(
        world.triage, "Patient"
    )
    assert posted("birthdate=ge1975", "?birthdate=le1975").json()["total"] == 0
    assert posted("famly=x").status_code == 400


def test_a_lone_systolic_has_both_components_and_a_report_its_categories(world):
    world.observe({"blood_pressure": "120"})
    systolic, diastolic = found(world.triage, "Observation?code=85354-9")[0]["component"]
    assert systolic["valueQuantity"]["value"] == 120
    assert (diastolic["code"]["coding"][0]["code"], set(diastolic)) == (
        "8462-4",
        {"code", "dataAbsentReason"},
    )

    world.sign(world.analysed(), co_rads=0, rsna_category="atypical")
    (report,) = found(world.triage, "DiagnosticReport")
    codes = [one["coding"][0]["code"] for one in report["conclusionCode"]]
    assert (codes, "CO-RADS: 0" in report["conclusion"]) == (
        ["75570004", "progression", "rsna-atypical", "co-rads-0"],
        True,
    )
