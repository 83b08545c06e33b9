"""Merge a duplicate chart into another, and undo that."""

from typing import Any

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.audit.trail import record
from backend.core.errors import Conflict, Overtaken, require
from backend.core.text import united
from backend.pathway import folding, notices
from backend.patients.access import triages
from backend.patients.allergies import united_allergies
from backend.patients.changes import changing, holding
from backend.patients.events import ChartsMerged, ChartsParted
from backend.patients.happenings import Happening
from backend.patients.identity import chart_numbered, keeps_chart
from backend.patients.models import Episode, Merge, Patient

NEXT_OF_KIN = ("next_of_kin", "next_of_kin_phone")


def may_undo(actor: User, merge: Merge) -> bool:
    return triages(actor, merge.kept) and merge.undone_at is None


def rival_episodes(kept: Patient, duplicate: Patient) -> list[Episode]:
    """If both charts have open episodes, all of those: the one that has got furthest first."""
    ours, theirs = (list(chart.episodes.filter(closed_at=None)) for chart in (kept, duplicate))
    return sorted(ours + theirs, key=folding.progress, reverse=True) if ours and theirs else []


def patient_merge(
    actor: User,
    duplicate: Patient,
    *,
    record_number: str,
    reason: str,
    open_episode: Episode | None,
) -> Merge:
    """Move every episode of `duplicate` to the chart with this number, and leave one open."""
    kept = chart_numbered(duplicate, record_number)
    with holding(duplicate, kept):
        require(keeps_chart(actor, duplicate))
        rivals = rival_episodes(kept, duplicate)
        if kept.merged_into_id or (rivals and open_episode not in (None, *rivals)):
            raise Overtaken
        merge = Merge.objects.create(duplicate=duplicate, kept=kept, merged_by=actor, reason=reason)
        merge.moved.set(duplicate.episodes.all())
        if rivals:
            merge.update(folded=folding.fold(actor, rivals, into=open_episode or rivals[0]))
        joined = {
            "allergies": united_allergies(kept.allergies, duplicate.allergies),
            "history": united(kept.history, duplicate.history),
        }
        if not (kept.next_of_kin or kept.next_of_kin_phone):
            joined |= {name: getattr(duplicate, name) for name in NEXT_OF_KIN}
        merge.update(rewritten=folding.rewrite(kept, joined))
        duplicate.episodes.update(patient=kept)
        duplicate.update(merged_into=kept)
        _announce(actor, merge, "patient_merge", ChartsMerged)
    return merge


def merge_undo(actor: User, merge: Merge) -> Merge:
    """Each chart gets back what it had. What was added since stays with the episode it went to."""
    with holding(merge, merge.duplicate):
        require(may_undo(actor, merge))
        kept, duplicate = merge.kept, merge.duplicate
        if kept.merged_into_id or kept.merges.filter(undone_at=None).first() != merge:
            raise Conflict(_("There has been another merge since. Undo that one first."))
        if merge.folded or merge.moved.filter(closed_at=None).exists():
            duplicate.update(**_with_later_lines(merge))
        folding.restore(kept, merge.rewritten)
        merge.moved.update(patient=duplicate)
        duplicate.update(merged_into=None)
        folding.unfold(merge)
        merge.update(undone_at=timezone.now(), rewritten={}, folded=[])
        _announce(actor, merge, "merge_undo", ChartsParted)
    return merge


def _with_later_lines(merge: Merge) -> dict[str, Any]:
    """What was written meanwhile may have been of either patient, so neither loses it."""
    later = {
        name: united(getattr(merge.kept, name), without=[merged])
        for name, (_before, merged) in merge.rewritten.items()
    }
    return {
        "allergies": united_allergies(merge.duplicate.allergies, later["allergies"]),
        "history": united(merge.duplicate.history, later["history"]),
    }


def _announce(actor: User, merge: Merge, action: str, event: type[Happening]) -> None:
    charts = (merge.duplicate, merge.kept)
    for chart in charts:
        record(actor, action, chart)
    episodes = Episode.objects.filter(patient__in=charts)
    episodes.update(version=F("version") + 1)  # A form that is open shows the old allergies.
    for episode in episodes:  # Before any is settled, which judges links by whom they are about
        notices.relabel(episode)
    for episode in episodes.order_by(F("closed_at").desc(nulls_last=True)):
        with changing(episode, actor) as change:
            change.happened(event(episode))
