"""Which rows each type of resource is made from, and how they can be searched."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from backend.accounts.models import Team, User
from backend.exchange.fhir import care, imaging, observations
from backend.exchange.fhir.elements import HL7, LOINC, Json
from backend.exchange.fhir.observations import HOME_SIGNS, LABORATORY, SIGNS, VITAL_SIGNS, Sign
from backend.exchange.fhir.parameters import (
    NAME,
    RECORD_NUMBER,
    Parameter,
    by_case,
    by_code,
    by_date,
    by_id,
    fixed,
)
from backend.home.models import HomeReading
from backend.patients.models import LabResult, Observation, Patient
from backend.referrals.models import Referral
from backend.reports.models import Report
from backend.scans.models import Scan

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
    return scans.prefetch_related("original_series", "reports__signed_by", "reports__correction")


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
        Q(pk__in=Scan.ready()),
        Exists(reports),
        Exists(reports.filter(version=2)),
    )
    return {
        "partial": ready & ~signed,
        "final": ready & signed & ~amended,
        "amended": ready & amended,
        "entered-in-error": ~Q(retraction_reason=""),
    }


BY_ID = {"_id": by_id("pk")}
CATALOGUE: dict[str, list[Source]] = {
    "Patient": [
        Source(
            lambda user: Patient.visible_to(user).select_related("facility"),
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
                "code": fixed(""),
                "category": fixed(CATEGORIES, LABORATORY),
                "date": by_date("created_at"),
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
            | {"code": fixed(LOINC, "24627-2"), "status": by_case(_report_statuses())},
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
        )
    ],
    "Task": [
        Source(
            _sheets,
            care.task,
            BY_ID
            | OF_PATIENT
            | dict.fromkeys(("based-on", "focus"), by_id("request_id", "ServiceRequest"))
            | {"status": by_code("state", care.TASK_STATUSES), "owner": by_id("team", "CareTeam")},
        )
    ],
    "CareTeam": [
        Source(
            lambda user: Team.visible_to(user).prefetch_related("memberships__user"),
            care.care_team,
            BY_ID,
        )
    ],
}
