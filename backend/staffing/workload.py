"""What a member of staff has in hand, who could take it, and whom a change of staff concerns."""

from collections.abc import Collection
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from backend.accounts.models import Membership, Team, User
from backend.accounts.roster import Party
from backend.audit.trail import LISTED, record_reads
from backend.home.models import MonitoringPlan
from backend.patients.models import Episode, Patient, Stay, Task
from backend.patients.responsibility import reads_for
from backend.patients.task_kinds import TaskKind
from backend.referrals.models import Referral
from backend.referrals.states import UNDER_WAY

MOST_NAMED = 60


def owned_by(user: User, tasks: QuerySet[Task] | None = None) -> QuerySet[Episode]:
    """Episodes in which they lead the stay, or own a referral or a task.

    Only the tasks in `tasks` count, if it is given. Otherwise every open task does.
    """
    return _episodes_of(
        (Task.open() if tasks is None else tasks).filter(owner=user),
        Stay.current().filter(lead=user),
        Referral.objects.filter(owner=user, state__in=UNDER_WAY),
    )


class InHand(NamedTuple):
    patients: list[Patient]  # The first of them, by name
    total: int


def in_hand_of(giver: User, reader: User) -> InHand:
    """The patients whom a handover would move, as far as `reader` sees them. It is audited."""
    theirs = owned_by(giver).values("patient")
    named = list(Patient.visible_to(reader).filter(pk__in=theirs)[:MOST_NAMED])
    record_reads(reader, named, LISTED)
    return InHand(named, Patient.objects.filter(pk__in=theirs).count())


def colleagues_of(user: User) -> QuerySet[User]:
    """Those in a team with them, and those with their role at one of their desks."""
    alike = Q(pk__in=Membership.objects.filter(team__in=user.team_ids).values("user"))
    for facility in user.desk_ids:
        alike |= Q(pk__in=User.at_desk_of(facility, user.role))
    return User.objects.filter(alike, is_active=True).exclude(pk=user.pk)


def able_to_take_over(giver: User, colleagues: Collection[User]) -> list[User]:
    """Those who could take every one of the giver's patients, tasks and referrals."""
    parties = parties_worked_for(giver)
    tasks = Task.open().filter(owner=giver)
    unread = Episode.with_place().filter(pk__in=tasks.filter(kind=TaskKind.READ).values("episode"))
    # Who reads depends only on where the patient is, so one episode stands for all at that place.
    to_read = {(e.patient.facility_id, e.stay.facility_id, e.closed_at is None): e for e in unread}
    given = Episode.objects.filter(pk__in=tasks.filter(kind=TaskKind.TODO).values("episode"))
    return [
        one
        for one in colleagues
        if all(party.includes(one) for party in parties)
        and all(reads_for(one, episode) for episode in to_read.values())
        and not given.exclude(pk__in=Episode.visible_to(one)).exists()
    ]


def parties_worked_for(user: User) -> set[Party]:
    """Those of their teams and triage desks for which they have something in hand."""
    tasks = Task.open().filter(owner=user).exclude(kind=TaskKind.READ).order_by()
    stays = Stay.current().filter(lead=user).order_by()
    referrals = Referral.objects.filter(owner=user, state__in=UNDER_WAY).select_related(
        "team__facility"
    )
    parties = {
        Party(*row) for rows in (tasks, stays) for row in rows.values_list("facility", "team")
    }
    parties |= {
        Party(desk) for desk in stays.values_list("episode__standing__desk", flat=True) if desk
    }
    parties |= {one.receivers.party for one in referrals if one.receivers}
    return {party for party in parties if party.includes(user)}


def unattended() -> QuerySet[Episode]:
    """Episodes with a task, stay or referral that has no owner, or one who is off duty."""
    away = User.objects.exclude(off_duty_since=None)
    return _episodes_of(
        Task.open().filter(Q(owner=None) | Q(owner__in=away)),
        Stay.current().filter(Q(lead=None) | Q(lead__in=away)),
        Referral.objects.filter(Q(owner=None) | Q(owner__in=away), state__in=UNDER_WAY),
    )


def without_a_team(team_ids: Collection[UUID]) -> QuerySet[Episode]:
    """The patients for whom triage stands in, and those of any of these teams that is now empty."""
    empty = list(
        Team.objects.filter(pk__in=team_ids, memberships=None).values_list("pk", flat=True)
    )
    with_triage = Q(episode__standing__desk__isnull=False)
    return _episodes_of(
        Stay.current().filter(Q(team__in=empty) | (with_triage & Q(team__isnull=False))),
        MonitoringPlan.running().filter(Q(team__in=empty) | (with_triage & Q(team__in=team_ids))),
        Task.open().filter(kind=TaskKind.PHONE_FAMILY),
    )


def patients_of(team: Team) -> int:
    """How many patients are staying with the team, or are monitored by it at home."""
    return _episodes_of(
        Stay.current().filter(team=team), MonitoringPlan.running().filter(team=team)
    ).count()


def _episodes_of(first: QuerySet[Any], *others: QuerySet[Any]) -> QuerySet[Episode]:
    found = (
        first.order_by()
        .values("episode")
        .union(*(rows.order_by().values("episode") for rows in others))
    )
    return Episode.objects.filter(pk__in=found)
