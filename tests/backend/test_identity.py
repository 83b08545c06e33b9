"""Whose chart it is: identifiers, names in every script, and birth dates as they are typed."""
# ruff: noqa: RUF001

from datetime import date
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from django.apps import apps
from django.core.exceptions import ValidationError
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from backend.core.dates import possible_birth_dates
from backend.core.folding import folded_words, names_agree
from backend.exchange.models import Arrival
from backend.patients.identity import charts_known_as, identifiers_add
from backend.patients.models import Patient
from backend.patients.numbers import Number
from backend.patients.search import details_in
from backend.scans import identity
from backend.scans.models import Scan
from inference.reading.identity import Identity
from tests.backend.test_fhir import fetch, found
from tests.scans import new_study

NHS, OTHER_NHS, CURP = "9434765919", "9434765870", "BOXW310820HNERXN09"


def finds(person, query):
    return [row["record_number"] for row in person.listed(f"patients/?q={query}")]


def add(world, issuer, identifier, episode=None, by=None):
    path = f"patients/{(episode or world.episode).patient_id}/identifiers/"
    return (by or world.triage).attempt(path, issuer=issuer, identifier=identifier)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("کریمی علی", "كريمي علي"),
        ("مُحَمَّد أحمد", "محمد احمد"),
        ("علی\u200cرضا", "علی رضا"),
        ("فاطمة", "فاطمه"),
        ("שָׂרָה", "שרה"),
        ("ज़ैन", "जैन"),
        ("張 偉", "张伟"),
        ("やまだ", "ﾔﾏﾀﾞ"),
        ("김 민수", "김민수"),
        ("Ёлкин", "ЕЛКИН"),
        ("Νίκος", "ΝΙΚΟΣ"),
        ("Đặng Þór Işık Weiß", "DANG THOR ISIK WEISS"),
        ("García López, Ana", "Garcia^Ana"),
    ],
)
def test_a_name_agrees_however_it_is_typed(one, other):
    assert names_agree(one, other)
    assert names_agree(other, one)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("रीता", "रितु"),
        ("கமலா", "கமல்"),
        ("สมศรี", "สมศร"),
        ("حامد", "حمد"),
        ("王 伟", "汪 伟"),
        ("ハラダ", "ハラタ"),
        ("???", "Zorrilla"),
    ],
)
def test_another_name_does_not_agree(one, other):
    assert not names_agree(one, other)


@settings(derandomize=True, deadline=None)
@given(st.text(), st.dates(date(1930, 1, 1), date(2020, 12, 31)))
def test_any_text_can_be_compared_and_a_birth_date_is_found_in_each_form(text, born):
    assert all(word.isprintable() for word in folded_words(text) if word.isascii())
    assert names_agree(text, text) == bool(folded_words(text))
    for form in ("%d/%m/%y", "%m-%d-%y", "%d%m%Y", "%m%d%Y", "%Y%m%d", "%d%m%y", "%d %b %y"):
        assert born in possible_birth_dates(born.strftime(form), date(2021, 1, 1))


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("Wang^XiaoDong=王^小东=", "matched"),
        ("=王^小東", "matched"),
        ("=王小东", "matched"),
        ("=李^四", "differs"),
        ("Li^Si=李^四", "differs"),
        ("==", "matched"),
    ],
)
def test_each_of_dicoms_name_groups_is_compared(world, name, check):
    chart = world.register(family_name="王", given_name="小东", record_number="C-1").patient
    assert identity.check(identity.as_json(Identity("C-1", name)), chart) == check


def test_search_and_the_duplicate_checks_read_every_script_and_short_dates(world):
    world.register(family_name="کریمی", record_number="۴۵۶۷", birth_date="1958-03-07")
    world.register(family_name="王", given_name="小东", record_number="C-1")
    for query in ("كريمي", "4567", "٤٥٦٧", "7/3/58", "07031958", "070358", "۱۹۵۸", "كريمي 7.3.58"):
        assert finds(world.triage, query) == ["۴۵۶۷"], query
    assert finds(world.triage, "王小東") == ["C-1"]

    again = {"family_name": "كريمي", "birth_date": "1958-03-07"}
    assert "is_different_person" in world.triage.attempt("patients/", **again).json()
    taken = world.triage.attempt("patients/", **again, record_number="4567", is_different_person=1)
    assert "This number belongs to" in taken.text


def test_a_search_fills_the_form_only_with_what_is_certain():
    assert details_in("Paz 25/3/58")["birth_date"] == date(1958, 3, 25)
    assert details_in("250358") == {"record_number": "250358", "family_name": "", "given_name": ""}
    assert details_in("Paz 943 476 5919")["issuer"] == "NHS"
    assert details_in(CURP)["issuer"] == "CURP"
    assert details_in(NHS)["record_number"] == NHS


def test_naming_an_unknown_patient_as_someone_who_has_a_chart_is_questioned_once(world):
    unknown = world.triage.post("patients/unknown/", estimated_age=50)
    edit = f"patients/{unknown['id']}/edit/"
    named = {"family_name": "zorrilla", "given_name": "Ines", "birth_date": "1970-05-17"}
    (question,) = world.triage.attempt(edit, version=1, **named).json()["is_different_person"]
    assert "(R-100) has this name" in question
    assert "merge the charts" in question
    world.triage.post(edit, version=1, **named, is_different_person=True)
    world.triage.post(edit, version=2, phone="555 0199")


def test_an_identifier_is_checked_is_one_patients_alone_and_finds_the_chart(world):
    assert "not a valid NHS number" in add(world, "nhs", "9434765918").text
    assert "not a valid CURP" in add(world, "CURP", CURP[:-1] + "1").text
    assert add(world, "NHS number", "943 476 5919").json()["identifiers"][0]["value"] == NHS
    assert len(add(world, "https://fhir.nhs.uk/Id/nhs-number", NHS).json()["identifiers"]) == 1
    assert "another NHS number" in add(world, "NHS", OTHER_NHS).text
    add(world, "curp", CURP.lower())
    for query in (NHS, "943 476 5919", "zorrilla 943-476-5919", CURP):
        assert finds(world.triage, query) == ["R-100"]
    assert (finds(world.triage, "BOXW"), finds(world.outsider, NHS)) == ([], [])

    twin = {"family_name": "Paz", "birth_date": "1980-01-01", "issuer": "NHS", "identifier": NHS}
    assert "belongs to ZORRILLA" in world.triage.attempt("patients/", **twin).text
    assert "its issuer" in world.triage.attempt("patients/", **twin | {"issuer": ""}).text
    assert "belongs to ZORRILLA" in add(world, "Home", "R-100", world.register()).text
    world.hire("far", "triage", world.north).post("patients/", **twin)

    served = fetch(world.triage, f"Patient/{world.episode.patient_id}")
    assert found(world.triage, f"Patient?identifier={served['identifier'][1]['system']}|{NHS}")
    assert not found(world.triage, f"Patient?identifier={served['identifier'][2]['system']}|{NHS}")


def test_a_feed_that_repeats_itself_changes_nothing_and_a_bad_number_stores_none(world):
    patient, actor = world.episode.patient, world.triage.user
    numbers = [Number("Home", "r100"), Number("2.16.840.1.113883.2.1.4.1", NHS), Number("1.2", "7")]
    for _ in range(2):
        identifiers_add(actor, patient, identifiers=numbers)
    with pytest.raises(ValidationError):
        identifiers_add(actor, patient, identifiers=[Number("Lab", "1"), Number("CURP", "1")])
    assert sorted(one.label for one in patient.identifiers) == ["1.2 7", f"NHS {NHS}"]
    assert world.episode.events.filter(code="patient_edit").count() == 1
    assert charts_known_as(world.home, [Number("urn:oid:1.2", "7")]) == {patient}
    assert charts_known_as(world.home, [Number("North", "R-100"), Number("Home", "7")]) == set()


def test_a_study_is_filed_by_any_identifier_but_not_by_another_issuers_number(world):
    add(world, "NHS", NHS)
    world.admit()
    add(world, "Clinic", "77", by=world.team)
    nameless = {"part": np.s_[40:42], "PatientName": "", "PatientBirthDate": ""}
    world.stow(new_study(PatientID=NHS, IssuerOfPatientID="NHS", **nameless))
    world.stow(new_study(PatientID="77", IssuerOfPatientID="clinic", **nameless))
    world.stow(new_study(PatientID=NHS, part=np.s_[40:42]))
    assert Scan.objects.filter(episode=world.episode).count() == 3

    world.stow(new_study(PatientID="77", IssuerOfPatientID="Elsewhere", **nameless))
    world.stow(new_study(PatientID="77", **nameless))
    world.stow(new_study(PatientID=OTHER_NHS, IssuerOfPatientID="NHS", **nameless))
    doubts = Arrival.objects.filter(scan=None).values_list("doubt", flat=True)
    assert sorted(doubts) == ["differs", "issuer", "no_chart"]


def test_a_scan_counts_only_while_its_identifier_is_the_charts(world):
    scan = world.analysed(shown=Identity(NHS, issuer="NHS"))
    assert scan.status == "held"
    (identifier,) = add(world, "NHS", NHS).json()["identifiers"]
    assert Scan.objects.get().status == "ready"
    assert world.triage.post(f"identifiers/{identifier['id']}/remove/")["identifiers"] == []
    assert (Scan.objects.get().status, finds(world.triage, NHS)) == ("held", [])
    assert add(world, "NHS", NHS, world.register()).status_code == 200


def test_identifiers_go_with_a_merge_and_back_and_two_national_numbers_are_questioned(world):
    add(world, "NHS", NHS)
    twice = world.register(
        record_number="R-2", identifiers=[Number("NHS", OTHER_NHS)], family_doctor="Dr Fictional"
    )
    first = world.register(record_number="R-3", address="1 Fictional Road")
    world.merge(first, record_number=OTHER_NHS)
    merging = {"record_number": "R-100", "reason": "Twice", "is_right_chart": True}
    asked = world.triage.attempt(f"patients/{twice.patient_id}/merge/", **merging)
    assert "They may be two people" in asked.json()["numbers_differ"][0]

    merge, kept = world.merge(twice, numbers_differ=True), f"patients/{world.episode.patient_id}/"
    assert finds(world.triage, OTHER_NHS) == finds(world.triage, "R-3") == ["R-100"]
    merged = world.triage.get(kept)
    assert (merged["address"], merged["family_doctor"]) == ("1 Fictional Road", "Dr Fictional")

    world.triage.post(f"merges/{merge['id']}/undo/")
    assert (finds(world.triage, OTHER_NHS), finds(world.triage, NHS)) == (["R-2"], ["R-100"])
    assert world.triage.get(kept)["address"] == ""


def test_an_upgrade_makes_keys_again_and_keeps_both_charts_of_one_number(world):
    western, persian = world.register(record_number="456"), world.register()
    stored = Patient.objects.filter(pk=persian.patient_id)
    stored.update(record_number="۴۵۶", number_key="۴۵۶", family_name="रीता", name_key="र त")
    upgrade = import_module("backend.patients.migrations.0013_keys_in_every_script")
    upgrade.make_keys_again(apps, SimpleNamespace(connection=connection))

    assert finds(world.triage, "रीता") == ["۴۵۶"]
    assert sorted(finds(world.triage, "456")) == ["456", "۴۵۶"]
    world.triage.post(f"patients/{persian.patient_id}/edit/", version=1, phone="555 0199")
    world.merge(persian, record_number="456")
    assert stored.get().merged_into == western.patient
