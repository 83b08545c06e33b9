"""Read a `Roster` from the database."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from backend.accounts.models import Membership, Team, User
from backend.accounts.roles import DESK_ROLES, STAFF_ROLES
from backend.accounts.roster import Colleague, Party, Post, Roster
from backend.core.prepared import Prepared


def load_roster(
    facility_ids: Collection[UUID], team_ids: Collection[UUID] = (), user_ids: Collection[UUID] = ()
) -> Roster:
    """A roster of these facilities' desks and reading groups, these teams and these users.

    It includes whoever took over from one of the users. It takes two queries, whatever its size.
    """
    reads_for = defaultdict(set)
    for group, facility in reading_groups_of(facility_ids):
        reads_for[group].add(facility)

    rows = staff_of(facility_ids, {*team_ids, *reads_for}, user_ids)
    people = {}
    desks: dict[UUID, set[UUID]] = defaultdict(set)
    posts: dict[UUID, dict[UUID, Post]] = defaultdict(dict)
    for pk, name, role, off_duty_since, relieved_by, facility, also_at, team, *post in rows:
        if role in DESK_ROLES:
            desks[pk].update(filter(None, (facility, also_at)))
        if team:
            posts[pk][team] = Post(*post)
        people[pk] = Colleague(
            pk, name, role, frozenset(desks[pk]), posts[pk], off_duty_since, relieved_by
        )
    return Roster(people, {group: frozenset(places) for group, places in reads_for.items()})


@Prepared
def reading_groups_of(facility_ids: list[UUID]) -> QuerySet[Any, Any]:
    covering = Team.reads_for.through.objects.filter(facility__in=facility_ids)
    return covering.values_list("team", "facility")


@Prepared
def staff_of(
    facility_ids: list[UUID], team_ids: list[UUID], user_ids: list[UUID]
) -> QuerySet[Any, Any]:
    """A row for each of a person's teams and further facilities."""
    members = Membership.objects.filter(team__in=team_ids).values("user")
    visitors = User.also_at.through.objects.filter(facility__in=facility_ids).values("user")
    reliefs = User.objects.filter(pk__in=user_ids).values("relieved_by")
    at_desk = Q(role__in=DESK_ROLES) & (Q(facility__in=facility_ids) | Q(pk__in=visitors))
    staff = User.objects.filter(
        at_desk | Q(pk__in=members) | Q(pk__in=user_ids) | Q(pk__in=reliefs),
        role__in=STAFF_ROLES,
        is_active=True,
    )
    return staff.order_by().values_list(
        *("pk", "name", "role", "off_duty_since", "relieved_by", "facility", "also_at"),
        *(f"memberships__{name}" for name in ("team", "on_call", "is_lead", "created_at")),
    )


def users_of(people: list[Colleague]) -> list[User]:
    """The `User` of each colleague, in the same order."""
    users = User.objects.in_bulk([person.id for person in people])
    return [users[person.id] for person in people]


def call_order(team: Team) -> list[User]:
    """Those of the team who are at work, in the order in which they are called on."""
    return users_of(load_roster((), [team.pk]).at_work(Party(team.facility_id, team.pk)))
