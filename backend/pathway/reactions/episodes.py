from django.db.models import QuerySet
from django.urls import reverse

from backend.accounts.models import User
from backend.accounts.services import deactivate
from backend.inbox.models import Notification
from backend.inbox.services import notify, quieten
from backend.inbox.wording import Notice
from backend.pathway import notices
from backend.pathway.reactions.referrals import under_way
from backend.patients import events
from backend.patients.changes import Change, settle_again
from backend.patients.models import Episode, Outcome, Task, TaskKind
from backend.referrals.states import State


def tell_of_worsening(change: Change, _event: events.GotWorse) -> None:
    """Whoever must review the patient, and the team that is deciding on them."""
    task = Task.open().get(episode=change.episode, kind=TaskKind.REVIEW)
    quieten(Notification.objects.filter(task_id=task.pk))
    notices.send(change, [task.owner], Notice.WORSE, change.episode, urgent=True, task=task)
    for referral in under_way(change).exclude(owner=task.owner):
        notices.send(change, [referral.owner], Notice.WORSE, referral, urgent=True)


def tell_of_emergency_access(change: Change, event: events.EmergencyAccessUsed) -> None:
    patient, name = change.episode.patient, str(event.subject.user)
    notices.send_to_administrators(
        Notice.EMERGENCY_ACCESS, patient, patient.record_number, "audit", name=name
    )


def relabel_notices(change: Change, _event: events.IdentityCorrected) -> None:
    notices.relabel(change.episode)


def nudge_followers(change: Change, _event: object) -> None:
    """The patient and carers who have asked for notifications. One that is unsent says it all."""
    asking = change.episode.followers.filter(push_subscriptions__isnull=False)
    unsent = Notification.objects.filter(relay_after__isnull=False)
    due = asking.exclude(notifications__in=unsent)
    notify(due, Notice.NEWS, about=change.episode.patient_id, url=reverse("portal"))


def close_pages_after_death(change: Change, _event: events.EpisodeClosed) -> None:
    """A family must not learn of a death from a web page."""
    if change.episode.outcome == Outcome.DIED:
        for holder in User.objects.filter(followed__patient=change.episode.patient, is_active=True):
            deactivate(holder)


def pass_on_older_tasks(change: Change, _event: object) -> None:
    """What an earlier episode left open follows the patient to whoever has them now."""
    _settle_others(change, Episode.objects.filter(pk__in=Task.open().values("episode")))


def refresh_other_drafts(change: Change, _event: object) -> None:
    """Allergies and history are the patient's, so they are on the sheets of all their episodes."""
    _settle_others(change, Episode.objects.filter(referrals__state=State.DRAFT))


def _settle_others(change: Change, episodes: QuerySet[Episode]) -> None:
    for other in episodes.filter(patient=change.episode.patient_id).exclude(pk=change.episode.pk):
        settle_again(other, change.actor)
