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
    """End any plan of an earlier episode, since it was made for the patient as they were then."""
    episode = change.episode
    if episode.outcome != Outcome.DIED:  # After a death, the rules end the plan.
        ending = Ending.REPLACED if episode.outcome == Outcome.HOME else Ending.OTHER_CARE
        for plan in (
            MonitoringPlan.running().filter(patient=episode.patient_id).exclude(episode=episode)
        ):
            plans.end(change.of(plan.episode), plan, ending)


def note_call(_change: Change, event: TaskDone) -> None:
    """A call about a missed reading counts as that reading."""
    if plan := event.subject.plan:
        plan.update(heard_at=timezone.now())


def nudge_followers(change: Change, _event: object) -> None:
    """Tell the patient and their carers that there is news. Never after a death, which a family
    must not learn from a screen.
    """
    if not (patient := change.episode.patient).died_at:
        followers = User.objects.filter(pk__in=Pass.following(patient).values("holder"))
        notices.send_home(patient.pk, followers, Notice.NEWS)


def hush_followers(change: Change, _event: object) -> None:
    """After a death, mark all notices to the patient and their carers as read."""
    mark_read(
        Notification.objects.filter(recipient__portal_pass__patient=change.episode.patient_id)
    )


def tell_home_team(change: Change, event: events.PlanStarted) -> None:
    team = event.subject.team
    if not (change.actor and team.pk in change.actor.team_ids):
        notices.send(change, call_order(team)[:1], Notice.PLAN_STARTED, change.episode)
