"""What a row of a list says: who, how ill, and what is waiting."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from backend.desk.waits import (
    Wait,
    episode_waits,
    observation_waits,
    overdue_first,
    referral_waits,
    task_waits,
    tasks_of,
)
from backend.home.states import Advice
from backend.patients.models import Episode, Stay
from backend.patients.news2 import News2
from backend.patients.oxygen import oxygen_in_words
from backend.patients.severity import Urgency, is_urgent
from backend.patients.task_kinds import CRITICAL_KINDS, TaskKind
from backend.referrals.models import Referral
from backend.referrals.states import UNDECIDED, State
from backend.reports.diagnoses import CRITICAL, SUSPECTED, Diagnosis
from backend.reports.drafting import measured_headline
from backend.reports.models import Report
from backend.reports.selectors import gravity_of
from backend.scans.models import Scan, Status

CRITICAL_NAMED = 2  # How many critical results a row names


@dataclass(frozen=True)
class AtHome:
    spo2: int  # The last, or 0
    direction: str
    is_worse: bool
    signs: list[str]  # Of the last reading
    is_emergency: bool  # They have been told to call for help, and that stands.


@dataclass(frozen=True)
class Row:
    episode: Episode  # As `with_standing` loads it
    url: str
    waits: list[Wait]  # The most pressing first
    place: object = ""
    urgency_floor: str = ""  # A referral's or a request's own, which may be above the patient's
    bed: str = ""  # On the ward, where it comes first
    is_deserted: bool = False  # The patient's team has no staff left.
    observations_due: str = ""
    scan: Scan | None = None  # In the reading queue, the one scan that the row is about
    at_home: AtHome | None = None  # Shown in place of the last scores in hospital

    @property
    def urgency(self) -> str:
        if self.episode.closed_at:
            return ""
        return self.urgency_floor or self.episode.standing.severity.urgency

    @property
    def news2(self) -> News2 | None:
        """The last score in hospital says nothing of a patient who has left."""
        return None if self.episode.closed_at else self.episode.standing.severity.news2

    @property
    def tone(self) -> str:
        alerts = (TaskKind.HOME_ALERT, *CRITICAL_KINDS)
        has_alert = any(task.kind in alerts for task in tasks_of(self.episode))
        return Urgency.EMERGENCY if has_alert else self.urgency

    @property
    def owner_and_other_waits(self) -> str:
        """The owner of the first wait, and then what the other waits are for."""
        owner = [wait.who for wait in self.waits[:1] if wait.who]
        return " · ".join(map(str, [*owner, *(wait.what for wait in self.waits[1:])]))

    @property
    def flags(self) -> list[tuple[str, str]]:
        """Warnings that even a narrow row shows in full, each as a tone and its words."""
        standing = self.episode.standing
        flags = [("emergency", _("Critical finding"))] if standing.has_critical_finding else []
        if self.at_home and self.at_home.is_emergency:
            flags.append(("emergency", Advice.EMERGENCY.label))
        if critical := standing.critical_results:
            is_waiting = any(one.acknowledged_at is None for one in critical)
            said = ", ".join(f"{one.label} {one.shown}" for one in critical[:CRITICAL_NAMED])
            more = "…" if critical[CRITICAL_NAMED:] else ""
            flags.append(
                ("emergency" if is_waiting else "urgent", f"{_('Critical')}: {said}{more}")
            )
        if any(wait.is_of_late_observations for wait in self.waits[1:]):
            flags.append(("urgent", _("Observations overdue")))
        if self.is_deserted:
            flags.append(("warn", _("Nobody is left in that team")))
        reports = filter(None, (standing.report, standing.xray_report))
        signed = {one for report in reports for one in report.diagnoses}
        grave = (one for one in (*CRITICAL, *SUSPECTED) if one in signed)
        return flags + [("warn", str(Diagnosis(one).label)) for one in grave]

    @property
    def state(self) -> list[object]:
        if self.at_home:
            return [*self.at_home.signs, self.place]
        vitals = self.episode.standing.severity.vitals
        oxygen = "" if self.episode.closed_at else oxygen_in_words(vitals)
        return [
            words
            for words in (self.place, oxygen, self.observations_due, *self.scan_lines)
            if words
        ]

    @property
    def scan_lines(self) -> list[str]:
        """A line for each CT and X-ray. A newer draft shows beside the last signed report."""
        standing = self.episode.standing
        if self.scan:
            return [
                _scan_line(
                    self.scan, standing.xray_report if self.scan.is_xray else standing.report
                )
            ]
        label = _("Earlier chest CT") if standing.is_withdrawn else _("CT")
        words = [_("The latest CT was withdrawn.")] if standing.is_withdrawn else []
        if draft := standing.draft:
            words.append(_scan_line(draft, None, label))
        if report := standing.report:
            words.append(_scan_line(report.scan, report, label))
        xrays = [_scan_line(xray, None)] if (xray := standing.xray) and not xray.is_signed else []
        if report := standing.xray_report:
            xrays.append(_scan_line(report.scan, report))
        is_xray_graver = gravity_of(standing.xray_report) < gravity_of(standing.report)
        words = xrays + words if is_xray_graver else words + xrays
        for pending in standing.pendings:
            if pending.status in (Status.QUEUED, Status.RUNNING):
                words.append(f"{pending.get_modality_display()}: {Status.RUNNING.label}")
        return words

    @property
    def lasts_until(self) -> datetime | None:
        """When the next deadline passes. The cached row must then be drawn again."""
        standing = self.episode.standing
        moments = [standing.look_at, standing.observations_due_at]
        moments += [task.due_at for task in tasks_of(self.episode)]
        return min((at for at in moments if at and at > timezone.now()), default=None)


def episode_row(episode: Episode) -> Row:
    """A row of triage's worklist.

    A patient who is with a team is on it only if the team has nobody left, or they are coming back.
    """
    stay, place = episode.stay, [episode.get_outcome_display()]
    if team := None if episode.closed_at else stay.team:
        place = [team.name, _bed(stay)]
    return Row(
        episode,
        episode.get_absolute_url(),
        overdue_first(episode_waits(episode) + observation_waits(episode)),
        _joined(*place, _going_to(episode)),
        is_deserted=bool(team and episode.standing.desk_id),
    )


def ward_row(episode: Episode) -> Row:
    """A row of the ward list. It also says when the next observations are due."""
    waits, observations, due = episode_waits(episode), observation_waits(episode), ""
    if waits and observations and not observations[0].is_overdue:
        due_at = episode.standing.severity.observations_due_at
        due = f"{observations.pop().what}: {day_and_time(due_at)}"
    bed = _bed(episode.stay)
    place = _joined("" if bed else _("Awaiting a bed"), _going_to(episode))
    waits = overdue_first(waits + observations)
    return Row(episode, episode.get_absolute_url(), waits, place, bed=bed, observations_due=due)


def referral_row(referral: Referral) -> Row:
    episode, waits = referral.episode, task_waits(referral.episode)
    if referral.state not in UNDECIDED:
        waits += referral_waits(referral)
    place = _bed(referral.stay) or episode.stay.facility
    return Row(episode, referral.get_absolute_url(), overdue_first(waits), place, referral.urgency)


def scan_row(scan: Scan) -> Row:
    """It names a radiologist only once they have claimed it."""
    state = _("To read") if scan.status == Status.READY else scan.status.label
    what = _("Not yet released to the patient") if scan.is_signed else state
    task = next((task for task in tasks_of(scan.episode) if task.scan_id == scan.pk), None)
    wait, urgency, why = Wait(what, scan.created_at), "", ""
    if task:
        what = _("%(name)s is reading it") % {"name": scan.reader} if scan.reader else what
        wait = Wait(what, task.due_at, task.is_overdue)
    if task and is_urgent(task.urgency):
        urgency, why = task.urgency, scan.get_large_finding_display()
    place = _joined(why, scan.episode.facility.name)
    return Row(scan.episode, scan.get_absolute_url(), [wait], place, urgency, scan=scan)


def _scan_line(scan: Scan, report: Report | None, label: str = "") -> str:
    """The word "draft" comes early, since a narrow row may cut the line short."""
    label = label or scan.get_modality_display()
    if scan.status == Status.READY and not (scan.is_signed or scan.is_xray):
        label = _("%(what)s, draft") % {"what": label}
    return f"{label}: {_scan_summary(scan, report)} ({scan.when})"


def _scan_summary(scan: Scan, report: Report | None) -> str:
    if scan.status != Status.READY:
        return str(scan.status.label)
    if not scan.is_signed:
        return _("Not read yet") if scan.is_xray else measured_headline(scan.gist)
    is_its_own = report and report.scan_id == scan.pk
    return (
        _("%(what)s, signed") % {"what": report.headline} if report and is_its_own else _("Signed")
    )


def _bed(stay: Stay | None) -> str:
    bed = getattr(stay, "bed", None)
    return _("Bed %(bed)s") % {"bed": bed.name} if bed else ""


def _going_to(episode: Episode) -> str:
    """A bed that is held elsewhere is never shown as the one that the patient is in."""
    referral = episode.standing.referral
    if referral is None or referral.state not in (State.ACCEPTED, State.IN_TRANSIT):
        return ""
    return _("Going to %(team)s") % {"team": referral.team}


def day_and_time(moment: datetime) -> str:
    return date_format(timezone.localtime(moment), "SHORT_DATETIME_FORMAT")


def _joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))
