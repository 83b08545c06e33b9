from django.db.models import Q, QuerySet

from backend.inbox.models import Notification
from backend.inbox.services import mark_read
from backend.inbox.wording import Notice
from backend.pathway import notices
from backend.pathway.reactions.referrals import under_way
from backend.patients import events
from backend.patients.changes import Change, settle_again
from backend.patients.models import Episode, Task, TaskKind
from backend.patients.responsibility import responsible_for
from backend.referrals.events import ReferralHandedOn
from backend.referrals.states import State


def tell_of_worsening(change: Change, _event: events.GotWorse) -> None:
    """Whoever must review the patient, and the team that is deciding on them."""
    task = Task.open().get(episode=change.episode, kind=TaskKind.REVIEW)
    mark_read(Notification.objects.filter(task_id=task.pk))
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


def keep_named_clinician(change: Change, _event: object) -> None:
    """Always one of those responsible, if any is left."""
    episode = change.episode
    if episode.closed_at is None:
        people = responsible_for(episode).call_order()
        if episode.named_clinician not in people:
            episode.update(named_clinician=next(iter(people), None))


def pass_to_taker(change: Change, event: events.HandedOver) -> None:
    """What the taker can take. The party's own tasks follow as they are kept."""
    episode, giver, taker = change.episode, event.giver, event.taker
    if episode.named_clinician == giver and responsible_for(episode).includes(taker):
        episode.update(named_clinician=taker)
    episode.scans.filter(claimed_by=giver).update(claimed_by=None, claimed_until=None)
    for referral in under_way(change).filter(owner=giver, team__in=taker.team_ids):
        referral.update(owner=taker)
        change.happened(ReferralHandedOn(referral, giver))
    if episode.patient.clinicians().filter(pk=taker.pk).exists():
        for task in Task.open().filter(episode=episode, kind=TaskKind.TODO, owner=giver):
            task.update(owner=taker)
            change.happened(events.TaskMoved(task, responsible_for(episode), giver))


def pass_on_older_tasks(change: Change, _event: object) -> None:
    """What an earlier episode left open follows the patient to whoever has them now."""
    unfinished = Q(pk__in=Task.open().values("episode")) | Q(home_team__isnull=False)
    if change.episode.patient.episodes.exclude(died_at=None).exists():  # It may be a mistake.
        unfinished = Q()
    _settle_others(change, Episode.objects.filter(unfinished))


def refresh_other_drafts(change: Change, _event: object) -> None:
    """Allergies and history are the patient's, so they are on the sheets of all their episodes."""
    _settle_others(change, Episode.objects.filter(referrals__state=State.DRAFT))


def _settle_others(change: Change, episodes: QuerySet[Episode]) -> None:
    for other in episodes.filter(patient=change.episode.patient_id).exclude(pk=change.episode.pk):
        settle_again(other, change.actor)
