"""Keep an episode's list of medicines. It is a record, and neither prescribes nor checks."""

from collections.abc import Iterable
from datetime import date

from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict
from backend.patients.access import may_chart
from backend.patients.allergies import united_allergies
from backend.patients.changes import Change
from backend.patients.episodes import charting, write_on_chart
from backend.patients.models import Episode
from backend.ward import events
from backend.ward.medicine_list import MedicineList
from backend.ward.models import Medicine, day_of


def may_alter(actor: User, line: Medicine) -> bool:
    return may_chart(actor, line.episode) and line.is_running


def may_strike_out(actor: User, line: Medicine) -> bool:
    return may_chart(actor, line.episode) and line.struck_out_at is None


def may_check(actor: User, episode: Episode) -> bool:
    return may_chart(actor, episode) and bool(MedicineList(episode).unchecked)


def medicine_add(
    actor: User,
    episode: Episode,
    *,
    name: str,
    dose: str,
    allergies_seen: str,
    is_usual: bool = False,
    starts_on: date | None = None,
    stops_on: date | None = None,
    allergies: str = "",
) -> Medicine:
    """Add a line to an open episode's list, for those who look after the patient.

    `allergies_seen` are those that the actor confirmed. `allergies` are added to the chart's. With
    no `starts_on` it starts today, unless it is a usual medicine.
    """
    with charting(episode, actor) as change:
        if allergies:
            known = united_allergies(episode.patient.allergies, allergies)
            write_on_chart(change, {"allergies": known})
        line = episode.medicines.create(
            author=actor,
            name=name,
            dose=dose,
            is_usual=is_usual,
            starts_on=starts_on or (None if is_usual else day_of(episode)),
            stops_on=stops_on,
            allergies_seen=united_allergies(allergies_seen, allergies),
        )
        change.happened(events.MedicineAdded(line))
    return line


def medicine_change(
    actor: User, line: Medicine, *, dose: str, allergies_seen: str, stops_on: date | None = None
) -> Medicine:
    """Stop a running line, and return a new one with this dose and last day.

    Raises `Conflict` if it has been changed or stopped meanwhile.
    """
    with charting(line, actor) as change:
        _stop(line)
        today = day_of(change.episode)
        changed = change.episode.medicines.create(
            author=actor,
            name=line.name,
            dose=dose,
            starts_on=max(line.starts_on or today, today),
            stops_on=stops_on,
            replaces=line,
            allergies_seen=allergies_seen,
        )
        change.happened(events.MedicineChanged(changed))
    return changed


def medicine_stop(actor: User, line: Medicine, *, stop_reason: str = "") -> Medicine:
    """Stop a running line now. Raises `Conflict` if it has been changed or stopped meanwhile."""
    with charting(line, actor) as change:
        _stop(line, stop_reason)
        change.happened(events.MedicineStopped(line))
    return line


def medicine_strike_out(actor: User, line: Medicine) -> Medicine:
    """Mark a line as a mistake. If it changed a dose and still ran, the dose before runs again."""
    with charting(line, actor) as change:
        if line.struck_out_at is None:
            _put_back(change, line)
            line.update(struck_out_at=timezone.now())
            change.happened(events.MedicineStruckOut(line))
    return line


def medicines_check(
    actor: User, episode: Episode, *, lines: Iterable[Medicine], allergies_seen: str
) -> Episode:
    """Record that the actor has checked these lines against the allergies in `allergies_seen`."""
    with charting(episode, actor) as change:
        checked = episode.medicines.filter(pk__in=[one.pk for one in lines])
        if checked.update(allergies_seen=allergies_seen):
            change.happened(events.MedicinesChecked(episode, [one.label for one in checked]))
    return episode


def _stop(line: Medicine, reason: str = "") -> None:
    if not line.is_running:
        raise Conflict(_("This medicine has been changed or stopped meanwhile. Read the list."))
    line.update(stopped_at=timezone.now(), stop_reason=reason)


def _put_back(change: Change, mistake: Medicine) -> None:
    before = mistake.replaces
    while before and before.struck_out_at:
        before = before.replaces
    if before and mistake.stopped_at is None:
        before.update(stopped_at=None)
        change.happened(events.MedicineChanged(before))
