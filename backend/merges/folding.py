"""Fold one open episode into another, with all its records, and take it out again."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.core.errors import Conflict
from backend.core.text import united
from backend.merges import rules
from backend.merges.rewriting import restore, rewrite, rewrite_other
from backend.patients.changes import Change
from backend.patients.entries import reconsider_sets
from backend.patients.episode_states import Outcome
from backend.patients.episodes import begin_stay
from backend.patients.models import Episode, Merge, Stay
from backend.patients.models.episode import InEpisode
from backend.patients.results import reconsider_results
from backend.patients.severity import RANKS
from backend.referrals.moves import cancel_open
from backend.referrals.states import OPEN
from backend.scans.models import CtRequest


def progress(episode: Episode) -> int:
    """Higher for an episode whose referral has got further."""
    if episode.stay.team_id:
        return len(OPEN) + 1
    referral = episode.referrals.filter(state__in=OPEN).first()
    return OPEN.index(referral.state) + 1 if referral else 0


def fold(change: Change, merge: Merge, rivals: list[Episode], into: Episode) -> None:
    """Move the records of the other open episodes to `into`, and close those episodes.

    `rivals` are all the open episodes, the one whose referral has got furthest first. Only that
    referral goes on. If a team has that episode, the patient stays with that team. Raises
    `Conflict` if teams are caring for more than one.
    """
    if sum(one.stay.team_id is not None for one in rivals) > 1:
        raise Conflict(_("Teams are caring for both. One of them must end its episode first."))
    for episode in rivals[1:]:
        cancel_open(
            change.of(episode), _("The patient was registered twice, and is in other hands.")
        )
    stay = rivals[0].stay if rivals[0].stay.team_id else into.stay
    Stay.current().filter(episode__in=rivals).exclude(pk=stay.pk).update(ended_at=merge.created_at)
    merge.update(folded=[_fold(episode, into) for episode in rivals if episode != into])
    into.update(stay=stay)
    _join_requests(merge, into)


def unfold(merge: Merge) -> list[Episode]:
    """Give each folded episode its records back. Returns them, still closed."""
    unfolded = []
    for folded in reversed(merge.folded):
        episode, host = (Episode.objects.get(pk=folded[key]) for key in ("episode", "into"))
        restore(host, folded["rewritten"])
        for label, pks in folded["rows"].items():
            apps.get_model(label).objects.filter(pk__in=pks).update(episode=episode)
        for parted in (episode, host):
            reconsider_sets(parted)
            reconsider_results(parted)
        unfolded.append(episode)
    return unfolded


def put_in_place(episode: Episode, merge: Merge) -> None:
    """After an undo, give the episode its stay again. If it is open and none of its stays goes on,
    the patient returns to triage.
    """
    begun = episode.stays.exclude(began_at=None).order_by("-began_at")
    last = begun.filter(ended_at=None).first() or begun[0]
    if episode.closed_at is None and last.ended_at == merge.created_at:
        last.update(ended_at=None)
    if episode.closed_at or last.is_current:
        episode.update(stay=last)
    else:
        begin_stay(episode, Stay(episode=episode, facility=episode.patient.facility), lead=None)


def episode_records() -> Iterator[type[InEpisode]]:
    return (model for model in apps.get_models() if issubclass(model, InEpisode))


def pks_in(episode: Episode, model: type[InEpisode]) -> list[Any]:
    return list(model._default_manager.filter(episode=episode).values_list("pk", flat=True))


def _fold(episode: Episode, into: Episode) -> dict[str, Any]:
    rows = {}
    for model in episode_records():
        rows[model._meta.label] = pks_in(episode, model)
        model._default_manager.filter(episode=episode).update(episode=into)
    rewritten = rewrite(into, rules.joined(rules.EPISODE, into, episode))
    episode.update(closed_at=timezone.now(), outcome=Outcome.MERGED, merged_into=into)
    return {"episode": episode.pk, "into": into.pk, "rows": rows, "rewritten": rewritten}


def _join_requests(merge: Merge, episode: Episode) -> None:
    """One CT answers both. The more pressing request goes on, with both questions."""
    waiting = CtRequest.waiting().filter(episode=episode)
    requests = sorted(waiting, key=lambda one: (-RANKS[one.priority], one.created_at))
    for other in requests[1:]:
        rewrite_other(merge, requests[0], question=united(requests[0].question, other.question))
        reason = _("The same patient's other request goes on.")
        rewrite_other(merge, other, cancelled_at=timezone.now(), cancellation_reason=reason)
