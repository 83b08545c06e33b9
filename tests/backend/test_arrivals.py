"""Studies that come image by image: matching, doubt, late images and repeats."""

import numpy as np
import pytest
from django.core.files.storage import default_storage

from backend.exchange.models import Arrival, Image
from backend.operations.trash import empty_trash
from backend.scans.models import Scan
from tests.scans import datasets, new_study

FEW = np.s_[40:43]


def waiting(world):
    return world.triage.get("arrivals/")["results"]


def test_late_images_complete_a_study_and_repeats_change_nothing(world):
    slices = datasets()
    assert world.stow(slices[40:]).status_code == 200
    partial = world.worked(Scan.objects.get())
    assert (partial.episode, partial.result["whole_lungs"]) == (world.episode, False)

    world.stow(slices[:50])
    whole = world.worked(Scan.objects.first())
    assert (whole.result["stage"], world.worked(partial).status) == ("progression", "replaced")
    assert world.triage.inbox().count("The CT has been analysed.") == 2

    dose_sheet = new_study(part=np.s_[:1], ImageType=["DERIVED", "DOSE"])[0]
    dose_sheet.StudyInstanceUID = slices[0].StudyInstanceUID
    assert world.stow([*slices[:5], dose_sheet]).status_code == 200
    assert (Scan.objects.count(), Image.objects.count()) == (2, len(slices) + 1)


@pytest.mark.parametrize(
    ("changes", "doubt"),
    [
        ({"PatientID": "R-999"}, "no_chart"),
        ({"PatientID": ""}, "no_chart"),
        ({"IssuerOfPatientID": "Elsewhere"}, "issuer"),
        ({"PatientBirthDate": "19700518"}, "differs"),
        ({"PatientName": "Other^Person"}, "differs"),
        ({"Modality": "MR"}, "no_ct"),
    ],
)
def test_anything_doubtful_waits_for_a_person(world, changes, doubt):
    world.stow(datasets(part=FEW, **changes))
    assert [one["doubt"] for one in waiting(world)] == [doubt]
    assert not Scan.objects.exists()
    assert "Say whose it is" in world.triage.inbox()[0]
    assert world.team.get("arrivals/")["results"] == []


def test_the_number_and_issuer_match_in_any_case_and_punctuation(world):
    world.stow(datasets(part=FEW, PatientID="r100", IssuerOfPatientID="HOME"))
    assert Scan.objects.get().episode == world.episode


def test_two_patients_under_one_study_uid_are_kept_apart(world):
    world.stow(datasets(part=FEW) + datasets(part=np.s_[50:52], PatientID="R-200"))
    assert len(Scan.objects.get().upload.files) == 3
    assert [one["count"] for one in waiting(world)] == [2]


def test_a_person_files_a_study_and_its_identity_is_still_checked(world):
    world.stow(datasets(part=FEW, PatientID="R-999"))
    path = f"arrivals/{waiting(world)[0]['id']}/file/"
    assert "ZORRILLA" in world.triage.attempt(path, record_number="R-100").text
    world.triage.post(path, record_number="R-100", is_right_chart=True)
    assert waiting(world) == []
    assert world.worked(Scan.objects.get()).status == "held"


def test_a_discarded_study_is_deleted_and_can_be_sent_again(world):
    world.triage.post(f"episodes/{world.episode.pk}/close/", outcome="home")
    world.stow(datasets(part=FEW))
    (study,), names = waiting(world), list(Image.objects.values_list("file", flat=True))
    assert study["doubt"] == "no_episode"
    world.triage.post(f"arrivals/{study['id']}/discard/")
    empty_trash()
    assert not any(map(default_storage.exists, names))

    world.triage.post(f"patients/{world.episode.patient_id}/episodes/")
    world.stow(datasets(part=FEW))
    assert Scan.objects.get().episode.closed_at is None


def test_late_images_of_a_retracted_scan_do_not_go_back_on_the_wrong_chart(world):
    world.stow(datasets(part=FEW))
    world.triage.post(f"scans/{Scan.objects.get().pk}/retract/", reason="Wrong patient")
    world.stow(datasets(part=np.s_[43:45]))
    assert [one["doubt"] for one in waiting(world)] == ["retracted"]


def test_stow_says_which_parts_it_refused(world):
    good, other_study, nameless = datasets(part=FEW)
    other_study.StudyInstanceUID, nameless.SOPInstanceUID = "1.2.3", ""
    response = world.stow([good, other_study, nameless], f"studies/{good.StudyInstanceUID}")
    assert response.status_code == 202
    reasons = [item["00081197"]["Value"] for item in response.json()["00081198"]["Value"]]
    assert (reasons, Arrival.objects.get().count) == ([[0xC409], [0xC000]], 1)

    kind = "multipart/related; boundary=cut"
    for body in (b"--cut\r\n\r\nhalf", b"nonsense"):
        assert world.triage.api.generic("POST", "/dicomweb/studies", body, kind).status_code == 400
