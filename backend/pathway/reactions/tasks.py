from django.utils import timezone

from backend.home.models import Advice, HomeReading
from backend.home.schedule import in_daytime
from backend.inbox.models import Notification
from backend.inbox.services import mark_read
from backend.inbox.wording import Notice
from backend.pathway import notices
from backend.pathway.reactions.referrals import part_with, senders_of, under_way
from backend.patients import events
from backend.patients.changes import Change
from backend.patients.models import Episode, EpisodeRecord, Task, TaskKind
from backend.patients.models.task import REFERRAL_TASKS
from backend.patients.responsibility import responsible_for
from backend.patients.severity import is_urgent
from backend.referrals.events import ReferralUnacknowledged, ReferralUndecided
from backend.referrals.models import Referral
from backend.reports.models import Report
from backend.scans.models import Scan

Assigned = events.TaskOpened | events.TaskMoved | events.TaskMissed

# What an owner is told on being given a task, and on being given one that is overdue.
WORDING = {
    TaskKind.REVIEW: (Notice.REVIEW, Notice.REVIEW_OVERDUE),
    TaskKind.OBSERVATIONS: (Notice.OBSERVATIONS, Notice.OBSERVATIONS),
    TaskKind.CRITICAL: (Notice.CRITICAL, Notice.CRITICAL),
    TaskKind.TAKE_CT: (Notice.TAKE_CT, Notice.CT_OVERDUE),
    TaskKind.READ: (Notice.TO_READ, Notice.READ_OVERDUE),
    TaskKind.RECALL: (Notice.RECALL, Notice.RECALL_OVERDUE),
    TaskKind.ACKNOWLEDGE: (Notice.REFERRAL_NEW, Notice.REFERRAL_OVERDUE),
    TaskKind.DECIDE: (Notice.REFERRAL_YOURS, Notice.REFERRAL_OVERDUE),
    TaskKind.TODO: (Notice.TODO, Notice.TODO_OVERDUE),
    TaskKind.PHONE_FAMILY: (Notice.PHONE_FAMILY, Notice.PHONE_FAMILY),
    TaskKind.HOME_ALERT: (Notice.HOME_CALL, Notice.HOME_OVERDUE),
    TaskKind.RING: (Notice.RING, Notice.RING),
    TaskKind.MESSAGE: (Notice.MESSAGE, Notice.MESSAGE),
    TaskKind.MISSED_READING: (Notice.MISSED_READING, Notice.MISSED_READING),
}
# Any other is as urgent as its patient.
ALWAYS_URGENT = (TaskKind.REVIEW, TaskKind.CRITICAL, TaskKind.RING, TaskKind.PHONE_FAMILY)
# These are not worth a push at night. They are in the inbox in the morning.
BY_DAY = (TaskKind.MISSED_READING, TaskKind.RECALL)
PHONING = (Notice.REFERRAL_UNANSWERED, Notice.CRITICAL_OVERDUE, Notice.UNREAD)


def tell_if_nobody_is_left(_change: Change, event: Assigned) -> None:
    task, party = event.subject, event.party
    if not (task.owner and (task.kind == TaskKind.TODO or party.includes(task.owner))):
        place = party.team or task.patient.facility
        notices.send_to_administrators(
            Notice.NOBODY_LEFT, place, party.name, "network", party=party.name
        )


def tell_owner(change: Change, event: Assigned | events.TaskGiven) -> None:
    task, is_overdue = event.subject, isinstance(event, events.TaskMissed)
    is_new = isinstance(event, events.TaskOpened | events.TaskGiven)
    if is_new and task.kind == TaskKind.REVIEW:  # They hear that the patient is worse.
        return
    notice, values = WORDING[TaskKind(task.kind)][is_overdue], {}
    if isinstance(subject := _opens(task), Referral) and subject.team:
        if task.owner and subject.team_id not in task.owner.team_ids:  # Triage stands in.
            notice, values = Notice.REFERRAL_UNANSWERED, {"phone": subject.team.phone}
    elif notice == Notice.HOME_CALL and _reading_of(task).advice == Advice.EMERGENCY:
        notice = Notice.HOME_DANGER
    now = timezone.now()
    # Whoever receives a patient may not know their tasks. Whoever claims one does.
    is_news_to_actor = not (is_new or isinstance(subject, Referral) or task.kind == TaskKind.READ)
    notices.send(
        change,
        [task.owner],
        notice,
        subject,
        urgent=task.kind != TaskKind.MESSAGE
        and (task.kind in ALWAYS_URGENT or is_urgent(task.urgency)),
        task=task,
        even_to_actor=is_news_to_actor or is_overdue,
        is_pushed=task.kind not in BY_DAY or in_daytime(now, task.patient.facility.zone) == now,
        **values,
    )


def tell_receiver_of_finding(change: Change, event: events.TaskOpened) -> None:
    if (task := event.subject).kind == TaskKind.CRITICAL:
        owners = [referral.owner for referral in under_way(change).exclude(owner=task.owner)]
        notices.send(change, owners, Notice.CRITICAL_REFERRED, _opens(task), urgent=True, task=task)


def part_with_former(change: Change, event: events.TaskMoved | events.TaskMissed) -> None:
    task, former = event.subject, event.former
    theirs = Notification.objects.filter(task_id=task.pk, recipient=former)
    mark_read(theirs, unlink=former != task.owner)
    if former == task.owner:
        return
    if isinstance(event, events.TaskMissed):
        notices.send_parting(change, former, Notice.LOST_TO_DEADLINE, name=str(task.owner))
    elif task.kind != TaskKind.READ or not Scan.objects.get(pk=str(task.subject_id)).reader:
        part_with(change, former)  # A colleague's claim shows in the queue.


def tell_who_waits(change: Change, event: events.TaskMissed) -> None:
    """Whoever waits on a referral, a critical finding or an urgent scan is told to phone."""
    task, subject, values = event.subject, _opens(event.subject), {}
    earlier = Notification.objects.filter(task_id=task.pk, code__in=PHONING)
    mark_read(earlier.exclude(recipient=task.owner))
    if isinstance(subject, Referral) and subject.team:
        people = [user for user in senders_of(subject) if user != task.owner]
        notice, values = Notice.REFERRAL_UNANSWERED, {"phone": subject.team.phone}
        is_unread = task.kind == TaskKind.ACKNOWLEDGE
        change.happened((ReferralUnacknowledged if is_unread else ReferralUndecided)(subject))
    elif task.kind == TaskKind.CRITICAL:
        people = [Report.objects.get(pk=str(task.subject_id)).signed_by]
        notice = Notice.CRITICAL_OVERDUE
    elif task.kind == TaskKind.READ and is_urgent(task.urgency):
        people, notice = responsible_for(task.episode).task_owners()[:1], Notice.UNREAD
    else:
        return
    notices.send(
        change,
        people,
        notice,
        subject,
        urgent=True,
        task=task,
        even_to_actor=True,
        is_pushed=True,
        **values,
    )


def mark_notices_read(_change: Change, event: events.AboutTask) -> None:
    mark_read(Notification.objects.filter(task_id=event.subject.pk))


def _reading_of(task: Task) -> HomeReading:
    return HomeReading.objects.get(pk=str(task.subject_id))


def _opens(task: Task) -> Episode | EpisodeRecord:
    """Where a notice of the task leads."""
    if task.kind in REFERRAL_TASKS:
        return Referral.objects.get(pk=str(task.subject_id))
    if task.kind == TaskKind.CRITICAL:
        return Report.objects.get(pk=str(task.subject_id)).scan
    if task.kind == TaskKind.READ:
        return Scan.objects.get(pk=str(task.subject_id))
    return task.episode
