"""Settle patients: load what is stored, decide what should be, and write the difference."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from backend.inbox.wording import Notice
from backend.pathway import notices, reactions
from backend.pathway.applying import Decision, apply
from backend.pathway.delivering import deliver_news
from backend.pathway.loading import load
from backend.pathway.rules.decide import decide
from backend.pathway.rules.snapshot import Cause
from backend.patients.changes import Change, lock_patients
from backend.patients.events import ChartsMerged, ChartsParted
from backend.patients.models import Episode
from backend.referrals.models import Referral
from backend.referrals.sheet import follow_chart
from backend.referrals.states import State


def settle(change: Change) -> None:
    """Bring the changed patients' tasks, owners and notices up to date.

    It runs as every change ends, in that change's own transaction.
    """
    reactions.draw_consequences(change)
    episodes = {change.episode, *(event.episode for event in change.events.values())}
    subjects = {one.code: one.subject.pk for one in change.events}
    cause = Cause(change.actor.pk if change.actor else None, subjects)
    now = timezone.now()
    decisions = _decided({episode.patient_id for episode in episodes}, now, cause)
    apply(decisions, now, touched={episode.pk for episode in episodes})
    keep_drafts(decisions)
    reactions.log_updates(change, [decision.stored for decision in decisions])
    reactions.spread_news(change)
    deliver_news([decision.wanted for decision in decisions], change.parted_with)
    for decision in decisions:
        if change.has(ChartsMerged, ChartsParted) or has_ended_access(decision):
            _tell_who_lost_sight(decision, change)


@transaction.atomic
def settle_patients(patient_ids: Collection[UUID], *, sums_up: bool = False) -> None:
    """A few at once, after time has passed or the staff has changed. See `deliver_news`."""
    lock_patients(patient_ids)
    now = timezone.now()
    decisions = _decided(patient_ids, now, Cause())
    apply(decisions, now)
    keep_drafts(decisions)
    deliver_news([decision.wanted for decision in decisions], sums_up=sums_up)
    for decision in filter(has_ended_access, decisions):
        _tell_who_lost_sight(decision, None)


def _decided(patient_ids: Collection[UUID], now: datetime, cause: Cause) -> list[Decision]:
    return [Decision(one, decide(replace(one, cause=cause), now)) for one in load(patient_ids, now)]


def keep_drafts(decisions: list[Decision]) -> None:
    """Bring draft referrals up to date with the chart.

    The rules cannot, since a draft is written in its sender's language.
    """
    referrals = (one for decision in decisions for one in decision.stored.referrals)
    if drafts := [one.id for one in referrals if one.state == State.DRAFT]:
        joined = Referral.objects.select_related(
            "episode__patient__facility", "episode__stay", "sender"
        )
        for draft in joined.filter(pk__in=drafts):
            follow_chart(draft.episode, draft)


def has_ended_access(decision: Decision) -> bool:
    return any(grant.has_lapsed for grant in decision.wanted.snapshot.grants)


def _tell_who_lost_sight(decision: Decision, change: Change | None) -> None:
    episode = Episode.with_place().get(pk=decision.stored.current_episode.id)
    change = change.of(episode) if change else Change(episode, None)
    change.parted_with |= {
        line.recipient_id for line in decision.wanted.news.lines if not line.page
    }
    for user in notices.withdraw_links_to(episode.patient):
        notices.send_parting(change, user, Notice.ACCESS_ENDED)
