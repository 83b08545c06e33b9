"""Beds, and the hold that only one referral can have on each."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext as _

from backend.accounts.models import Team, User
from backend.audit.trail import record
from backend.core import live
from backend.core.errors import Conflict, require
from backend.patients.changes import Change, changing
from backend.patients.models import Episode
from backend.referrals.events import BedChanged, BedHeld
from backend.referrals.models import Bed, BedKind, Referral
from backend.referrals.states import Side, State


def may_hold(actor: User, referral: Referral) -> bool:
    if hasattr(referral, "bed") or not referral.is_on_side(actor, Side.RECEIVER):
        return False
    is_coming = referral.state in (State.ACCEPTED, State.IN_TRANSIT)
    return is_coming or referral == Referral.stay_of(referral.episode)


def may_move(actor: User, episode: Episode) -> bool:
    return episode.closed_at is None and episode.responsible_team_id in actor.team_ids


def keeps(actor: User, bed: Bed) -> bool:
    return actor.is_admin or bed.team_id in actor.team_ids


def may_vacate(actor: User, bed: Bed) -> bool:
    is_occupied = bed.held_for is not None and bed.held_for.state == State.ARRIVED
    return is_occupied and bed.team_id in actor.team_ids


def hold(change: Change, referral: Referral, kind: str) -> None:
    """Claim by a conditional update, so that of two rivals for one bed exactly one wins."""
    free = Bed.free().filter(team=referral.team_id, kind=kind)
    for bed in free:
        if free.filter(pk=bed.pk).update(held_for=referral):
            change.happened(BedHeld(referral, bed.name))
            return
    raise Conflict(_("No bed of that type is free now. Choose another type, or wait for a bed."))


def release(referral: Referral) -> None:
    Bed.objects.filter(held_for=referral).update(held_for=None)


def bed_hold(actor: User, referral: Referral, *, bed_kind: str) -> Referral:
    with changing(referral, actor) as change:
        require(may_hold(actor, referral))
        hold(change, referral, bed_kind)
    return referral


def bed_move(actor: User, episode: Episode, *, bed: Bed) -> Bed:
    with changing(episode, actor) as change:
        stay = Referral.stay_of(episode)
        require(stay is not None and may_move(actor, episode))
        assert stay is not None
        release(stay)
        if not Bed.free().filter(pk=bed.pk, team=stay.team_id).update(held_for=stay):
            raise Conflict(_("That bed has just been taken. Choose another."))
        change.happened(BedChanged(stay, bed.name))
    bed.refresh_from_db()
    return bed


@transaction.atomic
def bed_add(actor: User, team: Team, **details: Any) -> Bed:
    require(actor.is_admin)
    bed = Bed(team=team, **details)
    _check_name(bed, bed.name)
    bed.save()
    return _changed(actor, "bed_add", bed)


@transaction.atomic
def bed_edit(actor: User, bed: Bed, *, version: int, **details: Any) -> Bed:
    require(keeps(actor, bed))
    _check_name(bed, details["name"])
    bed.edit(version, **details)
    return _changed(actor, "bed_edit", bed)


def bed_vacate(actor: User, bed: Bed) -> Bed:
    require(may_vacate(actor, bed))
    assert bed.held_for is not None
    with changing(occupant := bed.held_for, actor):
        bed.lock()
        require(may_vacate(actor, bed) and bed.held_for == occupant)
        bed.update(held_for=None)
        return _changed(actor, "bed_vacate", bed)


def _check_name(bed: Bed, name: str) -> None:
    if Bed.objects.filter(team=bed.team_id, name__iexact=name).exclude(pk=bed.pk).exists():
        raise ValidationError({"name": _("This team already has a bed of that name.")})


def _changed(actor: User, action: str, bed: Bed) -> Bed:
    record(actor, action, bed)
    live.announce([live.team_group(bed.team_id)], bed.pk)
    return bed


def free_beds(beds: QuerySet[Bed]) -> list[tuple[str, int, int]]:
    """For each type that there is: its name, how many are free, and how many there are."""
    free = Count("pk", filter=Q(in_service=True, held_for=None))
    rows = beds.values("kind").annotate(unheld=free, total=Count("pk")).order_by()
    counts = {row["kind"]: (row["unheld"], row["total"]) for row in rows}
    return [(str(kind.label), *counts[kind]) for kind in BedKind if kind in counts]
