from django.utils import timezone

from backend.accounts.models import User
from backend.accounts.rosters import call_order
from backend.home import events, plans
from backend.home.models import MonitoringPlan, Pass
from backend.home.states import Ending
from backend.inbox.models import Notification
from backend.inbox.services import mark_read
from backend.inbox.wording import Notice
from backend.pathway import notices
from backend.patients.changes import Change
from backend.patients.episode_states import Outcome
from backend.patients.events import EpisodeClosed, TaskDone


def end_earlier_plan(change: Change, _event: EpisodeClosed) -> None:
    """A plan was made for the patient as they then were, so it never outlives a later episode."""
    episode = change.episode
    if episode.outcome != Outcome.DIED:  # The rules end that one, saying why.
        ending = Ending.REPLACED if episode.outcome == Outcome.HOME else Ending.OTHER_CARE
        for plan in (
            MonitoringPlan.running().filter(patient=episode.patient_id).exclude(episode=episode)
        ):
            plans.end(change.of(plan.episode), plan, ending)


def note_call(_change: Change, event: TaskDone) -> None:
    """A call about a missed reading stands for that reading."""
    if plan := event.subject.plan:
        plan.update(heard_at=timezone.now())


def nudge_followers(change: Change, _event: object) -> None:
    """A family must not learn of a death from a phone's screen."""
    if not (patient := change.episode.patient).died_at:
        followers = User.objects.filter(pk__in=Pass.following(patient).values("holder"))
        notices.send_home(patient.pk, followers, Notice.NEWS)


def hush_followers(change: Change, _event: object) -> None:
    mark_read(
        Notification.objects.filter(recipient__portal_pass__patient=change.episode.patient_id)
    )


def tell_home_team(change: Change, event: events.PlanStarted) -> None:
    team = event.subject.team
    if not (change.actor and team.pk in change.actor.team_ids):
        notices.send(change, call_order(team)[:1], Notice.PLAN_STARTED, change.episode)
