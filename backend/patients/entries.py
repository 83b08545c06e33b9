"""Record observations, and strike out a mistake."""

from datetime import datetime
from decimal import Decimal
from operator import attrgetter
from typing import TypedDict, Unpack

from django.utils import timezone

from backend.accounts.models import User
from backend.core.errors import require
from backend.patients import events
from backend.patients.access import looks_after, may_chart
from backend.patients.changes import changing
from backend.patients.episodes import charting
from backend.patients.models import ChartEntry, Episode, LabResult, Observation
from backend.patients.models.entries import put_behind
from backend.patients.results import reconsider_results


class Vitals(TypedDict, total=False):
    respiration: int | None
    spo2: int | None
    on_oxygen: bool | None
    oxygen_device: str
    oxygen_flow: Decimal | None
    fio2: int | None
    systolic: int | None
    diastolic: int | None
    pulse: int | None
    consciousness: str
    temperature: Decimal | None


def may_strike_out(actor: User, entry: ChartEntry) -> bool:
    """A note or a paper that is another patient's can be struck out at any time."""
    permitted = may_chart if entry.is_measured else looks_after
    return permitted(actor, entry.episode) and entry.struck_out_at is None


def observation_record(
    actor: User, episode: Episode, *, taken_at: datetime | None = None, **vitals: Unpack[Vitals]
) -> Observation:
    """Store a set of vital signs, taken now unless `taken_at` is given.

    For those who look after the patient, while the episode is open. Pressures are in mmHg, flow in
    L/min, SpO2 and FiO2 in per cent, and temperature in °C.
    """
    with charting(episode, actor) as change:
        now, known = timezone.now(), episode.judgements
        standing = Observation.standing().filter(episode=episode)
        if any(one.taken_at > now for one in standing):
            put_behind(standing := standing.all(), taken_at or now)
        sets = list(standing)
        observation = Observation.objects.create(
            episode=episode,
            recorded_by=actor,
            taken_at=taken_at or now,
            spo2_scale=(2 if known.scale_2 else 1) if known.news2_applies else None,
            **vitals,
        )
        _clear_urgency_at_merge(episode)
        sets = sorted([observation, *sets], key=attrgetter("counts_from"), reverse=True)
        change.happened(events.ObservationsRecorded(observation, episode.severity(sets).news2))
    return observation


def entry_strike_out(actor: User, entry: ChartEntry) -> ChartEntry:
    """Mark an entry as a mistake. It stays on the chart, and earlier values count again.

    For those who look after the patient. A measurement is refused once the episode has ended.
    """
    with (charting if entry.is_measured else changing)(entry, actor) as change:
        require(may_strike_out(actor, entry))
        entry.update(struck_out_at=timezone.now())
        if isinstance(entry, Observation):
            reconsider_sets(change.episode)
            _clear_urgency_at_merge(change.episode)
        elif isinstance(entry, LabResult):
            reconsider_results(change.episode)
        change.happened(events.EntryStruckOut(entry))
    return entry


def reconsider_sets(episode: Episode) -> None:
    """Let the rules see outdated sets again. After a strike-out, one may be the latest."""
    episode.observations.filter(is_outdated=True).update(is_outdated=False)


def _clear_urgency_at_merge(episode: Episode) -> None:
    if episode.urgency_at_merge:
        episode.update(urgency_at_merge="")
