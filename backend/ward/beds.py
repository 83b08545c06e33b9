"""Beds, and the hold that only one stay can have on each."""

from contextlib import AbstractContextManager
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext as _

from backend.accounts.models import Team, User
from backend.audit.trail import record
from backend.core import live
from backend.core.errors import Conflict, Overtaken, require
from backend.core.names import claiming_name
from backend.patients.changes import changing
from backend.patients.models import Episode, Stay
from backend.ward.events import BedChanged, BedFreed
from backend.ward.models import Bed, BedKind


def may_move(actor: User, episode: Episode) -> bool:
    return episode.closed_at is None and episode.stay.team_id in actor.team_ids


def keeps(actor: User, bed: Bed) -> bool:
    return actor.is_admin or bed.team_id in actor.team_ids


def may_vacate(actor: User, bed: Bed) -> bool:
    return bed.team_id in actor.team_ids and bed.is_occupied


def hold(stay: Stay, kind: str) -> Bed:
    """Hold a free bed of this kind for the stay. Raises `Conflict` if there is none.

    The update is conditional, so if two people want one bed, exactly one gets it.
    """
    free = Bed.free().filter(team=stay.team_id, kind=kind)
    for bed in free:
        if free.filter(pk=bed.pk).update(stay=stay):
            return bed
    raise Conflict(_("No bed of that type is free now. Choose another type, or wait for a bed."))


def release(stay: Stay) -> None:
    Bed.objects.filter(stay=stay).update(stay=None)


def bed_move(actor: User, episode: Episode, *, bed: Bed) -> Bed:
    """Move the patient to a free bed of their team. Only a member of that team may.

    Raises `Conflict` if the bed is not free, and then they keep the bed that they had.
    """
    with changing(episode, actor) as change:
        require(may_move(actor, episode))
        release(stay := episode.stay)
        if not Bed.free().filter(pk=bed.pk, team=stay.team_id).update(stay=stay):
            raise Conflict(_("That bed has just been taken. Choose another."))
        change.happened(BedChanged(stay, bed.name))
    bed.refresh_from_db()
    return bed


def bed_vacate(actor: User, bed: Bed, *, occupant: UUID | None = None) -> Bed:
    """Free an occupied bed, for a member of its team. The patient stays with the team.

    `occupant` is the stay that the user saw in it. Raises `Overtaken` if another is there now.
    """
    require(may_vacate(actor, bed))
    stay = bed.stay
    assert stay is not None
    with changing(stay, actor) as change:
        bed.lock()
        if bed.stay_id != stay.pk or occupant not in (None, stay.pk):
            raise Overtaken
        bed.update(stay=None)
        change.happened(BedFreed(stay, bed.name))
        live.announce([live.team_group(bed.team_id)], bed.pk)
    return bed


@transaction.atomic
def bed_add(actor: User, team: Team, *, name: str, kind: str, in_service: bool = True) -> Bed:
    """Add a bed to a team. Only an administrator may. A name that the team has is refused."""
    require(actor.is_admin)
    bed = Bed(team=team, name=name, kind=kind, in_service=in_service)
    with _claiming_name(bed, name):
        bed.save()
    return _changed(actor, "bed_add", bed)


@transaction.atomic
def bed_edit(actor: User, bed: Bed, *, version: int, name: str, kind: str, in_service: bool) -> Bed:
    """Change a bed, for its team or an administrator. It refuses another bed's name."""
    require(keeps(actor, bed))
    with _claiming_name(bed, name):
        bed.edit(version, name=name, kind=kind, in_service=in_service)
    return _changed(actor, "bed_edit", bed)


def free_beds(beds: QuerySet[Bed]) -> list[tuple[str, int, int]]:
    """For each type that there is: its name, how many are free, and how many there are."""
    free = Count("pk", filter=Q(in_service=True, stay=None))
    rows = beds.values("kind").annotate(unheld=free, total=Count("pk")).order_by()
    counts = {row["kind"]: (row["unheld"], row["total"]) for row in rows}
    return [(str(kind.label), *counts[kind]) for kind in BedKind if kind in counts]


def _claiming_name(bed: Bed, name: str) -> AbstractContextManager[None]:
    others = Bed.objects.filter(team=bed.team_id).exclude(pk=bed.pk)
    return claiming_name(name, others, _("This team already has a bed of that name."))


def _changed(actor: User, action: str, bed: Bed) -> Bed:
    record(actor, action, bed)
    live.announce([live.team_group(bed.team_id)], bed.pk)
    return bed
