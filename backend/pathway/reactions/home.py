from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from backend.accounts.models import User
from backend.home import events
from backend.home.plans import access_lasts_until
from backend.inbox.models import Notification
from backend.inbox.services import mark_read, notify
from backend.inbox.wording import Notice
from backend.pathway import notices
from backend.patients.changes import Change


def nudge_followers(change: Change, _event: object) -> None:
    """The patient and carers who have asked for notifications. One that is unsent says it all.

    A family must not learn of a death from a phone's screen.
    """
    asking = _followers(change).filter(push_subscriptions__isnull=False)
    unsent = Notification.objects.filter(relay_after__isnull=False)
    due = list(asking.exclude(notifications__in=unsent))
    if due and not change.episode.patient.last_illness:
        notify(due, Notice.NEWS, about=change.episode.patient_id, url=reverse("portal"))


def hush_followers(change: Change, _event: object) -> None:
    mark_read(Notification.objects.filter(recipient__in=_followers(change)))


def remind_followers(change: Change, event: events.ReadingDue) -> None:
    hush_followers(change, event)
    about = change.episode.patient_id
    notify(_followers(change), Notice.REMINDER, about=about, url=reverse("portal"))


def prolong_access(change: Change, _event: events.PlanStarted) -> None:
    until = access_lasts_until(change.episode.patient, at_least=timezone.now())
    User.objects.filter(pk__in=_followers(change), expires_at__lt=until).update(expires_at=until)


def tell_home_team(change: Change, event: events.PlanStarted) -> None:
    team = event.subject.team
    if not (change.actor and team.pk in change.actor.team_ids):
        notices.send(change, team.call_order()[:1], Notice.PLAN_STARTED, change.episode)


def _followers(change: Change) -> QuerySet[User]:
    theirs = User.objects.filter(followed__patient=change.episode.patient_id, is_active=True)
    return theirs.filter(expires_at__gt=timezone.now())
