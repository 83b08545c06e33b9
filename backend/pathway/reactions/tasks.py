from backend.home.models import Advice, HomeReading
from backend.inbox.models import Notification
from backend.inbox.services import quieten
from backend.inbox.wording import Notice
from backend.pathway import notices
from backend.pathway.reactions.referrals import senders_of, under_way, why_lost
from backend.patients import events
from backend.patients.changes import Change
from backend.patients.models import Episode, EpisodeRecord, Task, TaskKind
from backend.patients.models.task import REFERRAL_TASKS
from backend.patients.responsibility import Party, responsible_for
from backend.patients.severity import is_urgent
from backend.referrals.events import ReferralUnacknowledged, ReferralUndecided
from backend.referrals.models import Referral
from backend.reports.models import Report

# What an owner is told on being given a task, and on being given one that is overdue.
WORDING = {
    TaskKind.REVIEW: (Notice.REVIEW, Notice.REVIEW_OVERDUE),
    TaskKind.OBSERVATIONS: (Notice.OBSERVATIONS, Notice.OBSERVATIONS),
    TaskKind.CRITICAL: (Notice.CRITICAL, Notice.CRITICAL),
    TaskKind.ACKNOWLEDGE: (Notice.REFERRAL_NEW, Notice.REFERRAL_OVERDUE),
    TaskKind.DECIDE: (Notice.REFERRAL_YOURS, Notice.REFERRAL_OVERDUE),
    TaskKind.HOME_ALERT: (Notice.HOME_CALL, Notice.HOME_OVERDUE),
    TaskKind.RING: (Notice.RING, Notice.RING),
    TaskKind.MESSAGE: (Notice.MESSAGE, Notice.MESSAGE),
}


def tell_owner(change: Change, event: events.AboutTask) -> None:
    task, subject = event.subject, _opens(event.subject)
    is_new, is_overdue = isinstance(event, events.TaskOpened), isinstance(event, events.TaskMissed)
    is_referral = isinstance(subject, Referral)
    party = (
        Party(task.episode, subject.team)
        if isinstance(subject, Referral)
        else responsible_for(task.episode)
    )
    if not (task.owner and party.includes(task.owner)):
        place = party.team or task.patient.facility
        notices.send_to_administrators(
            Notice.NOBODY_LEFT, place, party.name, "network", party=party.name
        )
    if is_new and task.kind == TaskKind.REVIEW:  # They hear that the patient is worse.
        return
    notice, values = WORDING[TaskKind(task.kind)][is_overdue], {}
    if is_referral and task.owner and not party.includes(task.owner):  # Triage stands in.
        notice, values = Notice.REFERRAL_UNANSWERED, {"phone": party.phone}
    elif (
        notice == Notice.HOME_CALL
        and HomeReading.objects.get(pk=str(task.subject_id)).advice == Advice.EMERGENCY
    ):
        notice = Notice.HOME_DANGER
    notices.send(
        change,
        [task.owner],
        notice,
        subject,
        urgent=is_urgent(subject.urgency)
        if isinstance(subject, Referral)
        else task.kind != TaskKind.MESSAGE,
        task=task,
        even_to_actor=not (
            is_new or is_referral
        ),  # Who receives a patient may not know their tasks.
        **values,
    )


def tell_receiver_of_finding(change: Change, event: events.TaskOpened) -> None:
    if (task := event.subject).kind == TaskKind.CRITICAL:
        owners = [referral.owner for referral in under_way(change).exclude(owner=task.owner)]
        notices.send(change, owners, Notice.CRITICAL_REFERRED, _opens(task), urgent=True, task=task)


def part_with_former(change: Change, event: events.TaskMoved | events.TaskMissed) -> None:
    task, former = event.subject, event.former
    theirs = Notification.objects.filter(task_id=task.pk, recipient=former)
    quieten(theirs, unlink=former != task.owner)
    if former == task.owner:
        return
    if isinstance(event, events.TaskMissed):
        notices.send_parting(change, former, Notice.LOST_TO_DEADLINE, name=str(task.owner))
    else:
        notices.send_parting(change, former, why_lost(change, former))


def tell_who_waits(change: Change, event: events.TaskMissed) -> None:
    """The sender of a referral, or the signer of a critical finding, is told to phone."""
    task, subject = event.subject, _opens(event.subject)
    phoning = (Notice.REFERRAL_UNANSWERED, Notice.CRITICAL_OVERDUE)
    quieten(
        Notification.objects.filter(task_id=task.pk, code__in=phoning).exclude(recipient=task.owner)
    )
    if isinstance(subject, Referral) and subject.team:
        senders = [user for user in senders_of(subject) if user != task.owner]
        phone = subject.team.phone
        notices.send(
            change,
            senders,
            Notice.REFERRAL_UNANSWERED,
            subject,
            urgent=True,
            task=task,
            even_to_actor=True,
            phone=phone,
        )
        is_unread = task.kind == TaskKind.ACKNOWLEDGE
        change.happened((ReferralUnacknowledged if is_unread else ReferralUndecided)(subject))
    elif task.kind == TaskKind.CRITICAL:
        signer = Report.objects.get(pk=str(task.subject_id)).signed_by
        notices.send(
            change,
            [signer],
            Notice.CRITICAL_OVERDUE,
            subject,
            urgent=True,
            task=task,
            even_to_actor=True,
        )


def quieten_notices(_change: Change, event: events.TaskClosed) -> None:
    quieten(Notification.objects.filter(task_id=event.subject.pk))


def _opens(task: Task) -> Episode | EpisodeRecord:
    """Where a notice of the task leads."""
    if task.kind in REFERRAL_TASKS:
        return Referral.objects.get(pk=str(task.subject_id))
    if task.kind == TaskKind.CRITICAL:
        return Report.objects.get(pk=str(task.subject_id)).scan
    return task.episode
