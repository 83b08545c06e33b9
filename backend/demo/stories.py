"""The demo's patients who are further along: waiting for a CT, on the ward, at home, and back."""

import time
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from backend.accounts.models import Team, User
from backend.core.printing import Document, Section, typeset
from backend.demo.cases import Case, admit, refer, slip_login, write_chart
from backend.demo.hospital import RECEIVING_TEAM
from backend.demo.scans import upload_sample_xray
from backend.home import letters, messages, readings
from backend.home.models import Pass
from backend.home.passes import pass_issue
from backend.meetings import cases, sittings
from backend.patients import episodes, tasks
from backend.patients.changes import changing
from backend.patients.models import Episode, Sex
from backend.referrals import moves
from backend.referrals.discussion import opinion_ask
from backend.reports.diagnoses import Diagnosis
from backend.reports.drafting import drafted_text
from backend.reports.services import report_sign
from backend.reports.stages import USUAL_DAYS
from backend.scans.models import Scan, Status
from backend.scans.requesting import ct_request
from backend.ward import medicines, notes
from backend.ward.attachments import attachment_add
from backend.ward.medicine_list import MedicineList
from backend.ward.models import BedKind
from inference import Stage

WITH_XRAY, ON_THE_WARD, AT_HOME, RETURNED = "DEMO-1004", "DEMO-1005", "DEMO-1007", "DEMO-1008"
WAITING = Case(
    *("Okonkwo", "Chidi", date(1975, 1, 9), Sex.MALE, 5),
    *("Cough, and a sharp pain on breathing in.", "Asthma."),
    Stage.EARLY,
    [(20, 95, 132, 84, 96, "37.9")],
)
ADMITTED = Case(
    *("Marchetti", "Rosa", date(1952, 8, 21), Sex.FEMALE, 8),
    *("Tired and breathless for a week.", "Heart failure. Former smoker."),
    Stage.PROGRESSION,
    [(22, 94, 126, 74, 96, "38.1"), (20, 95, 128, 76, 88, "37.8")],
    allergies="Penicillin (rash)",
    usual_medicines=(
        ("Bisoprolol", "2.5 mg each morning"),
        ("Furosemide", "20 mg each morning"),
        ("Ramipril", "5 mg at night"),
    ),
)
SILENT = Case(
    *("Varga", "Tibor", date(1944, 4, 30), Sex.MALE, 12),
    *("Recovering from pneumonia. Lives alone.", "Hypertension."),
    Stage.EARLY,
    [(17, 96, 134, 80, 78, "36.9")],
    usual_medicines=(("Amlodipine", "5 mg each morning"),),
)
WORSENING = Case(
    *("Dlamini", "Thandi", date(1968, 12, 5), Sex.FEMALE, 9),
    *("Recovering from pneumonia.", "Type 2 diabetes."),
    Stage.EARLY,
    [(18, 97, 124, 78, 82, "37.2")],
)
FIRST_STAY = Case(
    *("Brannagh", "Colm", date(1957, 2, 17), Sex.MALE, 26),
    *("Fever and a productive cough.", "COPD."),
    Stage.EARLY,
    [(18, 96, 138, 82, 84, "37.4")],
    usual_medicines=(("Tiotropium", "One inhalation each morning"),),
)
SECOND_STAY = replace(
    FIRST_STAY,
    days_ill=2,
    condition="Breathless again, three weeks after a pneumonia.",
    vitals=[(19, 96, 136, 80, 90, "37.7")],
    usual_medicines=(),
)


def admit_later_patients(*, samples: bool) -> dict[str, str]:
    """Returns the login of a carer, whose patient is at home."""
    triage, doctor, nurse = (
        User.objects.get(username=name) for name in ("triage", "team", "nurse")
    )
    waiting = admit(triage, WAITING, WITH_XRAY, with_ct=False)
    if samples:
        upload_sample_xray(triage, waiting, WAITING.stage)
    ct_request(triage, waiting, question="Pneumonia, or an embolism?", priority="routine")
    _onto_the_ward(triage, doctor, nurse, admit(triage, ADMITTED, ON_THE_WARD, samples))

    silent = admit(triage, SILENT, "DEMO-1006", with_ct=False)
    _send_home(triage, silent, days_ago=2)
    worsening = admit(triage, WORSENING, AT_HOME, with_ct=False)
    carer = {"carer_name": "Lindiwe (fictional)", "relation": "Daughter", "phone": "555 0177"}
    held = pass_issue(triage, worsening, **carer)
    _send_home(triage, worsening, days_ago=2)
    _report_from_home(held)

    first_stay = admit(triage, FIRST_STAY, RETURNED, with_ct=False)
    _send_home(triage, first_stay, days_ago=20, is_watched=False)
    write_chart(triage, episodes.episode_open(triage, first_stay.patient), SECOND_STAY)
    return slip_login(held, "carer")


def sign_once_analysed() -> None:
    """The ward's patient has a report, and from it a recall. Run this beside the worker."""
    theirs = Scan.objects.filter(episode__patient__record_number=ON_THE_WARD, is_signed=False)
    while (scan := theirs.first()) and scan.status in (Status.QUEUED, Status.RUNNING):
        time.sleep(1)
    if scan and scan.status == Status.READY:
        report_sign(
            User.objects.get(username="reader"),
            scan,
            amends=0,
            correction=scan.correction_version,
            lobe_scores={},
            release=True,
            diagnoses=[Diagnosis.VIRAL_PNEUMONIA, Diagnosis.NODULE],
            stage=scan.drafted_stage if scan.drafted_stage in USUAL_DAYS else Stage.PROGRESSION,
            impression="Viral pneumonia. A fictional 7 mm nodule in the right upper lobe.",
            findings=drafted_text(scan.result).findings,
            follow_up="Low-dose CT for the nodule.",
            follow_up_on=timezone.localdate() + timedelta(days=180),
        )


def _onto_the_ward(triage: User, doctor: User, nurse: User, episode: Episode) -> None:
    referral = refer(triage, episode, BedKind.WARD)
    moves.referral_accept(doctor, referral, bed_kind=BedKind.WARD, decision="Send her up.")
    moves.referral_depart(triage, referral)
    moves.referral_arrive(doctor, referral)
    episode.refresh_from_db()
    episodes.episode_edit(
        doctor,
        episode,
        version=episode.version,
        diagnosis="COVID-19 pneumonia.",
        next_of_kin="Paolo (fictional), son",
        next_of_kin_phone="555 0166",
    )
    _treat(doctor, episode)
    notes.note_write(doctor, episode, text="Crackles at both bases. Dexamethasone started.")
    news = "Rosa is comfortable, and has eaten. Visiting is from two to six."
    notes.note_write(nurse, episode, text=news, is_for_family=True)
    due_at = timezone.now() + timedelta(hours=6)
    tasks.task_add(doctor, episode, what="Repeat the blood gases", owner=nurse, due_at=due_at)
    _attach_letter(nurse, episode)
    _discuss(doctor, nurse, episode)
    intensive_care = Team.objects.get(name="Intensive care")
    question = "Would you take her if she needs more oxygen?"
    opinion_ask(doctor, referral, team=intensive_care, question=question, hours=72)


def _attach_letter(nurse: User, episode: Episode) -> None:
    text = "Please see Mrs Marchetti, who has been breathless for a week. She has heart failure."
    title = "Letter from the family doctor"
    letter = Document(title, episode.patient.name, "Fictional", [Section(notes=[text])])
    file = SimpleUploadedFile("letter.pdf", typeset(letter))
    attachment_add(nurse, episode, name=title, file=file)


def _discuss(doctor: User, nurse: User, episode: Episode) -> None:
    """One meeting has decided a question, and another question waits for the next."""
    team = Team.objects.get(name=RECEIVING_TEAM)
    case = cases.case_list(doctor, episode, team=team, question="Should she have steroids?")
    meeting = sittings.meeting_start(doctor, team)
    decision = "Dexamethasone for ten days. Watch her glucose."
    cases.case_decide(
        doctor, case, decision=decision, present=[doctor, nurse], tasks=[], owner=None, due_at=None
    )
    sittings.meeting_end(doctor, meeting)
    cases.case_list(doctor, episode, team=team, question="Is this all pneumonia, or also fluid?")


def _treat(doctor: User, episode: Episode) -> None:
    """So that her letter starts with one medicine of each kind."""
    usual, seen = {line.name: line for line in episode.medicines.all()}, ADMITTED.allergies
    medicines.medicine_change(
        doctor, usual["Furosemide"], dose="40 mg each morning", allergies_seen=seen
    )
    medicines.medicine_stop(doctor, usual["Ramipril"], stop_reason="creatinine has risen")
    medicines.medicine_add(
        doctor,
        episode,
        name="Dexamethasone",
        dose="6 mg each morning, by mouth",
        stops_on=timezone.localdate() + timedelta(days=9),
        allergies_seen=seen,
    )


def _send_home(triage: User, episode: Episode, days_ago: int, is_watched: bool = True) -> None:
    dose = "1 g up to four times a day, if you have a fever"
    medicines.medicine_add(
        triage, episode, name="Paracetamol", dose=dose, allergies_seen=episode.patient.allergies
    )
    letters.discharge(
        triage,
        episode,
        summary="You had a mild pneumonia. It is getting better.",
        medicines=MedicineList(episode).for_home(),
        for_doctor="Please arrange a chest X-ray in six weeks.",
        instructions="Rest, drink plenty, and measure your oxygen level twice a day.",
        team=Team.objects.get(name=RECEIVING_TEAM) if is_watched else None,
        times_a_day=2,
        until=timezone.localdate() + timedelta(days=12),
    )
    then = timezone.now() - timedelta(days=days_ago)
    came_at, seen_at = then - timedelta(hours=3), then - timedelta(hours=1)
    with changing(episode, None):
        episode.update(created_at=came_at, closed_at=then)
        episode.stay.update(began_at=came_at, ended_at=then)
        episode.observations.update(taken_at=seen_at, counts_from=seen_at)
        episode.labresults.update(taken_at=seen_at)
        episode.letters.update(created_at=then)
        episode.medicines.filter(is_usual=False).update(starts_on=timezone.localdate(came_at))
        episode.monitoringplans.update(created_at=then, heard_at=then)


def _report_from_home(held: Pass) -> None:
    for hours_ago, spo2, pulse in ((36, 98, 80), (24, 97, 84), (12, 96, 88), (0, 95, 94)):
        readings.home_reading_send(
            held,
            taken_at=timezone.now() - timedelta(hours=hours_ago),
            spo2=spo2,
            pulse=pulse,
            temperature=Decimal("37.6"),
        )
    messages.message_receive(
        held, text="May she take her usual tablets?", wants_call=False, phone=held.phone
    )
