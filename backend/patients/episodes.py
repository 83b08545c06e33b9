"""Open, chart and close an episode."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, Overtaken, require
from backend.patients import events
from backend.patients.access import looks_after, may_chart, may_write, triages
from backend.patients.changes import Change, InEpisode, changing, holding
from backend.patients.models import (
    ChartEntry,
    Episode,
    LabResult,
    Note,
    Observation,
    Outcome,
    Patient,
    Task,
    TaskKind,
)
from backend.patients.responsibility import answers_for, responsible_for

OF_THE_PATIENT = ("allergies", "history", "next_of_kin", "next_of_kin_phone")


def may_open(actor: User, patient: Patient) -> bool:
    is_open = patient.episodes.filter(closed_at=None, responsible_team=None).exists()
    return triages(actor, patient) and not (patient.merged_into_id or is_open)


def may_close(actor: User, episode: Episode) -> bool:
    return episode.closed_at is None and responsible_for(episode).includes(actor)


def may_strike_out(actor: User, entry: ChartEntry) -> bool:
    """A note or a paper that is another patient's can be struck out at any time."""
    permitted = may_chart if isinstance(entry, Observation | LabResult) else looks_after
    return permitted(actor, entry.episode) and entry.struck_out_at is None


def may_review(actor: User, task: Task) -> bool:
    is_waiting = task.kind == TaskKind.REVIEW and task.closed_at is None
    return is_waiting and answers_for(actor, task.episode)


def episode_open(actor: User, patient: Patient) -> Episode:
    with holding(patient):
        require(may_open(actor, patient))
        episode = Episode.objects.create(patient=patient, opened_by=actor, named_clinician=actor)
        with changing(episode, actor) as change:
            change.happened(events.EpisodeOpened(episode))
    return episode


def episode_edit(actor: User, episode: Episode, *, version: int, **details: Any) -> Episode:
    with _charting(episode, actor) as change:
        if episode.version != version:
            raise Overtaken
        write_on_chart(change, **details)
        episode.update(version=version + 1)
    return episode


def write_on_chart(change: Change, **details: Any) -> None:
    """Store each value where it belongs. Whoever is editing the chart meanwhile gets a conflict."""
    episode, changed = change.episode, []
    for name, value in details.items():
        holder = episode.patient if name in OF_THE_PATIENT else episode
        if getattr(holder, name) != value:
            holder.update(**{name: value})
            changed.append(holder.labelled(name))
    if episode.home_emergency_spo2 > episode.home_seek_help_spo2:
        raise ValidationError({"home_emergency_spo2": _("This must be the lower of the two.")})
    if changed:
        episode.patient.episodes.filter(closed_at=None).update(version=F("version") + 1)
        change.happened(events.ChartEdited(episode, changed))


def observation_record(
    actor: User, episode: Episode, *, taken_at: datetime | None = None, **vitals: Any
) -> Observation:
    with _charting(episode, actor) as change:
        known = episode.judgements
        observation = Observation.objects.create(
            episode=episode,
            recorded_by=actor,
            taken_at=taken_at or timezone.now(),
            spo2_scale=(2 if known.scale_2 else 1) if known.news2_applies else None,
            **vitals,
        )
        change.happened(events.ObservationsRecorded(observation))
    return observation


def lab_record(actor: User, episode: Episode, *, test: str, result: str) -> LabResult:
    with _charting(episode, actor) as change:
        return _add_lab(change, actor, test, result)


def labs_record(actor: User, episode: Episode, *, results: dict[str, str]) -> Episode:
    """By the name of each test."""
    with _charting(episode, actor) as change:
        for test, result in results.items():
            _add_lab(change, actor, test, result)
    return episode


def note_write(actor: User, episode: Episode, *, text: str, is_for_family: bool = False) -> Note:
    with changing(episode, actor) as change:
        require_writable(actor, episode)
        note = episode.notes.create(author=actor, text=text, is_for_family=is_for_family)
        change.happened((events.FamilyUpdated if is_for_family else events.NoteWritten)(note))
    return note


def require_writable(actor: User, episode: Episode) -> None:
    require(looks_after(actor, episode))
    if not may_write(actor, episode):
        raise Conflict(_("This episode has been closed."))


def entry_strike_out(actor: User, entry: ChartEntry) -> ChartEntry:
    is_scored = isinstance(entry, Observation | LabResult)
    with (_charting if is_scored else changing)(entry, actor) as change:
        require(may_strike_out(actor, entry))
        entry.update(struck_out_at=timezone.now())
        change.happened(events.EntryStruckOut(entry))
    return entry


def review_record(actor: User, task: Task, *, review: str) -> Task:
    with changing(task, actor) as change:
        if task.closed_at:
            raise Conflict(_("This task is no longer open."))
        require(may_review(actor, task))
        task.update(review=review)
        change.happened(events.Reviewed(task))
    return task


def episode_close(actor: User, episode: Episode, *, outcome: str) -> Episode:
    with _charting(episode, actor) as change:
        close(change, outcome)
    return episode


def close(change: Change, outcome: str) -> None:
    episode, actor = change.episode, change.actor
    if episode.closed_at:
        raise Conflict(_("This episode has been closed."))
    require(actor is not None and may_close(actor, episode))
    episode.update(closed_at=timezone.now(), outcome=outcome)
    change.happened(events.EpisodeClosed(episode))
    if outcome == Outcome.DIED:
        record_death(change)


def record_death(change: Change) -> None:
    change.episode.update(died_at=timezone.now())
    change.happened(events.PatientDied(change.episode))


def _add_lab(change: Change, actor: User, test: str, result: str) -> LabResult:
    lab = change.episode.labresults.create(recorded_by=actor, test=test, result=result)
    change.happened(events.LabRecorded(lab))
    return lab


@contextmanager
def _charting(subject: InEpisode, actor: User) -> Iterator[Change]:
    with changing(subject, actor) as change:
        if change.episode.closed_at:
            raise Conflict(_("This episode has been closed."))
        require(may_chart(actor, change.episode))
        yield change
