"""A patient's record as one document in words: `record.pdf` in an export."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.formats import localize
from django.utils.functional import Promise
from django.utils.translation import gettext as _

from backend.core.models import Record
from backend.core.printing import Document, Section
from backend.desk.timeline import TOLD
from backend.home.models import HomeReading
from backend.patients.models import Episode, Observation, Patient
from backend.patients.oxygen import oxygen_in_words
from backend.referrals.models import Entry
from backend.reports.loose_ends import has_result_to_come
from backend.reports.models import Report
from backend.reports.printing import footer, moment, patient_line
from backend.reports.selectors import current_report
from backend.scans.models import Scan

Facts = list[tuple[str, str]]


def record_document(
    patient: Patient, beside: list[str], missing: list[str], is_for_patient: bool
) -> Document:
    """`beside` names the export's other files, and `missing` those that could not be put there."""
    contents = [
        ("letters/", _("The discharge letters, in every version")),
        ("summaries/", _("The summaries for the family doctor")),
        ("reports/", _("The radiologists' reports")),
        ("attachments/", _("Photographs and papers")),
        ("scans/", _("The scans as they were sent. A DICOM viewer opens them.")),
        ("records.json", _("Everything that is stored, for a computer to read")),
    ]
    lost = _("These files are missing from storage, and so from this copy: %(names)s")
    sections = [
        Section(facts=_labelled_fields(patient) + [one.number for one in patient.identifiers]),
        Section(
            _("Also in this copy"),
            alert=lost % {"names": ", ".join(missing)} if missing else "",
            facts=[one for one in contents if any(name.startswith(one[0]) for name in beside)],
        ),
    ]
    reports = latest_reports(patient, is_for_patient=is_for_patient)
    is_untold = False  # A result outlives its episode, so later ones may mention it too.
    for episode in patient.episodes.order_by("created_at"):
        is_untold = is_untold or has_result_to_come(episode)
        its_own = [one for one in reports if one.episode == episode]
        sections += _sections_of(
            episode, its_own, is_for_patient=is_for_patient, is_untold=is_untold
        )
    title = _("Your record") if is_for_patient else _("The whole record")
    return Document(title, patient_line(patient), footer(patient), sections)


def latest_reports(patient: Patient, *, is_for_patient: bool) -> list[Report]:
    """The latest version of each counting scan's report. The patient gets only released ones."""
    scans = Scan.counted().filter(episode__patient=patient).prefetch_related("reports")
    reports = filter(None, map(current_report, scans))
    return [one for one in reports if one.released_at or not is_for_patient]


def _sections_of(
    episode: Episode, reports: list[Report], *, is_for_patient: bool, is_untold: bool
) -> Iterator[Section]:
    """What staff wrote to each other may mention a result, so it waits until the patient has it."""
    title = _("Care from %(day)s") % {"day": localize(timezone.localdate(episode.created_at))}
    parts = _facts_of(episode, reports)
    if not is_untold:
        alert = ""
    elif is_for_patient:
        alert = _(
            "There is a scan result that a doctor has yet to give you. The staff's notes are left "
            "out until then. Ask your care team."
        )
    else:
        alert = _("The patient has not been told every result. Do not hand this to them.")
    if alert and is_for_patient:
        yield Section(title, alert=alert)
    else:
        yield Section(title, alert=alert, facts=_labelled_fields(episode))
        parts |= _staffs_words(episode)
    yield from (Section(heading, facts=facts) for heading, facts in parts.items() if facts)


def _facts_of(episode: Episode, reports: list[Report]) -> dict[str, Facts]:
    stays = episode.stays.exclude(began_at=None).order_by("began_at")
    medicines = episode.medicines.filter(struck_out_at=None)
    return {
        _("Where"): [(moment(one.began_at), one.place.name) for one in stays],
        _("The radiologists' reports"): [(moment(one.created_at), _gist(one)) for one in reports],
        _("Observations"): _measurements(episode.observations.filter(struck_out_at=None)),
        _("Laboratory results"): [
            (moment(one.taken_at), f"{one.in_words}\n{one.remark}".strip())
            for one in episode.labresults.filter(struck_out_at=None).reverse()
        ],
        _("Medicines"): [(one.label, one.period) for one in medicines],
        _("Monitoring at home"): [
            fact for plan in episode.monitoringplans.all() for fact in _labelled_fields(plan)
        ],
        _("Readings from home"): _measurements(episode.homereadings.all()),
        _("Messages"): _entries(episode.messages.all()),
    }


def _staffs_words(episode: Episode) -> dict[str, Facts]:
    referrals = episode.referrals.exclude(sent_at=None).order_by("sent_at")
    moves = Entry.objects.filter(referral__in=referrals, kind=Entry.Kind.MOVE).values("event")
    told = Q(code__in=[kind.code for kind in TOLD]) | Q(pk__in=moves)
    events = episode.events.filter(told).select_related("actor").order_by("created_at")
    return {
        _("Referrals"): [(moment(one.sent_at), f"{one.team}\n{one.reason}") for one in referrals],
        _("Notes"): _entries(episode.notes.filter(struck_out_at=None)),
        _("What happened"): [
            (f"{moment(one.created_at)}\n{one.actor or ''}", f"{one.headline}\n{one.text}".strip())
            for one in events
        ],
    }


def _gist(report: Report) -> str:
    held = "" if report.released_at else _("Not yet released to the patient")
    said = (held, report.headline, report.impression, report.patient_message)
    return "\n".join(filter(None, said))


def _labelled_fields(record: Record) -> Facts:
    """Its fields that have a label for people, and a value."""
    fields = [one for one in record._meta.fields if isinstance(one.verbose_name, Promise)]
    values = [(one.name, getattr(record, one.name)) for one in fields]
    return [record.labelled(n) for n, v in values if v is not False and v not in (None, "")]


def _in_one_line(facts: Iterable[tuple[str, object]]) -> str:
    return " · ".join(f"{label}: {value}" for label, value in facts if value is not None)


def _author_of(words: Any) -> object:
    is_from_home = getattr(words, "is_from_home", False)
    return (words.carer_name or _("The patient")) if is_from_home else words.author


def _entries(records: Any) -> Facts:
    return [
        (f"{moment(one.created_at)}\n{_author_of(one)}", one.text)
        for one in records.order_by("created_at")
    ]


def _measurements(records: Any) -> Facts:
    labels = {
        "respiration": _("Breaths a minute"),
        "spo2": _("Oxygen level, %"),
        "systolic": _("Systolic pressure"),
        "diastolic": _("Diastolic pressure"),
        "pulse": _("Pulse a minute"),
        "temperature": _("Temperature, °C"),
        "weight_kg": _("Weight, kg"),
    }

    def facts_of(one: Record) -> Iterator[tuple[str, object]]:
        yield from ((label, localize(getattr(one, name, None))) for name, label in labels.items())
        if isinstance(one, Observation):
            yield _("Oxygen"), oxygen_in_words(one) or None
            yield "NEWS2", one.news2.total if one.news2 and one.news2.complete else None
        elif isinstance(one, HomeReading):
            yield _("Advice"), one.get_advice_display()
        yield from _labelled_fields(one)

    return [
        (moment(one.taken_at), _in_one_line(facts_of(one))) for one in records.order_by("taken_at")
    ]
