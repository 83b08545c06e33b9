"""Messages that wait: try them again, let staff place or dismiss them, and forget the old."""

from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.audit.trail import record
from backend.core.errors import Conflict, require
from backend.core.queues import surviving
from backend.exchange import people
from backend.exchange.hl7 import adt, receiving
from backend.exchange.hl7.incoming import Incoming, Waits
from backend.exchange.intake import charts_numbered
from backend.exchange.models import Hl7Message, Hold
from backend.patients import events
from backend.patients.access import is_triage
from backend.patients.models import Event, Identifier, Patient

EARLY_KEPT, DISMISSED_KEPT = timedelta(days=2), timedelta(days=30)
# A change can take this long to commit, so a try that came soon after it may not have seen it.
COMMITS_WITHIN = timedelta(seconds=20)
FAULTS_TRIED_FOR = timedelta(minutes=5)
CHANGES = (events.EpisodeOpened, events.IdentityCorrected, events.ChartsMerged)


def retry_waiting() -> None:
    """Retry the messages whose chart or system has changed since their last try, oldest first.

    One that met a fault is also retried for its first 5 minutes.
    """
    changed = Event.objects.filter(
        code__in=[kind.code for kind in CHANGES],
        created_at__gt=OuterRef("tried_at") - COMMITS_WITHIN,
    )
    key, ours = OuterRef(OuterRef("number_key")), OuterRef(OuterRef("system__facility"))
    charts: tuple[Any, ...] = (
        Patient.objects.filter(facility=ours, number_key=key).values("pk"),
        Patient.objects.filter(facility=ours, number_key=key).values("merged_into"),
        Identifier.standing().filter(number_key=key).values("patient"),
    )
    is_due = Q(tried_at=None) | Q(hold=Hold.FAULT, created_at__gt=timezone.now() - FAULTS_TRIED_FOR)
    for found in charts:
        is_due |= Q(Exists(changed.filter(episode__patient__in=found)))
    waiting = Hl7Message.objects.filter(hold__in=Hold.values, system__is_active=True)
    for pk in waiting.filter(is_due).order_by("written_at").values_list("pk", flat=True):
        with surviving("An HL7 message"), transaction.atomic():
            if row := waiting.select_for_update(of=["self"]).filter(pk=pk).first():
                receiving.attempt(Incoming.stored_as(row))


def forget_old_messages() -> None:
    """Delete early messages after 2 days, and dismissed ones with no chart after 30.

    One that waits for staff stays until they deal with it.
    """
    now, rows = timezone.now(), Hl7Message.objects
    rows.filter(hold=Hold.EARLY, created_at__lt=now - EARLY_KEPT).delete()
    rows.filter(hold="", patient=None, created_at__lt=now - DISMISSED_KEPT).delete()


def waiting_for(chart: Patient) -> list[Hl7Message]:
    """The waiting messages that are on no chart, and whose numbers find this one."""
    keys = chart.record_number_keys | {one.number_key for one in chart.identifiers}
    rows = Hl7Message.objects.filter(hold__in=Hold.values, patient=None, number_key__in=keys)
    return [row for row in rows if chart in _charts_of(row)]


def may_settle(actor: User, row: Hl7Message) -> bool:
    return is_triage(actor) and row.system.facility_id in actor.desk_ids


def may_place(actor: User, row: Hl7Message) -> bool:
    """Not for a merge or a disputed death: those are settled on the chart's own pages.

    Nor for a result that is already on the chart of a patient who has died.
    """
    is_merge = row.kind.removeprefix("ADT^") in adt.MERGES
    return may_settle(actor, row) and not (is_merge or row.hold in (Hold.ALIVE, Hold.DIED))


def may_register(actor: User, row: Hl7Message) -> bool:
    return may_settle(actor, row) and row.hold in (Hold.LOOKALIKE, Hold.ISSUER) and row.is_adt


def chart_numbered(row: Hl7Message, record_number: str) -> Patient:
    """The chart with the number that staff typed. Of two, the one that the message fits better.

    It refuses an unknown number, and any chart but the one that already has part of the message.
    """
    person = Incoming.stored_as(row).person
    charts = charts_numbered(row.system.facility, record_number)
    charts += [chart for chart in _charts_of(row) if chart.record_number == record_number]
    if not charts:
        raise ValidationError({"record_number": _("No patient has this record number.")})
    chart = min(charts, key=lambda chart: people.is_contradicted(person, chart))
    if row.patient and chart != row.patient.kept:
        problem = _("Part of this message is already on the chart of %(patient)s.")
        raise ValidationError({"record_number": problem % {"patient": row.patient.kept.label}})
    return chart


@transaction.atomic
def message_place(actor: User, row: Hl7Message, *, record_number: str) -> Patient:
    """Triage at the system's facility files a waiting message on the chart with this number.

    Doubts about identity, time and codes are overruled. It refuses a message that has been dealt
    with, that `may_place` rules out, or whose values the chart cannot take.
    """
    _claim(actor, row)
    require(may_place(actor, row))
    return _file(actor, row, chart_numbered(row, record_number))


@transaction.atomic
def message_register(actor: User, row: Hl7Message) -> Patient:
    """Triage at the system's facility registers a new patient from a waiting ADT message.

    Only one that resembles another chart, or has none of the facility's numbers, can be used.
    """
    _claim(actor, row)
    require(may_register(actor, row))
    return _file(actor, row, None)


@transaction.atomic
def message_dismiss(actor: User, row: Hl7Message) -> None:
    """Triage at the system's facility dismisses a waiting message, and its text is deleted.

    Whatever is already on a chart stays. A message that has been dealt with is refused.
    """
    _claim(actor, row)
    record(actor, "message_dismiss", row)
    receiving.finish(row)


def _charts_of(row: Hl7Message) -> set[Patient]:
    person = Incoming.stored_as(row).person
    return people.charts_of(row.system.facility, person, or_lately=not row.is_adt)


def _file(actor: User, row: Hl7Message, chart: Patient | None) -> Patient:
    incoming = Incoming.stored_as(row)
    incoming.is_confirmed, incoming.placed_on = True, chart
    try:
        receiving.file(incoming)
    except Waits as waits:
        raise ValidationError(str(waits.hold.label)) from None
    except ValidationError as error:  # It may name a field that this form does not have.
        raise ValidationError(error.messages) from None
    if row.patient is None:
        raise Conflict(_("This message no longer concerns any patient here. Dismiss it."))
    record(actor, "message_place", row)
    return row.patient


def _claim(actor: User, row: Hl7Message) -> None:
    require(may_settle(actor, row))
    if not Hl7Message.waiting().select_for_update().filter(pk=row.pk):
        raise Conflict(_("This message has already been dealt with."))
    row.refresh_from_db()
