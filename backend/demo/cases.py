"""The demo's patients in triage. They come in through the same services as real ones."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.utils import timezone

from backend.accounts.models import Team, User
from backend.demo.hospital import RECEIVING_TEAM, give_login
from backend.demo.scans import upload_sample_ct
from backend.home.models import Pass
from backend.home.passes import pass_issue
from backend.patients import entries, episodes, results
from backend.patients.changes import changing
from backend.patients.episode_states import Ceiling, Isolation
from backend.patients.identity import patient_register
from backend.patients.models import Episode, Observation, Patient, Sex
from backend.patients.numbers import Number
from backend.patients.support import Device
from backend.referrals.models import Referral
from backend.referrals.moves import referral_send
from backend.referrals.sheet import referral_draft
from backend.ward.medicines import medicine_add
from backend.ward.models import BedKind
from inference import Stage

VITALS = ("respiration", "spo2", "systolic", "diastolic", "pulse", "temperature")


@dataclass(frozen=True)
class Case:
    family_name: str
    given_name: str
    born: date
    sex: Sex
    days_ill: int
    condition: str
    history: str
    stage: Stage
    vitals: list[tuple[int, int, int, int, int, str]]  # An hour apart
    earlier_stage: Stage | None = None
    allergies: str = "None known"
    usual_medicines: tuple[tuple[str, str], ...] = ()
    # Each sample: how many hours ago it was taken, and its results as they would be typed
    samples: tuple[tuple[int, str], ...] = ()
    mask_flow: int | None = None  # L/min, at the last set


CASES = [
    Case(
        *("Núñez", "Elena", date(1961, 3, 14), Sex.FEMALE, 7),
        *("Fever and dry cough, now short of breath on the stairs.", "Type 2 diabetes."),
        Stage.PROGRESSION,
        [
            (20, 96, 128, 78, 92, "38.0"),
            (22, 95, 124, 76, 98, "38.2"),
            (22, 94, 122, 76, 102, "38.4"),
        ],
        earlier_stage=Stage.EARLY,
        usual_medicines=(("Metformin", "500 mg twice a day"),),
        samples=(
            (2, "CRP: 64 mg/L; Glucose: 13.2 mmol/L; Lymphocytes: 0.9 10⁹/L; Urea: 5.8 mmol/L"),
            (1, "Glucose: 11.4 mmol/L; Influenza: Negative; D-dimer: 640 ng/mL FEU"),
        ),
    ),
    Case(
        *("Haddad", "Samir", date(1948, 11, 2), Sex.MALE, 11),
        *("Breathless at rest since this morning.", "Hypertension. Former smoker."),
        Stage.PEAK,
        [(22, 93, 118, 72, 104, "38.5"), (26, 90, 105, 66, 112, "38.9")],
        usual_medicines=(("Amlodipine", "5 mg each morning"),),
        samples=(
            (1, "CRP: 186 mg/L; Urea: 9.4 mmol/L; Sodium: 133; Potassium: 4.4; Hb: 128 g/L"),
            (1, "pH: 7.46; PaO2: 8.9 kPa; PaCO2: 4.3 kPa; Lactate: 2.6 mmol/L"),
            (0, "pH: 7.44; PaO2: 7.6 kPa; PaCO2: 4.4 kPa; Lactate: 3.1 mmol/L"),
        ),
        mask_flow=6,
    ),
    Case(
        *("Lindqvist", "Freja", date(1989, 6, 27), Sex.FEMALE, 3),
        *("Sore throat, cough and fever.", "None."),
        Stage.EARLY,
        [(17, 97, 121, 79, 88, "38.1")],
    ),
]


def admit_to_triage(*, samples: bool) -> dict[str, str]:
    """Returns the login of one patient: the first who has a scan."""
    triage = User.objects.get(username="triage")
    admitted = [admit(triage, case, f"DEMO-{n}", samples) for n, case in enumerate(CASES, 1001)]
    refer(triage, admitted[1], BedKind.HIGH_DEPENDENCY)
    episode = (
        Episode.objects.filter(scans__isnull=False).order_by("created_at").first() or admitted[0]
    )
    return slip_login(pass_issue(triage, episode), "patient")


def slip_login(held: Pass, username: str) -> dict[str, str]:
    held.holder.username = username
    return give_login(held.holder) | {"code": held.code, "birth_date": str(held.patient.birth_date)}


def refer(triage: User, episode: Episode, bed_kind: BedKind) -> Referral:
    draft = referral_draft(triage, episode)
    return referral_send(
        triage,
        draft,
        version=draft.version,
        team=Team.objects.get(name=RECEIVING_TEAM),
        reason="Suspected COVID-19 pneumonia with falling saturation.",
        bed_kind=bed_kind,
        isolation=Isolation.AIRBORNE,
        ceiling=Ceiling.FULL,
    )


def admit(triage: User, case: Case, number: str, with_ct: bool) -> Episode:
    episode, now = register(triage, case, number).episodes.get(), timezone.now()
    write_chart(triage, episode, case)
    if with_ct and case.earlier_stage:
        upload_sample_ct(triage, episode, case.earlier_stage, now - timedelta(days=4))
    if with_ct:
        upload_sample_ct(triage, episode, case.stage, now)
    return episode


def register(triage: User, case: Case, number: str) -> Patient:
    return patient_register(
        triage,
        record_number=number,
        family_name=case.family_name,
        given_name=f"{case.given_name} (fictional)",
        birth_date=case.born,
        sex=case.sex,
        address=f"{case.born.day} Fictional Street, Exampletown",
        family_doctor="Dr Amara Osei (fictional), Riverside Clinic, 555 0140",
        identifiers=[Number("Riverside Clinic", f"RC-{case.born:%y%m}{number[-2:]}")],
    )


def write_chart(triage: User, episode: Episode, case: Case) -> None:
    """The complaint, usual medicines, observations and results, as of the last few hours."""
    now = timezone.now()
    episodes.episode_edit(
        triage,
        episode,
        version=episode.version,
        onset_date=timezone.localdate() - timedelta(days=case.days_ill),
        condition=case.condition,
        pneumonia=True if case.mask_flow else None,
        history=case.history,
        allergies=case.allergies,
    )
    for name, dose in case.usual_medicines:
        medicine_add(
            triage, episode, name=name, dose=dose, is_usual=True, allergies_seen=case.allergies
        )
    for hours_ago, values in zip(reversed(range(len(case.vitals))), case.vitals, strict=True):
        vitals: Any = dict(zip(VITALS, [*values[:-1], Decimal(values[-1])], strict=True))
        taken = now - timedelta(hours=hours_ago, minutes=10)
        vitals["on_oxygen"] = bool(case.mask_flow and not hours_ago)
        if vitals["on_oxygen"]:
            vitals |= {"oxygen_device": Device.MASK, "oxygen_flow": Decimal(case.mask_flow or 0)}
        entries.observation_record(triage, episode, taken_at=taken, consciousness="alert", **vitals)
    with changing(episode, None):
        came_at = Observation.objects.filter(episode=episode).earliest("taken_at").taken_at
        episode.update(created_at=came_at)
        episode.stay.update(began_at=came_at)
    for hours_ago, lines in ((0, "SARS-CoV-2 PCR: Positive"), *case.samples):
        typed = [results.Typed.of(*line.split(": ")) for line in lines.split("; ")]
        taken = now - timedelta(hours=hours_ago, minutes=5)
        results.labs_record(triage, episode, results=typed, taken_at=taken)
