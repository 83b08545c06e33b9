"""Which rows each type of resource is made from, and how they can be searched."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from backend.accounts.models import Team, User
from backend.exchange.fhir import care, imaging, observations, pathway
from backend.exchange.fhir.elements import HL7, LOCAL, LOINC, Json
from backend.exchange.fhir.observations import HOME_SIGNS, LABORATORY, SIGNS, VITAL_SIGNS, Sign
from backend.exchange.fhir.parameters import (
    ALL,
    NAME,
    NONE,
    RECORD_NUMBER,
    Parameter,
    by_case,
    by_code,
    by_date,
    by_id,
    fixed,
    token_forms,
)
from backend.home.models import HomeReading, Letter, Message, MonitoringPlan
from backend.meetings.models import Case
from backend.patients.laboratory.catalogue import BY_LOINC
from backend.patients.models import LabResult, Observation, Patient, Task
from backend.patients.task_kinds import TaskKind, TaskOutcome
from backend.referrals.models import Referral
from backend.reports.models import Recall, Report
from backend.scans.modality import LOINC_CODES, Modality
from backend.scans.models import CtRequest, Scan, counting
from backend.ward.models import Attachment, Note

CATEGORIES = f"{HL7}/observation-category"
OF_PATIENT = dict.fromkeys(("patient", "subject"), by_id("episode__patient", "Patient"))


@dataclass(frozen=True)
class Source:
    """One resource is made from each row."""

    rows: Callable[[User], QuerySet[Any]]
    build: Callable[[Any], Json]
    parameters: dict[str, Parameter]


def _sign(model: type[Observation | HomeReading], sign: Sign) -> Source:
    def rows(user: User) -> QuerySet[Any]:
        taken: QuerySet[Any] = model.visible_to(user).filter(**{f"{sign.field}__isnull": False})
        is_choice = sign.field in ("consciousness", "oxygen_device")
        return taken.exclude(**{sign.field: ""}) if is_choice else taken

    parameters = {
        "_id": by_id("pk", suffix=observations.suffix(sign)),
        "code": fixed(sign.system, *sign.codes),
        "category": fixed(CATEGORIES, VITAL_SIGNS),
        "date": by_date("taken_at"),
    }
    return Source(rows, partial(observations.vital_sign, sign), parameters | OF_PATIENT)


def _scans(user: User) -> QuerySet[Scan]:
    scans = Scan.visible_to(user).select_related("episode__patient__facility")
    return scans.prefetch_related(
        "original_series", "requests", "reports__signed_by", "reports__correction"
    )


def _sheets(user: User) -> QuerySet[Referral]:
    return Referral.visible_to(user).select_related("sender")


def _latest_sheets(user: User) -> QuerySet[Referral]:
    later = _sheets(user).filter(
        request_id=OuterRef("request_id"), created_at__gt=OuterRef("created_at")
    )
    return _sheets(user).filter(~Exists(later))


def _report_statuses() -> dict[str, Any]:
    reports = Report.objects.filter(scan=OuterRef("pk"))
    ready, signed, amended = (
        counting(),
        Exists(reports),
        Exists(reports.filter(version=2)),
    )
    is_xray = Q(modality=Modality.XR)
    cases: dict[str, Any] = {
        "registered": ready & ~signed & is_xray,
        "partial": ready & ~signed & ~is_xray,
        "final": ready & signed & ~amended,
        "amended": ready & amended,
    }
    for ours, theirs in imaging.WITHOUT_RESULT.items():
        cases[theirs] = cases.get(theirs, NONE) | Q(status=ours)
    return cases


def _of_the_examination(value: str) -> Q:
    """Scans, by the LOINC code of their modality."""
    modalities = [
        modality
        for modality, (code, _name) in LOINC_CODES.items()
        if value in token_forms(LOINC, code)
    ]
    return Q(modality__in=modalities)


def _of_patient(
    model: Any, build: Callable[[Any], Json], *joined: str, only: Q = ALL, **parameters: Parameter
) -> Source:
    def rows(user: User) -> QuerySet[Any]:
        found: QuerySet[Any] = model.visible_to(user).filter(
            only, Patient.seen_by(user, "episode__patient__")
        )
        return found.select_related("episode__patient__facility", *joined)

    return Source(rows, build, BY_ID | OF_PATIENT | parameters)


def _by_ending(field: str, done: Q, names: str) -> Parameter:
    """`names` are the statuses of one that is open, one that is `done`, and any other."""
    is_open = Q((field, None))
    return by_case(dict(zip(names.split(), (is_open & ~done, done, ~is_open & ~done), strict=True)))


def _of_the_test(value: str) -> Q:
    """Laboratory results, by any code that `observations.lab_result` gives them."""
    system, _, code = value.rpartition("|")
    found = Q(code=code) if code and system in ("", LOCAL) else NONE
    if code and system in ("", LOINC):
        found |= Q(loinc=code)
        if test := BY_LOINC.get(code):
            units = [unit.label for unit in test.units if test.loinc_in(unit) == code]
            is_its_own = not test.units and test.loinc_in(None) == code
            found |= Q(ALL if is_its_own else Q(unit__in=units), code=test.code, loinc="")
    return found


BY_ID = {"_id": by_id("pk")}
NEVER = Parameter("reference", lambda _value: NONE)
ON_DATE = by_date("created_at")
CATALOGUE: dict[str, list[Source]] = {
    "Patient": [
        Source(
            lambda user: Patient.visible_to(user).prefetch_related("identifier_set"),
            care.patient,
            BY_ID
            | {
                "identifier": RECORD_NUMBER,
                "name": NAME,
                "birthdate": by_date("birth_date", has_time=False),
                "gender": by_code("sex", care.GENDERS),
            },
        )
    ],
    "Observation": [
        *(_sign(Observation, sign) for sign in SIGNS),
        *(_sign(HomeReading, sign) for sign in HOME_SIGNS),
        Source(
            LabResult.visible_to,
            observations.lab_result,
            BY_ID
            | OF_PATIENT
            | {
                "code": Parameter("token", _of_the_test),
                "category": fixed(CATEGORIES, LABORATORY),
                "date": by_date("taken_at"),
            },
        ),
    ],
    "ImagingStudy": [Source(_scans, imaging.imaging_study, BY_ID | OF_PATIENT)],
    "DiagnosticReport": [
        Source(
            _scans,
            imaging.diagnostic_report,
            BY_ID
            | OF_PATIENT
            | {
                "code": Parameter("token", _of_the_examination),
                "status": by_case(_report_statuses()),
            },
        )
    ],
    "ServiceRequest": [
        Source(
            _latest_sheets,
            care.service_request,
            OF_PATIENT
            | {
                "_id": by_id("request_id"),
                "status": by_code("state", care.REQUEST_STATUSES),
                "priority": by_code("urgency", care.PRIORITIES),
                "authored": by_date("sent_at"),
            },
        ),
        _of_patient(
            CtRequest,
            pathway.ct_request,
            "requested_by",
            status=_by_ending("cancelled_at", Q(scan__isnull=False), "active completed revoked"),
            priority=by_code("priority", care.PRIORITIES),
            authored=ON_DATE,
        ),
        _of_patient(
            Recall,
            pathway.recall,
            status=_by_ending("closed_at", Q(closed_by__isnull=False), "active completed revoked"),
            priority=fixed("", "routine"),
            authored=ON_DATE,
        ),
    ],
    "Task": [
        Source(
            _sheets,
            care.task,
            BY_ID
            | OF_PATIENT
            | dict.fromkeys(("based-on", "focus"), by_id("request_id", "ServiceRequest"))
            | {"status": by_code("state", care.TASK_STATUSES), "owner": by_id("team", "CareTeam")},
        ),
        _of_patient(
            Task,
            pathway.todo,
            "owner",
            "asked_by",
            only=Q(kind=TaskKind.TODO),
            status=_by_ending(
                "closed_at", Q(outcome=TaskOutcome.DONE), "requested completed cancelled"
            ),
            **dict.fromkeys(("based-on", "focus", "owner"), NEVER),
        ),
    ],
    "DocumentReference": [
        _of_patient(Note, pathway.note, "author", date=ON_DATE),
        _of_patient(Attachment, pathway.attachment, "author", date=ON_DATE),
        _of_patient(Letter, pathway.letter, "author", date=ON_DATE),
        _of_patient(Case, pathway.decision, "decided_by", only=~Q(meeting=None), date=ON_DATE),
    ],
    "CarePlan": [
        _of_patient(
            MonitoringPlan,
            pathway.care_plan,
            "started_by",
            "patient__facility",
            status=by_case({"active": Q(ended_at=None), "completed": ~Q(ended_at=None)}),
        )
    ],
    "Communication": [_of_patient(Message, pathway.communication, "author", sent=ON_DATE)],
    "CareTeam": [
        Source(
            lambda user: Team.visible_to(user).prefetch_related("memberships__user"),
            care.care_team,
            BY_ID,
        )
    ],
}
