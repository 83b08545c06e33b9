"""ADT: register, update and merge patients, and record a death."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from backend.core.errors import Conflict
from backend.exchange import people
from backend.exchange.hl7.fields import former_self, is_elsewhere
from backend.exchange.hl7.incoming import Incoming, Waits
from backend.exchange.models import Hl7Message, Hold
from backend.patients.changes import holding
from backend.patients.episode_states import Outcome
from backend.patients.episodes import episode_open
from backend.patients.events import PatientDied
from backend.patients.identity import rival_identifier
from backend.patients.models import Episode, Event, Merge, Patient
from backend.patients.numbers import number_key

ARRIVALS, MOVES = ("A01", "A04"), ("A02", "A06", "A07")
UPDATES = (*ARRIVALS, *MOVES, "A03", "A05", "A08", "A11", "A12", "A13", "A17", "A28", "A31")
MERGES, NEW_NUMBER = ("A18", "A30", "A34", "A36", "A39", "A40", "A46", "A47"), ("A46", "A47")
ADMISSION_FOLLOWS_WITHIN = timedelta(days=1)

_merge_service: list[Callable[..., Any]] = []


def merges_with(service: Callable[..., Any]) -> None:
    """`merges` lies above this app, and installs its service at start-up."""
    _merge_service[:] = [service]


def is_arrival(incoming: Incoming) -> bool:
    """Whether it brings the patient into Lungline's care.

    A move between units counts only if the system is limited to some units, and it is into one.
    """
    event, message = incoming.message.event, incoming.message
    is_move_in = event in MOVES and incoming.system.units and message.first("PV1")(3)
    return bool(event in ARRIVALS or is_move_in) and not is_elsewhere(message, incoming.system)


def file(incoming: Incoming) -> Patient | None:
    """Apply an ADT message, and return its chart. Raises `Waits` if that is not yet safe.

    Returns None for an event that we do not read, or an unknown patient of another unit.
    """
    if incoming.message.event in MERGES:
        return _merge(incoming)
    if incoming.message.event not in UPDATES:
        return None
    if chart := incoming.chart():
        return _update(incoming, chart)
    if is_elsewhere(incoming.message, incoming.system):
        return None
    if not is_arrival(incoming):
        raise Waits(Hold.EARLY)
    return _register(incoming)


def _register(incoming: Incoming) -> Patient:
    person, facility = incoming.person, incoming.facility
    if not (person.record_numbers or incoming.is_confirmed):
        raise Waits(Hold.ISSUER)
    if "family_name" not in person.details:
        raise Waits(Hold.NO_NAME)
    if not incoming.is_confirmed and people.lookalikes(facility, person):
        raise Waits(Hold.LOOKALIKE)
    chart = people.person_register(incoming.actor, facility, person)
    if person.is_dead:
        people.death_record(incoming.actor, chart, person.died_at or incoming.row.written_at)
    return chart


def _update(incoming: Incoming, chart: Patient) -> Patient:
    """Update the details, record a death, or open an episode for a patient who has returned.

    The details are left alone if a message that was written later has already been filed.
    """
    person, row = incoming.person, incoming.row
    with incoming.holding(chart):
        later = _filed_from_same_system(incoming, chart).filter(written_at__gt=row.written_at)
        later_say_dead = set(later.values_list("says_dead", flat=True))
        if people.is_someone_else(person, chart) and not (incoming.is_confirmed or later_say_dead):
            raise Waits(Hold.DIFFERS)
        if person.is_dead and not chart.died_at and False not in later_say_dead:
            _record_death(incoming, chart)
            chart.refresh_from_db()
        elif (
            chart.died_at
            and not person.is_dead
            and not later_say_dead
            and _contradicts_death(incoming, chart)
        ):
            raise Waits(Hold.ALIVE)
        if not later_say_dead:
            people.person_update(incoming.actor, incoming.facility, chart, person)
        if is_arrival(incoming) and _needs_new_episode(incoming, chart):
            episode_open(incoming.actor, chart)
    return chart


def _record_death(incoming: Incoming, chart: Patient) -> None:
    """A death ends all care, so it waits for staff if anything on the chart disagrees."""
    person = replace(incoming.person, died_at=incoming.person.died_at or incoming.row.written_at)
    is_doubted = people.is_contradicted(person, chart) or people.is_death_doubted(person, chart)
    if is_doubted and not incoming.is_confirmed:
        raise Waits(Hold.DEATH)
    people.death_record(incoming.actor, chart, person.died_at)


def _contradicts_death(incoming: Incoming, chart: Patient) -> bool:
    """Whether a message about a patient whose chart records a death says that they are alive.

    An arrival after the death does. Other messages do only if they take back a death that this same
    system reported: a register that has not yet heard of a death still says "alive".
    """
    assert chart.died_at is not None
    if incoming.message.event in ARRIVALS:
        return incoming.row.written_at > chart.died_at
    takes_it_back = incoming.person.is_dead is False or incoming.message.event == "A13"
    deaths = Event.objects.filter(episode__patient=chart, code=PatientDied.code)
    return takes_it_back and deaths.filter(actor=incoming.actor).exists()


def _needs_new_episode(incoming: Incoming, chart: Patient) -> bool:
    """Whether an arrival is a new visit by one of this facility's patients with no open episode.

    A late message about the last visit is not, nor is the admission with which that visit ended.
    """
    last, row = Episode.current_of(chart), incoming.row
    if not last.closed_at or last.patient.died_at or chart.facility_id != incoming.facility.pk:
        return False
    since = row.written_at - last.closed_at
    if since < timedelta(0):
        return False
    if incoming.message.event in MOVES:
        return since > ADMISSION_FOLLOWS_WITHIN
    earlier = _filed_from_same_system(incoming, chart).filter(created_at__lt=last.closed_at)
    was_admitted = last.outcome == Outcome.ADMITTED and since < ADMISSION_FOLLOWS_WITHIN
    if row.visit and earlier.filter(visit=row.visit).exists():
        return False
    return not (was_admitted and incoming.message.event == "A01")


def _merge(incoming: Incoming) -> Patient | None:
    """Merge the chart in MRG into the one in PID or, if only the first exists, renumber it."""
    facility, person, actor = incoming.facility, incoming.person, incoming.actor
    former = former_self(incoming.message, incoming.system)
    olds = people.charts_of(facility, former)
    # A national number may have been on the chart that goes.
    keepers = people.charts_of(facility, person) - olds
    if len(olds) > 1 or len(keepers) > 1:
        raise Waits(Hold.SEVERAL)
    if not (olds or keepers):
        raise Waits(Hold.EARLY, number=next(iter(former.numbers), ""))
    kept = next(iter(keepers or olds))
    with holding(*olds, *keepers):
        if any(people.is_someone_else(person, chart) for chart in olds | keepers):
            raise Waits(Hold.MERGE)
        if olds and keepers:
            _merge_charts(incoming, next(iter(olds)), kept)
        elif olds and _has_new_number(incoming, kept, former):
            people.renumber(actor, kept, person.record_numbers[0])
        _update(incoming, kept)
        if not olds:  # A result may yet come under the old number.
            people.person_update(actor, facility, kept, former)
    return kept


def _has_new_number(incoming: Incoming, chart: Patient, former: people.Person) -> bool:
    """Whether the message replaces the chart's present record number with a new one.

    So a late message cannot put an old number back.
    """
    keys = set(map(number_key, incoming.person.record_numbers))
    is_own = chart.facility_id == incoming.facility.pk
    is_current = number_key(chart.record_number) in map(number_key, former.record_numbers)
    return bool(is_own and is_current and keys and not keys & chart.record_number_keys)


def _merge_charts(incoming: Incoming, old: Patient, kept: Patient) -> None:
    """Merge with the safest of each choice. Raises `Waits` if staff must decide.

    They must if they have undone this merge before, if the national numbers differ, if either chart
    is another facility's, or if the event only changes a number.
    """
    was_undone = Merge.objects.filter(duplicate__in=(old, kept), kept__in=(old, kept)).exists()
    are_own = {old.facility_id, kept.facility_id} == {incoming.facility.pk}
    has_rival = any(rival_identifier(kept, one.number) for one in old.identifiers)
    if was_undone or has_rival or not are_own or incoming.message.event in NEW_NUMBER:
        raise Waits(Hold.MERGE)
    reason = _("Merged in %(system)s.") % {"system": incoming.system.name}
    try:
        _merge_service[0](incoming.actor, old, record_number=kept.record_number, reason=reason)
    except Conflict:
        raise Waits(Hold.MERGE) from None


def _filed_from_same_system(incoming: Incoming, chart: Patient) -> QuerySet[Hl7Message]:
    """Its filed ADT messages about this chart. Two systems' clocks cannot be compared."""
    return Hl7Message.objects.filter(
        patient=chart, system=incoming.system, hold="", kind__startswith="ADT"
    )
