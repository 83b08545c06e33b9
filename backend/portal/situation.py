"""Where the patient is, and what advice stands, as one patient or carer may know it."""

from enum import StrEnum
from functools import cached_property

from backend.home.advice import StandingAdvice, bearing_on_advice, standing_advice
from backend.home.models import MonitoringPlan, Pass
from backend.patients.episode_states import Outcome
from backend.patients.models import Episode
from backend.patients.responsibility import responsible_for

PLACES = ("stay__facility", "stay__team__facility", "patient__home_team__facility")


class Setting(StrEnum):
    """Where the patient is, which decides whom they are told to turn to."""

    HOSPITAL = "hospital"
    HOME = "home"
    UNKNOWN = "unknown"  # Then the words must be right in either.


class Situation:
    """Read once for a request. The page and the phone's offline advice share it, so they agree."""

    def __init__(self, held: Pass) -> None:
        self.held = held
        episodes = Episode.current_first().filter(patient=held.patient_id)
        self.episode = episodes.select_related(*PLACES)[0]
        self.patient = self.episode.patient
        self.is_followed = self.is_followed_by(held)
        self.is_watched = self.episode.closed_at is None or self.patient.home_team_id is not None
        # `MonitoringPlan.of` reads this, and the query then runs only once.
        plans = MonitoringPlan.running().filter(patient=self.patient)
        vars(self.patient)["running_plans"] = plans.select_related("team__facility")

    def is_followed_by(self, held: Pass) -> bool:
        """`Pass.follows_now` for any of this patient's passes, without its query."""
        return not held.carer_name or held.episode_id == self.episode.pk

    @property
    def plan(self) -> MonitoringPlan | None:
        return MonitoringPlan.of(self.patient)

    @property
    def setting(self) -> Setting:
        """A carer who does not follow the current episode is not told where the patient is."""
        if not self.is_followed:
            return Setting.UNKNOWN
        if self.episode.closed_at is None:
            return Setting.HOSPITAL
        return Setting.HOME if self.episode.outcome == Outcome.HOME else Setting.UNKNOWN

    @cached_property
    def phone(self) -> str:
        """The number of whoever is responsible for the patient or, after a death, last was."""
        episode = self.episode
        if self.patient.died_at:
            plan = None if episode.outcome == Outcome.DIED else episode.monitoringplans.first()
            return plan.team.phone if plan else episode.stay.place.phone
        if not self.is_followed:  # A team's number would say where the patient is.
            return self.patient.facility.phone
        return responsible_for(episode).phone

    @cached_property
    def advice(self) -> StandingAdvice | None:
        """A carer who does not follow the current episode gets it only for what they sent."""
        if self.is_followed:
            return standing_advice(self.episode)
        own = bearing_on_advice().filter(patient=self.patient, sent_by=self.held.holder_id)
        return standing_advice(self.episode, own)
