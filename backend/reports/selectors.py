"""Which CT stands, and what is signed. Every page, sheet, export and alert asks here."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce

from backend.accounts.models import User
from backend.patients.models import Episode, Patient
from backend.reports.models import Report
from backend.scans.models import IS_THEIRS, JobState, Scan, Status, with_results

# Two patients' scans are mixed up on one day, and the right one may be the earlier of the two.
MIX_UP_WITHIN = timedelta(days=1)


@dataclass(frozen=True)
class StandingCt:
    scan: Scan | None  # The latest taken that has a result
    report: Report | None  # The last signed. If it is not of `scan`, that is a newer draft.
    pending: Scan | None  # Sent since, and without a result
    is_withdrawn: bool  # The one that stood is gone, so `scan` and `report` are only "earlier".

    @property
    def draft(self) -> Scan | None:
        return self.scan if self.scan and not self.scan.is_signed else None

    @property
    def drafted_stage(self) -> str:
        return self.draft.drafted_stage if self.draft else ""


def standing_ct(episode: Episode) -> StandingCt:
    scans = _scans_of(episode)
    ready = [scan for scan in scans if scan.status == Status.READY]
    scan, signed = latest_taken(ready), latest_taken(one for one in ready if one.is_signed)
    waiting = (
        one
        for one in scans
        if not (one.retracted_at or one in ready or (scan and one.created_at < scan.created_at))
    )
    lost = (one for one in scans if one not in ready and _once_stood(one))
    is_withdrawn = any(_outdates(one, scan) for one in lost)
    report = current_report(signed) if signed else None
    return StandingCt(scan, report, next(waiting, None), is_withdrawn)


def released_ct(episode: Episode) -> tuple[Report | None, bool]:
    """For the patient: which released report stands, and whether a later one was withdrawn."""
    shown = [s for s in _scans_of(episode) if any(one.released_at for one in s.reports.all())]
    still = [s for s in shown if (report := current_report(s)) and report.released_at and s.result]
    scan = latest_taken(still)
    report = current_report(scan) if scan else None
    return report, any(_outdates(one, scan) for one in shown if one not in still)


def latest_taken(scans: Iterable[Scan]) -> Scan | None:
    """As they came, each displaces the last unless it is older, or alone in having no date."""
    standing = None
    for scan in sorted(scans, key=lambda one: one.created_at):
        is_in_doubt = standing and standing.acquired_at and not scan.acquired_at
        if standing is None or (scan.taken_at >= standing.taken_at and not is_in_doubt):
            standing = scan
    return standing


def current_report(scan: Scan) -> Report | None:
    """The latest version, unless the scan was retracted. It uses prefetched reports."""
    if scan.retracted_at:
        return None
    return max(scan.reports.all(), key=lambda report: report.version, default=None)


def critical_findings(patient: Patient) -> QuerySet[Report]:
    """Those that nobody has acknowledged, whatever has since been uploaded, amended or ended."""
    alarms = Report.objects.filter(alarm_of=F("pk"), acknowledged_at=None, scan__retracted_at=None)
    joined = alarms.select_related("scan__episode__patient", "scan__episode__responsible_team")
    return joined.filter(scan__episode__patient=patient).order_by("created_at")


def scans_to_list(user: User, episode: Episode) -> QuerySet[Scan]:
    """The latest taken first, with all that the `scan-list` component shows of each."""
    scans = Scan.visible_to(user).filter(episode=episode).select_related("comparison")
    scans = scans.order_by(Coalesce("acquired_at", "created_at").desc(), "-created_at")
    return scans.prefetch_related("reports__signed_by", "reports__acknowledged_by")


def _scans_of(episode: Episode) -> list[Scan]:
    scans = with_results(episode.scans.all())
    return list(scans.prefetch_related("reports__signed_by"))


def _once_stood(scan: Scan) -> bool:
    had_result = scan.analysis.state == JobState.DONE and scan.identity_check in IS_THEIRS
    was_retracted = scan.status == Status.RETRACTED and scan.replaced_by_id is None
    return scan.is_signed or (had_result and was_retracted)


def _outdates(lost: Scan, scan: Scan | None) -> bool:
    """Whether the `lost` one would stand in the place of `scan`."""
    if scan is None:
        return True
    is_its_stand_in = (
        scan.created_at > lost.created_at and lost.taken_at - scan.taken_at < MIX_UP_WITHIN
    )
    return latest_taken([lost, scan]) == lost and not is_its_stand_in
