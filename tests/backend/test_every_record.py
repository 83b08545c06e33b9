"""What must hold of every kind of record about a patient. A new model fails here until it does."""

import io
import json
import zipfile

import pytest
from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.test import Client

from backend.audit.models import AuditEntry
from backend.exchange.fhir.catalogue import CATALOGUE
from backend.exchange.models import Peer
from backend.meetings.models import Meeting
from backend.operations.backup import lasting_models
from backend.operations.dossier import rows_under
from backend.operations.trash import empty_trash
from backend.patients.models import Patient
from backend.scans import analyser
from backend.scans.models import Scan
from tests.backend.hl7 import Feed
from tests.backend.test_fhir import fetch, found
from tests.backend.test_reading import DAB
from tests.backend.world import NEWS2_OF_8, TO_THE_WARD
from tests.hl7_messages import adt, pid
from tests.photographs import photograph
from tests.scans import datasets
from tests.server import free_port


def named(names):
    return set(names.split())


# No key leads from these to a patient. A notification names one, and erasure sees to it by name.
OF_NO_PATIENT = named("""auditentry trash receipt facility user team readinggroup membership token
    notification pushsubscription installedmodel bed meeting handover peer heartbeat lostfile
    keptmeasure system labcode""")
# Nobody is served these as such: they are parts of another record, and go wherever it goes.
PARTS = named("chunk analysis correction draftreport image parcel delivery standing hl7message")
# Reached only by way of another record, whose reads and changes are what the trail has.
AUDITED_AS_ANOTHER = PARTS | named("event entry grant originalseries comparison arrival merge")
AUDITED_AS_ANOTHER |= named("stay alert identifier")
# FHIR R4 has no resource that fits, or it is in another's, as a report is in its scan's.
WITHOUT_RESOURCE = AUDITED_AS_ANOTHER | named("episode upload report opinion pull pass phone")
WITHOUT_RESOURCE |= named("sighting")
WITHOUT_RESOURCE |= named("medicine")  # It goes out only as lines of the sheet and the letter.


def models():
    return [model for model in apps.get_models() if model.__module__.startswith("backend.")]


def name_of(model):
    return model._meta.model_name


def patients_models():
    return [model for model in models() if name_of(model) not in OF_NO_PATIENT]


def rows_of(patient):
    rows = rows_under(Patient.objects.get(pk=patient))
    return {name_of(model): pks for model, pks in rows.items() if model in models() and pks}


@pytest.fixture
def lived(world, settings):
    """The patient has had all that a patient can have, and is back in triage."""
    settings.DICOM_ADDRESS = ("127.0.0.1", 11112)
    Peer.objects.create(facility=world.home, host="127.0.0.1", port=free_port(), gets_results=True)
    chart, triage, team = f"episodes/{world.episode.pk}/", world.triage, world.team
    world.merge(world.register(family_name="Zorrilla", given_name="I", birth_date="1971-01-01"))
    world.observe(NEWS2_OF_8)
    world.observe()
    triage.post(f"{chart}lab-results/", test="CRP", result="80")
    Feed(world).send(adt("A08", pid()))
    triage.post(f"{chart}pulls/", study_uid="1.2")
    world.request_ct()
    world.analysed(made="2020-01-01T10:00:00")
    world.stow(datasets(part=slice(40, 43)))
    scan = world.worked(Scan.objects.latest("created_at"))
    later = world.analysed(made="2020-01-05T10:00:00")
    analyser.run_next()
    world.radiologist.post(f"scans/{later.pk}/correct/", replaces=0, strokes=[DAB])
    world.radiologist.post(f"scans/{later.pk}/draft-report/", amends=0, typed={"findings": "Rib"})
    world.sign(scan, follow_up="CT", follow_up_on=world.day(90))
    referral = world.refer("acknowledge")
    team.post(f"referrals/{referral.pk}/opinions/", team=world.other.pk, question="?", hours=1)
    for move in TO_THE_WARD[1:]:
        world.move(referral, move)
    team.post(f"{chart}notes/", text="Crackles")
    team.post(f"{chart}medicines/", name="Doxy", dose="1", allergies="Nil", allergies_checked=True)
    team.post(f"patients/{world.episode.patient_id}/identifiers/", issuer="North", identifier="N-7")
    team.download(
        f"/api/v1/attachments/{team.attach(world.episode, photograph()).json()['id']}/small.jpg"
    )
    case = team.post(f"{chart}cases/", question="?")["id"]
    team.post(f"teams/{world.covid.pk}/meetings/")
    team.post(f"cases/{case}/decide/", decision="Home", tasks="Write the letter")
    slip = world.slip()
    Client().post("/open/", {"code": slip.code, "birth_date": "1970-05-17", "remember": "on"})
    world.discharge(by=team)
    slip.post("sightings/new/", news=slip.get("my/")["news"][0]["id"])
    slip.post("home-readings/new/", spo2=97, temperature=37)
    slip.post("messages/new/", text="Hello", wants_call=True, phone="555 0111")
    world.wait(hours=2)  # The second opinion's access ends.
    return rows_of(world.episode.patient_id)


def test_every_record_is_seen_by_its_carers_alone_audited_exported_and_backed_up(world, lived):
    assert set(map(name_of, patients_models())) == set(lived)

    archive = world.admin.download(f"/api/v1/patients/{world.episode.patient_id}/export.zip")
    exported = zipfile.ZipFile(io.BytesIO(archive))
    records = json.loads(exported.read("records.json"))
    assert set(lived) - set(records) == {"standing"}
    assert any(name.startswith("attachments/") for name in exported.namelist())
    assert "session_key" not in records["phone"][0]
    backed_up = lasting_models(list(MigrationLoader(connection).applied_migrations))
    audited = set(world.episode.patient.audit_entries().values_list("kind", flat=True))
    assert set(lived) - AUDITED_AS_ANOTHER - audited == set()

    strangers = (world.outsider, world.admin, world.slip(world.register()))
    for model in patients_models():
        assert model._meta.label_lower in backed_up
        if name_of(model) in PARTS:
            continue
        theirs = {"pk__in": lived[name_of(model)]}
        is_seen = model.visible_to(world.triage.user).filter(**theirs).exists()
        assert is_seen or name_of(model) == "arrival", model  # Once filed, that is a scan.
        assert not any(model.visible_to(one.user).filter(**theirs) for one in strangers), model


def test_every_record_that_fhir_has_a_place_for_is_there_and_valid(world, lived):
    sources = [source for kind in CATALOGUE.values() for source in kind]
    served = {name_of(source.rows(world.triage.user).model) for source in sources}
    assert set(lived) - served == WITHOUT_RESOURCE

    for kind, sources in CATALOGUE.items():
        assert len({frozenset(source.parameters) for source in sources}) == 1
        resources = found(world.triage, kind)
        assert resources, kind
        for resource in resources:
            assert fetch(world.triage, f"{kind}/{resource['id']}") == resource
            if "status" in sources[0].parameters and kind != "DiagnosticReport":
                assert resource in found(world.triage, f"{kind}?status={resource['status']}")


def test_every_record_goes_with_a_merge_comes_back_with_its_undoing_and_is_erased(world, lived):
    patient, kept = (
        world.episode.patient_id,
        world.register(
            family_name="Zorrilla",
            given_name="Inés",
            record_number="R-200",
        ),
    )
    merge = world.merge(world.episode, record_number="R-200")
    moved = rows_of(kept.patient_id)
    assert [name for name, pks in lived.items() if not pks <= moved[name]] == []

    world.triage.post(f"merges/{merge['id']}/undo/")
    back = rows_of(patient)
    assert [name for name, pks in lived.items() if not pks <= back[name]] == []
    assert set(rows_of(kept.patient_id)) <= named("patient episode stay event standing merge")

    file, erase = world.episode.attachments.get().file, f"patients/{patient}/erase/"
    assert "watched at home" in world.admin.attempt(erase, record_number="R-100").text
    world.team.post(
        f"monitoring-plans/{world.episode.monitoringplans.get().pk}/end/", ending="recovered"
    )
    world.admin.post(erase, record_number="R-100")
    empty_trash()
    left = [m for m in patients_models() if m._base_manager.filter(pk__in=lived[name_of(m)])]
    assert (left, file.storage.exists(file.name)) == ([], False)
    assert Meeting.objects.exists()
    assert AuditEntry.objects.filter(patient_id=patient).exists()
