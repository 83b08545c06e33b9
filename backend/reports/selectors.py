"""Which scans stand, and what is signed. Every page, sheet, export and alert asks here."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from django.db.models import Prefetch, Q, QuerySet

from backend.accounts.models import User
from backend.patients.models import Episode, Patient
from backend.reports.diagnoses import SUSPECTED, gravity_rank
from backend.reports.models import Recall, Report
from backend.reports.standing import outdates, that_stands
from backend.scans.modality import Modality
from backend.scans.models import Scan, with_results
from backend.scans.time_order import in_time_order
from backend.scans.validity import counts, is_superseded


@dataclass(frozen=True)
class StandingScans:
    modality: Modality
    scan: Scan | None  # The latest taken that counts
    report: Report | None  # The latest signed. It is of an older scan while `scan` is unsigned.
    pending: Scan | None  # Sent since, and without a result
    is_withdrawn: bool  # The one that stood is gone, so `scan` and `report` are only "earlier".

    @property
    def draft(self) -> Scan | None:
        return self.scan if self.scan and not self.scan.is_signed else None

    @property
    def is_signed_as_pneumonia(self) -> bool:
        return bool(self.report and self.report.is_pneumonia)


@dataclass(frozen=True)
class Released:
    current: list[Report]  # The gravest first, and then the latest
    earlier: list[Report]  # Shown as "earlier", because a later one was withdrawn
    is_any_withdrawn: bool


def scans_with_reports(episode: Episode) -> QuerySet[Scan]:
    """All of an episode's scans, in any state, with their results and reports: two queries."""
    reports = Prefetch("reports", Report.objects.select_related("signed_by"))
    return with_results(episode.scans.all()).prefetch_related(reports)


def standing_scans(episode: Episode, modality: Modality) -> StandingScans:
    stands = that_stands(scans_with_reports(episode).filter(modality=modality), modality)
    report = current_report(stands.signed) if stands.signed else None
    return StandingScans(modality, stands.scan, report, stands.pending, stands.is_withdrawn)


def standing_ct(episode: Episode) -> StandingScans:
    return standing_scans(episode, Modality.CT)


def standing_xray(episode: Episode) -> StandingScans:
    return standing_scans(episode, Modality.XR)


def last_before(user: User, episode: Episode, modality: Modality) -> Scan | None:
    """The latest scan that counts from the patient's earlier episodes."""
    earlier = Scan.visible_to(user).filter(
        modality=modality,
        episode__patient=episode.patient_id,
        episode__created_at__lt=episode.created_at,
    )
    return next(filter(counts, in_time_order(earlier.prefetch_related("reports"))[::-1]), None)


def released_reports(episode: Episode) -> Released:
    return released_among(scans_with_reports(episode))


def released_among(scans: Collection[Scan]) -> Released:
    """For the patient: which released report stands in each modality, of one episode's scans.

    A later scan does not hide a suspected cancer or tuberculosis whose recall is still open.
    """
    found = [_released(one for one in scans if one.modality == kind) for kind in Modality]
    current = [report for report, is_withdrawn in found if report and not is_withdrawn]
    suspicious = [
        report
        for scan in scans
        for report in scan.reports.all()
        if report.released_at and set(SUSPECTED) & set(report.diagnoses)
    ]
    recalls = Recall.open().filter(report__in=suspicious)
    for recall in recalls.select_related("report__scan"):
        said = {one for report in current for one in report.diagnoses}
        if set(SUSPECTED) & set(recall.report.diagnoses) - said:
            current.append(recall.report)
    current.sort(key=lambda report: report.scan.taken_at, reverse=True)
    return Released(
        current=sorted(current, key=gravity_of),
        earlier=[report for report, is_withdrawn in found if report and is_withdrawn],
        is_any_withdrawn=any(is_withdrawn for _report, is_withdrawn in found),
    )


def gravity_of(report: Report | None) -> int:
    """A sort key that puts the gravest first. Having no report ranks the same as a clear one."""
    return gravity_rank(report.diagnoses if report else ())


def graver_first(*standing: StandingScans) -> list[StandingScans]:
    return sorted(standing, key=lambda stands: gravity_of(stands.report))


def _released(of_one_modality: Iterable[Scan]) -> tuple[Report | None, bool]:
    """The released report that stands, and whether a later one was withdrawn."""
    scans = in_time_order(of_one_modality)
    shown = [scan for scan in scans if any(one.released_at for one in scan.reports.all())]
    still = [s for s in shown if (report := current_report(s)) and report.released_at and counts(s)]
    scan = still[-1] if still else None
    report = current_report(scan) if scan else None
    return report, any(outdates(one, scan) for one in shown if one not in still)


def current_report(scan: Scan) -> Report | None:
    """The latest version, unless the scan was retracted. It uses prefetched reports."""
    if scan.is_withdrawn:
        return None
    return max(scan.reports.all(), key=lambda report: report.version, default=None)


def has_later_report(scan: Scan) -> bool:
    """Whether the same scan was analysed again, and that analysis has been signed too."""
    signed = Scan.counted().filter(family=scan.family, episode=scan.episode_id, is_signed=True)
    is_later = Q(created_at__gt=scan.created_at) | Q(pk=scan.replaced_by_id)
    return is_superseded(scan) and signed.filter(is_later).exists()


def critical_findings(patient: Patient) -> QuerySet[Report]:
    """The patient's unacknowledged critical findings from every episode, oldest first."""
    theirs = Report.alarms().filter(scan__episode__patient=patient).order_by("created_at")
    return theirs.select_related(
        "scan__episode__patient__facility",
        "scan__episode__stay__facility",
        "scan__episode__stay__team",
    )


def scans_to_list(user: User, episode: Episode) -> list[Scan]:
    """The latest first, with all that the `scan-list` component shows of each."""
    scans = Scan.visible_to(user).filter(episode=episode)
    scans = scans.select_related("comparison__earlier__episode")
    scans = scans.prefetch_related("reports__signed_by", "reports__acknowledged_by")
    return in_time_order(scans)[::-1]
