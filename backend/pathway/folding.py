"""Fold one open episode into another, with all its records, and take it out again."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.accounts.services import deactivate
from backend.core.errors import Conflict
from backend.core.models import Record
from backend.core.text import united
from backend.inbox.models import Notification
from backend.patients.allergies import united_allergies
from backend.patients.changes import changing
from backend.patients.models import Ceiling, Episode, EpisodeRecord, Isolation, Merge, Outcome
from backend.patients.severity import most_urgent
from backend.referrals.moves import cancel_open
from backend.referrals.states import OPEN, State
from backend.scans.models import Upload

Rewritten = dict[str, list[Any]]  # By field, its value before and after


def progress(episode: Episode) -> int:
    """Higher for an episode whose referral has got further."""
    if episode.responsible_team_id:
        return len(OPEN) + 1
    referral = episode.referrals.filter(state__in=OPEN).first()
    return OPEN.index(referral.state) + 1 if referral else 0


def fold(actor: User, rivals: list[Episode], into: Episode) -> list[dict[str, Any]]:
    """Only the referral that has got furthest goes on. Returns what `unfold` needs."""
    if sum(one.responsible_team_id is not None for one in rivals) > 1:
        raise Conflict(_("Teams are caring for both. One of them must end its episode first."))
    for episode in rivals[1:]:
        with changing(episode, actor) as change:
            cancel_open(change, _("The patient was registered twice, and is in other hands."))
    into.refresh_from_db()
    furthest = rivals[0]
    into.update(responsible_team=furthest.responsible_team)
    if furthest.responsible_team:
        into.update(named_clinician=furthest.named_clinician)
    return [_fold(episode, into) for episode in rivals if episode != into]


def unfold(merge: Merge) -> None:
    for folded in reversed(merge.folded):
        episode, host = (Episode.objects.get(pk=folded[key]) for key in ("episode", "into"))
        restore(host, folded["rewritten"])
        for label, pks in folded["rows"].items():
            apps.get_model(label).objects.filter(pk__in=pks).update(episode=episode)
        host.followers.remove(*folded["followers"])
        episode.followers.add(*folded["followers"])
        for holder in host.followers.filter(created_at__gt=merge.created_at, is_active=True):
            deactivate(holder)  # Nobody can say which patient such a slip was given to.
        _bring_offspring(episode, host)
        episode.update(closed_at=None, outcome="", merged_into=None)
        for one in (episode, host):
            if one.closed_at is None:
                one.update(responsible_team_id=_team_with(one))


def rewrite(record: Record, values: dict[str, Any]) -> Rewritten:
    rewritten = {name: [getattr(record, name), value] for name, value in values.items()}
    record.update(**values)
    return rewritten


def restore(record: Record, rewritten: Rewritten) -> None:
    """Take back what `rewrite` did, and keep whatever has been changed since."""
    for name, values in rewritten.items():
        field: Any = record._meta.get_field(name)
        (before, merged), now = map(field.to_python, values), getattr(record, name)
        if now == merged:
            record.update(**{name: before})
        elif isinstance(field, models.TextField):
            added, removed = united(now, without=[merged]), united(merged, without=[now])
            text = united(before, added, without=[removed])
            record.update(**{name: united_allergies(text) if name == "allergies" else text})


def _fold(episode: Episode, into: Episode) -> dict[str, Any]:
    rows = {}
    for model in _episode_records():
        rows[model._meta.label] = _pks(model, episode)
        model._default_manager.filter(episode=episode).update(episode=into)
    followers = list(episode.followers.values_list("pk", flat=True))
    episode.followers.clear()
    into.followers.add(*followers)
    rewritten = rewrite(into, _joined(into, episode))
    episode.update(
        closed_at=timezone.now(), outcome=Outcome.MERGED, merged_into=into, responsible_team=None
    )
    return {
        "episode": episode.pk,
        "into": into.pk,
        "rows": rows,
        "followers": followers,
        "rewritten": rewritten,
    }


def _joined(ours: Episode, theirs: Episode) -> dict[str, Any]:
    """Where they differ, whichever calls for more care."""
    both = (ours, theirs)
    chosen = [one.chosen_urgency for one in both if one.chosen_urgency]
    return {
        "onset_date": min((one.onset_date for one in both if one.onset_date), default=None),
        "condition": united(ours.condition, theirs.condition),
        "diagnosis": united(ours.diagnosis, theirs.diagnosis),
        "treatments": united(ours.treatments, theirs.treatments),
        "pneumonia": max(
            (one.pneumonia for one in both if one.pneumonia is not None), default=None
        ),
        "distress": ours.distress or theirs.distress,
        "critical": ours.critical or theirs.critical,
        "pregnant": ours.pregnant or theirs.pregnant,
        "chosen_urgency": most_urgent(*chosen) if chosen else "",
        "isolation": max(ours.isolation, theirs.isolation, key=["", *Isolation.values].index),
        "ceiling": min(ours.ceiling, theirs.ceiling, key=[*Ceiling.values, ""].index),
    }


def _bring_offspring(episode: Episode, host: Episode) -> None:
    """What has since come of the episode's own referrals, scans and slips goes back with them."""
    host.grants.filter(source_id__in=episode.referrals.values("pk")).update(episode=episode)
    host.scans.filter(family__in=episode.scans.values("family")).update(episode=episode)
    Upload.objects.filter(episode=host, scans__episode=episode).update(episode=episode)
    host.homereadings.filter(sent_by__in=episode.followers.all()).update(episode=episode)
    host.messages.filter(author__in=episode.followers.all()).update(episode=episode)
    host.recalls.filter(report__scan__episode=episode).update(episode=episode)
    reports = episode.scans.exclude(reports=None).values_list("reports", flat=True)
    own = [*reports, *(pk for model in _episode_records() for pk in _pks(model, episode))]
    for about in (host.tasks, host.events):
        about.filter(subject_id__in=own).update(episode=episode)
    notices = Notification.objects.filter(episode_id=host.pk, subject_id__in=own)
    notices.update(episode_id=episode.pk)


def _team_with(episode: Episode) -> Any:
    """The team at which the patient has arrived, unless their stay there has been ended."""
    lasting = episode.grants.filter(expires_at=None).values("source_id")
    stay = episode.referrals.filter(state=State.ARRIVED, pk__in=lasting).first()
    return stay and stay.team_id


def _episode_records() -> Iterator[type[EpisodeRecord]]:
    return (model for model in apps.get_models() if issubclass(model, EpisodeRecord))


def _pks(model: type[EpisodeRecord], episode: Episode) -> list[Any]:
    return list(model._default_manager.filter(episode=episode).values_list("pk", flat=True))
