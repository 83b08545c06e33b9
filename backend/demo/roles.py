"""The people whom a visitor can be, and the page at which each feature can be seen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.urls import resolve, reverse
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.models import Record
from backend.demo.real_scans import MADE_UP
from backend.demo.stories import AT_HOME, ON_THE_WARD, RETURNED, WITH_XRAY
from backend.demo.unmatched import DUPLICATE
from backend.exchange.models import System
from backend.patients.models import Episode, Patient
from backend.referrals.models import Referral
from backend.scans.models import Comparison, Scan

WITH_TWO_SCANS, REFERRED = "DEMO-1001", "DEMO-1002"

Finder = Callable[[User], Any]


@dataclass(frozen=True)
class Feature:
    label: Any
    route: str = ""  # With none, the record's own page
    find: Finder | None = None  # The record that the page is about
    hint: Any = ""  # What to type there

    def url_for(self, user: User) -> str | None:
        """None once a visitor has removed its record, or has done what the page is for."""
        if self.find is None:
            return reverse(self.route)
        if (record := self.find(user)) is None:
            return None
        url = reverse(self.route, args=[record.pk]) if self.route else record.get_absolute_url()
        action = getattr(resolve(url).func, "action", None)
        return url if action is None or action.is_offered(user, record) else None


@dataclass(frozen=True)
class Part:
    username: str
    title: Any
    icon: str
    features: tuple[Feature, ...] = ()


def _newest(model: type[Record], number: str) -> Finder:
    """Of the patient with this record number."""
    path = {Patient: "", Episode: "patient__", Comparison: "scan__episode__patient__"}
    theirs = {f"{path.get(model, 'episode__patient__')}record_number": number}
    return lambda user: model.visible_to(user).filter(**theirs).order_by("-created_at").first()


def _comparison(user: User) -> Record | None:
    """Until both scans have been analysed, the later one."""
    return _newest(Comparison, WITH_TWO_SCANS)(user) or _newest(Scan, WITH_TWO_SCANS)(user)


def _real_scan(user: User) -> Scan | None:
    return Scan.visible_to(user).filter(episode__condition__endswith=MADE_UP).first()


def _audited(_administrator: User) -> Patient | None:
    return Patient.objects.filter(record_number=ON_THE_WARD).first()


def _laboratory(user: User) -> System | None:
    return System.visible_to(user).first()


_on_the_ward = _newest(Episode, ON_THE_WARD)

PARTS = (
    Part(
        "triage",
        _("Triage nurse"),
        "clipboard-list",
        (
            Feature(_("Register a patient"), "patient-new"),
            Feature(_("NEWS2 and a critical result"), find=_newest(Episode, REFERRED)),
            Feature(
                _("Upload a CT"),
                "episode-upload",
                _newest(Episode, WITH_XRAY),
                _("Any chest CT, or one from “lungline sample FOLDER”"),
            ),
            Feature(_("A patient who has come back"), find=_newest(Episode, RETURNED)),
            Feature(
                _("Merge two charts"),
                "patient-merge",
                _newest(Patient, DUPLICATE),
                format_lazy(_("Keep {number}"), number=RETURNED),
            ),
            Feature(_("A result that matches no chart"), "arrivals"),
        ),
    ),
    Part(
        "radiologist",
        _("Radiologist"),
        "scan-eye",
        (
            Feature(_("The real scan that you added"), find=_real_scan),
            Feature(_("Correct and sign a CT"), find=_newest(Scan, REFERRED)),
            Feature(_("Compare two scans"), find=_comparison),
            Feature(_("Report a chest X-ray"), find=_newest(Scan, WITH_XRAY)),
            Feature(_("How often readers agree with the model"), "agreement"),
        ),
    ),
    Part("patient", _("Patient in hospital"), "smartphone"),
    Part(
        "team",
        _("Ward doctor"),
        "stethoscope",
        (
            Feature(_("Answer a referral"), find=_newest(Referral, REFERRED)),
            Feature(_("Notes, medicines and attachments"), find=_on_the_ward),
            Feature(_("Hold a team meeting"), "meetings"),
            Feature(_("A recall for a nodule"), "recalls"),
            Feature(_("Write a discharge letter"), "episode-discharge", _on_the_ward),
            Feature(_("The team's figures"), "dashboard"),
        ),
    ),
    Part(
        "nurse",
        _("Ward nurse"),
        "bed",
        (
            Feature(_("The patients on the ward"), "ward"),
            Feature(_("Chart observations"), "episode-observations", _on_the_ward),
            Feature(_("Patients who are watched at home"), "at-home"),
            Feature(_("Answer a message from home"), find=_newest(Episode, AT_HOME)),
            Feature(_("Tasks, and handing over"), "tasks"),
        ),
    ),
    Part(
        "carer",
        _("Carer of a patient at home"),
        "house",
        (
            Feature(_("Send a reading, and get advice"), "homereading-new"),
            Feature(_("Messages with the team"), "portal-messages"),
        ),
    ),
    Part(
        "admin",
        _("Administrator"),
        "building-2",
        (
            Feature(_("Import staff from a spreadsheet"), "import-preview"),
            Feature(_("Who saw this record?"), "audit-trail", _audited),
            Feature(_("A laboratory's HL7 feed"), find=_laboratory),
            Feature(_("Connect a scanner or a PACS"), "peer-new"),
            Feature(_("The monthly report"), "monthly"),
            Feature(_("The API"), "api-docs"),
        ),
    ),
    Part(
        "intensivist",
        _("Intensive care doctor at another hospital"),
        "heart-pulse",
        (Feature(_("Give a second opinion"), find=_newest(Referral, ON_THE_WARD)),),
    ),
    Part(
        "reader",
        _("Night radiologist for both hospitals"),
        "moon",
        (Feature(_("A signed report"), find=_newest(Scan, ON_THE_WARD)),),
    ),
    Part(
        "outsider",
        _("Doctor whose team has no patients"),
        "lock",
        (
            Feature(
                _("Open a chart in an emergency"),
                "grant-emergency",
                hint=f"Demo General Hospital, {REFERRED}",
            ),
        ),
    ),
)
