"""Notes, papers, tasks and beds; referring onward and back; the family; the sheets."""

import io
from datetime import timedelta

import pytest
from django.utils import timezone
from pypdf import PdfReader

from backend.accounts.models import Membership
from backend.inbox.models import Notification, PushSubscription
from backend.ward.attachments import MOST_ATTACHMENT_BYTES
from backend.ward.models import Bed
from tests.backend.factories import BedFactory, TeamFactory
from tests.backend.words import words_of
from tests.backend.world import NEWS2_OF_8, TO_THE_WARD


@pytest.fixture
def stay(world):
    referral = world.refer(*TO_THE_WARD)
    world.team.post(f"referrals/{referral.pk}/hold-bed/", bed_kind="ward")
    return referral


def on_chart(world, person, action, **fields):
    return person.post(f"episodes/{world.episode.pk}/{action}/", **fields)


def add_task(world, owner, **fields):
    due_at = (timezone.now() + timedelta(hours=8)).isoformat()
    fields = {"what": "Repeat the gases", "owner": owner.user.pk, "due_at": due_at} | fields
    return on_chart(world, world.team, "tasks", **fields)


def refer_on(world, sender, team, receiver):
    referral = on_chart(world, sender, "referrals")["id"]
    sender.post(f"referrals/{referral}/send/", version=1, team=team.pk, reason="Because")
    receiver.post(f"referrals/{referral}/accept/")
    sender.post(f"referrals/{referral}/depart/")
    assert world.chart()["responsible_team"] != str(team.pk)
    return receiver.post(f"referrals/{referral}/arrive/")


def test_the_ward_list_and_its_sheet_have_the_bed_the_score_the_oxygen_and_the_tasks(world, stay):
    world.observe(NEWS2_OF_8, on_oxygen=True, oxygen_device="mask", oxygen_flow=10)
    add_task(world, world.lead)
    page, paper = world.team.page("/ward/"), world.team.pdf("ward.pdf")

    for words in ("ZORRILLA", "Bed W1", "Mask 10 L/min", "Repeat the gases", "Next observations"):
        assert (words in page, words in paper) == (True, True), words
    assert "NEWS2 10" in paper
    assert "Next observations: " in page
    assert "ZORRILLA" not in world.outsider.page("/ward/") + world.outsider.pdf("ward.pdf")


def test_the_admission_sheet_has_the_referral_the_diagnosis_and_only_a_signed_fused_image(
    world, stay
):
    def pictures():
        paper = world.team.download(f"/api/v1/referrals/{stay.pk}/admission.pdf")
        return len(PdfReader(io.BytesIO(paper)).pages[0].images)

    scan = world.analysed()
    world.edit(diagnosis="Viral pneumonia")
    assert "No signed report yet" in world.team.pdf(f"referrals/{stay.pk}/admission.pdf")
    world.sign(scan)
    paper = world.team.pdf(f"referrals/{stay.pk}/admission.pdf")
    assert all(words in paper for words in ("Viral pneumonia", "Hypoxia", "Fused map", "Signed by"))
    assert pictures() == 1
    world.retract(scan)
    assert pictures() == 0


def test_a_patient_moves_to_a_free_bed_and_keeps_theirs_if_it_has_just_gone(world, stay):
    free, taken = (BedFactory(team=world.covid, name=n, kind="ward") for n in ("W2", "W3"))
    form = world.team.form(f"/episodes/{world.episode.pk}/bed/")
    taken.update(in_service=False)

    assert "just been taken" in form.refused(bed=taken.pk).response.text
    assert Bed.objects.get(stay__referral=stay) == world.bed
    on_chart(world, world.team, "bed", bed=free.pk)
    assert (list(Bed.free()), "Bed W2" in world.team.page("/ward/")) == ([world.bed], True)


def test_a_team_refers_onward_and_the_next_refers_back_to_triage(world, stay):
    intensive = TeamFactory(facility=world.north, name="Intensive", phone="555 0199")
    intensivist = world.hire("intensivist", "team", world.north, intensive, on_call=True)
    add_task(world, world.lead, due_at=(timezone.now() + timedelta(days=9)).isoformat())
    assert world.triage.attempt(f"episodes/{world.episode.pk}/referrals/").status_code == 403

    onward = refer_on(world, world.team, intensive, intensivist)
    assert (onward["from_team"], onward["callback"]) == (str(world.covid.pk), "555 0102")
    assert "The patient has arrived." in world.team.unread()
    assert list(Bed.free()) == [world.bed]
    assert world.team.attempt(f"referrals/{stay.pk}/hold-bed/", bed_kind="ward").status_code == 403
    world.wait(days=4)
    assert (world.team.sees(world.episode), world.tasks()) == (False, [("todo", "intensivist")])

    refer_on(world, intensivist, world.desk, world.triage)
    chart = world.chart()
    assert (chart["responsible_team"], chart["named_clinician"]) == (
        None,
        str(world.triage.user.pk),
    )
    assert "ZORRILLA" in world.triage.page("/worklist/")


def test_a_team_still_sees_its_own_referral_once_that_is_declined(world, stay):
    referral = on_chart(world, world.team, "referrals")["id"]
    send = {"version": 1, "reason": "Tiring"}
    assert (
        world.team.attempt(f"referrals/{referral}/send/", team=world.covid.pk, **send).status_code
        == 400
    )
    world.team.post(f"referrals/{referral}/send/", team=world.other.pk, **send)
    world.outsider.post(f"referrals/{referral}/decline/", decision="Full")

    assert world.team.unread()[0] == "The referral was declined."
    assert world.lead.post(f"referrals/{referral}/redirect/")["reason"] == "Tiring"


def test_a_task_keeps_its_own_time_then_moves_on_and_is_ticked_off(world, stay):
    task = add_task(world, world.lead)
    assert (world.lead.unread(), world.minutes_left("todo")) == (
        ["You have been given a task."],
        480,
    )
    world.observe()
    assert "Repeat the gases" in world.lead.page("/tasks/")

    world.wait(hours=8, minutes=1)
    assert (world.tasks(), world.team.unread()[0]) == (
        [("todo", "team")],
        "A task is overdue, and is now yours.",
    )
    world.lead.post(f"tasks/{task['id']}/done/")
    assert (world.tasks(), world.team.attempt(f"tasks/{task['id']}/done/").status_code) == ([], 409)


def test_a_task_is_given_only_to_someone_who_sees_the_patient(world, stay):
    fields = {"what": "Ring", "owner": world.outsider.user.pk, "due_at": "23:59"}
    assert list(world.team.attempt(f"episodes/{world.episode.pk}/tasks/", **fields).json()) == [
        "owner"
    ]


def test_overdue_observations_go_first_to_whoever_charts_them(world, stay):
    on_chart(world, world.lead, "observations", **NEWS2_OF_8)
    world.wait(minutes=31)
    assert ("observations", "lead") in world.tasks()
    world.wait(minutes=11)
    assert ("observations", "team") in world.tasks()


def test_the_family_sees_the_ward_and_its_updates_and_no_other_note(world):
    carer = world.slip(carer_name="A fictional son")
    world.refer(*TO_THE_WARD)
    on_chart(world, world.team, "notes", text="Crackles")
    update = on_chart(world, world.team, "family-update", text="She has eaten.")

    page = carer.page("/my/")
    assert ("Covid, North" in page, "She has eaten." in page, "Crackles" in page) == (
        True,
        True,
        False,
    )
    assert carer.listed("notes/") == []
    world.team.post(f"notes/{update['id']}/strike-out/")
    assert carer.get("my/")["updates"] == []


def test_after_a_death_the_page_says_only_to_ring_and_the_ward_must_phone(world):
    carer = world.slip(carer_name="A fictional son", relation="Son", phone="555 0188")
    world.refer(*TO_THE_WARD)
    world.sign(world.analysed(), release=True, patient_message="All is well.")
    on_chart(world, world.team, "messages", text="Comfortable.")
    PushSubscription.objects.create(user=carer.user, endpoint="https://fcm.googleapis.com/x")
    world.close(by=world.lead, outcome="died")

    for page in (carer.page("/my/"), carer.page("/home-readings/new/"), str(carer.get("my/"))):
        assert ("Please ring the ward" in page, "555 0102" in page) == (True, True)
        assert [w for w in ("Died", "died", "All is well", "Comfortable") if w in page] == []
    assert (carer.listed("messages/"), carer.api.get("/api/v1/my/result.pdf").status_code) == (
        [],
        404,
    )
    assert carer.attempt("home-readings/new/", spo2=90).status_code == 403
    assert not Notification.objects.filter(recipient=carer.user).exists()

    assert (world.tasks(), world.minutes_left("phone_family")) == ([("phone_family", "lead")], 60)
    assert "555 0188" in world.lead.page(world.episode.get_absolute_url())
    world.wait(minutes=61)
    world.team.post(f"tasks/{world.task('phone_family').pk}/done/", review="Told her son")
    assert world.tasks() == []


def test_a_pdf_comes_back_as_it_went_and_only_as_a_download(world):
    content = b"%PDF-1.7 <script>"
    paper = world.triage.attach(world.episode, content, name='"><b>.html').json()
    response = world.triage.browser.get(f"/api/v1/attachments/{paper['id']}/file")

    assert b"".join(response) == content
    assert response["Content-Disposition"] == f'attachment; filename="ECG-{world.day()}.pdf"'
    assert response["Content-Security-Policy"].startswith("sandbox")
    assert response["X-Content-Type-Options"] == "nosniff"

    world.triage.post(f"attachments/{paper['id']}/strike-out/")
    assert world.triage.api.get(f"/api/v1/attachments/{paper['id']}/file").status_code == 404


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"<svg onload='alert(1)'/>", "not a PDF"),
        (b"\xff\xd8\xff\xe0<html>", "damaged"),
        (b"\x89PNG\r\n\x1a\n", "damaged"),
        (b"", "empty"),
        (b"%PDF-".ljust(MOST_ATTACHMENT_BYTES + 1), "over 20 MB"),
    ],
    ids=["svg", "jpeg", "png", "empty", "large"],
)
def test_any_other_file_is_refused_with_the_reason(world, content, problem):
    assert problem in world.triage.attach(world.episode, content).json()["file"][0]


def test_a_paper_sent_twice_is_stored_once_and_another_under_its_key_is_refused(world):
    key = {"Idempotency-Key": "once"}
    first, again = (world.triage.attach(world.episode, **key).json()["id"] for _ in range(2))
    other = world.triage.attach(world.episode, b"%PDF-1.4 another", **key)
    assert (again, other.status_code, world.episode.attachments.count()) == (first, 422, 1)


def test_a_named_clinician_who_leaves_is_replaced(world, stay):
    assert world.chart()["named_clinician"] == str(world.team.user.pk)
    world.admin.post(f"memberships/{Membership.objects.get(user=world.team.user).pk}/remove/")
    assert "ZORRILLA" in world.lead.page("/ward/?show=mine")


def test_the_page_that_strikes_out_an_entry_shows_which(world):
    chart, triage = f"episodes/{world.episode.pk}/", world.triage
    entries = {
        "observations": (triage.post(f"{chart}observations/", pulse=117), "117"),
        "lab-results": (triage.post(f"{chart}lab-results/", test="CRP", result="80"), "CRP: 80"),
        "notes": (triage.post(f"{chart}notes/", text="Crackles"), "Crackles"),
        "attachments": (triage.attach(world.episode).json(), "ECG"),
    }
    for collection, (entry, words) in entries.items():
        assert words in words_of(triage.page(f"/{collection}/{entry['id']}/strike-out/"))


def test_a_struck_out_attachment_makes_room_for_another(world, monkeypatch):
    monkeypatch.setattr("backend.ward.attachments.MOST_ATTACHMENTS", 1)
    first = world.triage.attach(world.episode).json()
    assert world.triage.attach(world.episode).status_code == 400
    world.triage.post(f"attachments/{first['id']}/strike-out/")
    assert world.triage.attach(world.episode).status_code < 300
