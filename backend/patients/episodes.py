"""Open an episode, move its patient, edit its chart and end it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from typing import TypedDict, Unpack

from django.core.exceptions import ValidationError
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, Overtaken, require
from backend.patients import events, tasks
from backend.patients.access import may_chart, triages
from backend.patients.changes import Change, OfEpisode, changing, holding
from backend.patients.episode_states import Outcome
from backend.patients.models import Episode, Patient, Stay, Task
from backend.patients.responsibility import answers_for

OF_THE_PATIENT = (
    *("allergies", "history", "next_of_kin", "next_of_kin_phone"),
    *("address", "family_doctor"),
    *("usual_oxygen_device", "usual_oxygen_flow"),
)


class HomeLimits(TypedDict, total=False):
    home_seek_help_spo2: int
    home_emergency_spo2: int


class ChartValues(HomeLimits, total=False):
    onset_date: date | None
    condition: str
    diagnosis: str
    treatments: str
    isolation: str
    ceiling: str
    pneumonia: bool | None
    distress: bool
    critical: bool
    pregnant: bool
    spo2_scale_2: bool
    chosen_urgency: str
    usual_oxygen_device: str
    usual_oxygen_flow: Decimal | None
    allergies: str
    history: str
    next_of_kin: str
    next_of_kin_phone: str
    address: str
    family_doctor: str


def may_open(actor: User, patient: Patient) -> bool:
    is_in_triage = patient.episodes.filter(closed_at=None, stay__team=None).exists()
    return triages(actor, patient) and not (patient.merged_into_id or is_in_triage)


def may_close(actor: User, episode: Episode) -> bool:
    return episode.closed_at is None and answers_for(actor, episode)


def episode_open(actor: User, patient: Patient, *, corrects_death: bool = False) -> Episode:
    """Start an episode in the triage of the patient's own facility. Only that triage may.

    It refuses a chart that was merged away or is in triage already, and a patient who has died
    unless `corrects_death`.
    """
    with holding(patient):
        require(may_open(actor, patient))
        if patient.died_at and not corrects_death:
            raise Overtaken
        stay = Stay(facility=patient.facility, lead=actor, began_at=timezone.now())
        # Each points to the other, and the keys are checked only at the commit.
        stay.episode = episode = Episode.objects.create(
            patient=patient, opened_by=actor, stay_id=stay.pk
        )
        stay.save()
        with changing(episode, actor) as change:
            change.happened(events.EpisodeOpened(episode))
            if patient.died_at:
                episode.patient.update(died_at=None)
                change.happened(events.DeathCorrected(episode))
    return episode


def begin_stay(episode: Episode, stay: Stay, lead: User | None) -> None:
    """Make this the episode's current stay, and end the one before it at the same moment."""
    now = timezone.now()
    Stay.current().filter(episode=episode).update(ended_at=now)
    stay.began_at, stay.lead = now, lead
    stay.save()
    episode.update(stay=stay)


def episode_edit(
    actor: User, episode: Episode, *, version: int, **values: Unpack[ChartValues]
) -> Episode:
    """Change the chart of an open episode, for those who look after the patient.

    Raises `Overtaken` if the chart is no longer at `version`.
    """
    with charting(episode, actor) as change:
        if episode.version != version:
            raise Overtaken
        write_on_chart(change, values)
        episode.update(version=version + 1)
    return episode


def write_on_chart(change: Change, values: Mapping[str, object]) -> None:
    """Store each of `ChartValues` where it belongs. Anyone editing the chart gets a conflict."""
    episode, changed = change.episode, []
    for name, value in values.items():
        holder = episode.patient if name in OF_THE_PATIENT else episode
        if getattr(holder, name) != value:
            holder.update(**{name: value})
            changed.append(holder.labelled(name))
    if episode.home_emergency_spo2 > episode.home_seek_help_spo2:
        raise ValidationError({"home_emergency_spo2": _("This must be the lower of the two.")})
    if changed:
        episode.patient.episodes.filter(closed_at=None).update(version=F("version") + 1)
        change.happened(events.ChartEdited(episode, changed))


def episode_close(
    actor: User,
    episode: Episode,
    *,
    outcome: str,
    end_tasks: Iterable[Task] = (),
    died_at: datetime | None = None,
) -> Episode:
    """End an open episode, and record the death if that is its outcome.

    Only whoever is responsible for the patient may. Of the tasks that someone set, `end_tasks` end
    with it, and the rest follow the patient.
    """
    with changing(episode, actor) as change:
        close(change, outcome, end_tasks)
        if outcome == Outcome.DIED:
            record_death(change, died_at)
    return episode


def close(change: Change, outcome: str, end_tasks: Iterable[Task]) -> None:
    """`episode_close` inside a change that has begun. It does not record a death."""
    episode, actor = change.episode, change.actor
    if episode.closed_at:
        raise Conflict(_("This episode has been closed."))
    require(actor is not None and may_close(actor, episode))
    for task in tasks.asked_about_at_discharge(episode).filter(pk__in=[t.pk for t in end_tasks]):
        tasks.drop(change.of(task.episode), task)
    _end(change, outcome)


def record_death(change: Change, died_at: datetime | None) -> None:
    """Record the death, as now unless a time is given, and end every episode that is still open."""
    patient = change.episode.patient
    patient.update(died_at=died_at or timezone.now())
    for other in patient.episodes.filter(closed_at=None):
        _end(change.of(other), Outcome.DIED)
    change.happened(events.PatientDied(change.episode))


@contextmanager
def charting(subject: OfEpisode, actor: User) -> Iterator[Change]:
    """`changing`, for what only those who look after an open episode may do."""
    with changing(subject, actor) as change:
        if change.episode.closed_at:
            raise Conflict(_("This episode has been closed."))
        require(may_chart(actor, change.episode))
        yield change


def _end(change: Change, outcome: str) -> None:
    episode, now = change.episode, timezone.now()
    episode.update(closed_at=now, outcome=outcome)
    episode.stay.update(ended_at=now)
    change.happened(events.EpisodeClosed(episode))
