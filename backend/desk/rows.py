"""What a row of a list says: who, how ill, and what is waiting."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from backend.patients.models import Episode, TaskKind
from backend.patients.oxygen import oxygen_in_words
from backend.patients.severity import Urgency
from backend.referrals.models import Referral
from backend.referrals.states import OPEN, UNDECIDED, State
from backend.reports.stages import SignedStage
from backend.scans.models import Scan, Status


@dataclass(frozen=True)
class Wait:
    what: object
    at: datetime  # Since when or, if it is still to come, when
    is_overdue: bool = False
    who: object = ""


@dataclass(frozen=True)
class Row:
    episode: Episode  # As `with_standing` loads it
    url: str
    waits: list[Wait]  # The most pressing first
    place: object = ""
    urgency_floor: str = ""  # A referral's own, which its sender may have raised

    @property
    def urgency(self) -> str:
        if self.episode.closed_at:
            return ""
        return self.urgency_floor or self.episode.standing.severity.urgency

    @property
    def tone(self) -> str:
        has_alert = any(task.kind == TaskKind.HOME_ALERT for task in _tasks(self.episode))
        return Urgency.EMERGENCY if has_alert else self.urgency

    @property
    def others(self) -> str:
        """Who owns what waits first, and what else waits."""
        owner = [wait.who for wait in self.waits[:1] if wait.who]
        return " · ".join(map(str, [*owner, *(wait.what for wait in self.waits[1:])]))

    @property
    def oxygen(self) -> str:
        return oxygen_in_words(self.episode.standing.severity.vitals)

    @property
    def ct(self) -> list[str]:
        """A newer draft shows beside the last signed report, each with its scan's time."""
        standing, stages = self.episode.standing, []
        if (draft := standing.draft) and (stage := standing.drafted_stage):
            stages.append((_("%(stage)s, draft") % {"stage": SignedStage(stage).label}, draft))
        elif draft:
            stages.append((_("No stage: needs a radiologist"), draft))
        if report := standing.report:
            signed = _("%(stage)s, signed") % {"stage": SignedStage(report.stage).label}
            stages.append((signed, report.scan))
        label = _("Earlier chest CT") if standing.is_withdrawn else _("CT")
        words = [_("The latest CT was withdrawn.")] if standing.is_withdrawn else []
        words += [f"{label}: {stage} ({scan.when})" for stage, scan in stages]
        if standing.pending and standing.pending.status in (Status.QUEUED, Status.RUNNING):
            words.append(f"{_('CT')}: {Status.RUNNING.label}")
        return words

    @property
    def lasts_until(self) -> datetime | None:
        """When time alone will make it say something else, even if no worker is running."""
        moments = [self.episode.standing.look_at, *(task.due_at for task in _tasks(self.episode))]
        return min((at for at in moments if at and at > timezone.now()), default=None)


def episode_row(episode: Any) -> Row:
    standing = episode.standing
    waits = _task_waits(episode) + _referral_waits(standing.referral)
    if (scan := standing.pending) and scan.status not in (Status.QUEUED, Status.RUNNING):
        waits.append(Wait(scan.status.label, scan.created_at))
    waits += _observation_waits(episode)
    bed = getattr(episode, "bed_name", None)
    place = episode.get_outcome_display() or (bed and _("Bed %(bed)s") % {"bed": bed})
    return Row(episode, episode.get_absolute_url(), _overdue_first(waits), place or "")


def referral_row(referral: Referral) -> Row:
    episode, waits = referral.episode, _task_waits(referral.episode)
    if referral.state not in UNDECIDED:
        waits += _referral_waits(referral)
    bed = getattr(referral, "bed", None)
    place = _("Bed %(bed)s") % {"bed": bed.name} if bed else episode.patient.facility
    return Row(episode, referral.get_absolute_url(), _overdue_first(waits), place, referral.urgency)


def scan_row(scan: Scan) -> Row:
    state = _("To read") if scan.status == Status.READY else scan.status.label
    what = _("Not yet released to the patient") if scan.is_signed else state
    is_named = scan.pk == scan.episode.standing.scan_id and scan.status == Status.READY
    place = "" if is_named else f"{_('Scan made')}: {scan.when}"
    return Row(scan.episode, scan.get_absolute_url(), [Wait(what, scan.created_at)], place)


def _tasks(episode: Any) -> list[Any]:
    return list(episode.open_tasks)


def _task_waits(episode: Episode) -> list[Wait]:
    first_of_kind = {task.kind: task for task in reversed(_tasks(episode))}
    ordered = sorted(first_of_kind.values(), key=lambda task: task.due_at)
    return [Wait(t.get_kind_display(), t.created_at, t.is_overdue, t.owner or "") for t in ordered]


def _referral_waits(referral: Referral | None) -> list[Wait]:
    """One that is undecided has a task, which speaks for it until it is overdue."""
    if referral is None or referral.state not in (*OPEN, State.DECLINED):
        return []
    since = referral.sent_at or referral.created_at
    if referral.state in UNDECIDED:
        return [Wait(_("Overdue: phone"), since, is_overdue=True)] if referral.overdue else []
    return [Wait(f"{_('Referral')}: {referral.get_state_display()}", since)]


def _observation_waits(episode: Episode) -> list[Wait]:
    severity = episode.standing.severity
    if not episode.standing.is_watched or any(
        t.kind == TaskKind.OBSERVATIONS for t in _tasks(episode)
    ):
        return []
    if severity.vitals.newest_at is None:
        return [Wait(_("First observations"), episode.created_at)]
    due_at = severity.observations_due_at
    return [Wait(_("Next observations"), due_at, is_overdue=due_at <= timezone.now())]


def _overdue_first(waits: list[Wait]) -> list[Wait]:
    return sorted(waits, key=lambda wait: not wait.is_overdue)
