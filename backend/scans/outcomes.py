"""What becomes of a scan once it is analysed: whose it is, and what it replaces."""

from collections.abc import Collection
from uuid import UUID

from django.utils import timezone

from backend.patients.changes import Change, changing
from backend.patients.models import Patient
from backend.scans import acquisitions, events, identity
from backend.scans.filing import file_earlier_visits, scan_file_again
from backend.scans.modality import Modality
from backend.scans.models import IdentityCheck, JobState, Scan, Status, not_withdrawn
from backend.scans.validity import counts
from inference import Limit
from inference.checking.size import is_childs_age

ENDINGS = {
    JobState.DONE: events.ScanAnalysed,
    JobState.REFUSED: events.ScanRefused,
    JobState.FAILED: events.ScanFailed,
}


def note_analysis_ended(change: Change, scan: Scan, rivals: list[Scan]) -> None:
    """Date the scan, check whose it is, and record how its analysis ended.

    `rivals` are the same series on other charts. The caller has locked their patients.
    """
    if scan.analysis.state == JobState.DONE:
        scan.update(acquired_at=acquisitions.acquired_at(scan) or scan.acquired_at)
        if scan.identity_check == IdentityCheck.PENDING:
            scan.update(identity_check=_first_check(scan, is_contested=bool(rivals)))
        replace_earlier_analyses(change, scan)
    change.happened(ENDINGS[JobState(scan.analysis.state)](scan))
    if scan.analysis.state == JobState.DONE:
        file_earlier_visits(change, scan)
    if scan.identity_check == IdentityCheck.DISPUTED and not scan.is_withdrawn:
        change.happened(events.ScanDisputed(scan))
        for rival in rivals:
            with changing(rival, None) as theirs:
                theirs.happened(events.ScanDisputed(rival))


def replace_earlier_analyses(change: Change, scan: Scan) -> None:
    """Let a scan that has begun to count replace the earlier ones of its family.

    Those that are unsigned are withdrawn. If it only repeats a scan on the chart, it is withdrawn
    itself instead.
    """
    if not counts(scan) or scan.is_signed:
        return
    kin = change.episode.scans.filter(not_withdrawn()).exclude(pk=scan.pk)
    replaced = set(kin.filter(family=scan.family, created_at__lt=scan.created_at))
    if twin := _same_acquisition(scan):
        scan.update(family=twin.family, acquired_at=scan.acquired_at or twin.acquired_at)
        twin.update(acquired_at=twin.acquired_at or scan.acquired_at)
        if acquisitions.adds_nothing(scan, to=twin):
            scan.update(replaced_by=twin, retracted_at=timezone.now())
            return
        replaced.add(twin)
    for earlier in replaced:
        earlier.update(replaced_by=scan, retracted_at=None if earlier.is_signed else timezone.now())
        change.happened(events.ScanReplaced(earlier))


def recheck(change: Change, before: Patient, among: Collection[UUID] | None = None) -> None:
    """Check the scans' identities again, after a correction of the chart, a merge or its undo.

    A scan that counts is held again only if it differs in a way that it did not from the identity
    `before`. With `among`, only those scans are checked.
    """
    patient = change.episode.patient
    # A scanner had only the temporary name and number to go by.
    trusted = ("birth_date", "sex") if before.is_temporary else identity.PARTS
    scans = change.episode.scans.filter(status__in=(Status.READY, Status.HELD))
    for scan in scans if among is None else scans.filter(pk__in=among):
        then, now = (identity.agreement(scan.identity, chart) for chart in (before, patient))
        newly_differs = any(now[part] is False and then[part] is not False for part in trusted)
        was_theirs = counts(scan)
        if scan.identity_check == IdentityCheck.DISPUTED or (was_theirs and not newly_differs):
            continue
        check = identity.check(scan.identity, patient)
        if check == IdentityCheck.MATCHED and acquisitions.on_other_charts(scan, scan.series_uid):
            check = IdentityCheck.DISPUTED
        scan.update(identity_check=check)
        if was_theirs != counts(scan):
            replace_earlier_analyses(change, scan)
            change.happened(events.ScanRechecked(scan))


def follow_age(change: Change, *, was_child: bool = False) -> None:
    """Analyse again each draft that took a child for an adult or, if `was_child`, the reverse."""
    is_child = is_childs_age(change.episode.patient.age_years)
    if is_child or was_child:
        for scan in Scan.unread().filter(episode=change.episode, modality=Modality.CT):
            as_child = Limit.CHILD in scan.result_with(None)["limit_codes"]
            if as_child != is_child and not scan.successor:
                scan_file_again(change, scan)


def _first_check(scan: Scan, *, is_contested: bool) -> str:
    if (twin := _same_acquisition(scan)) and twin.identity == scan.identity:
        return twin.identity_check
    check = identity.check(scan.identity, scan.patient)
    return IdentityCheck.DISPUTED if check == IdentityCheck.MATCHED and is_contested else check


def _same_acquisition(scan: Scan) -> Scan | None:
    """The same acquisition, sent to this episode before."""
    others = Scan.counted_once().filter(episode=scan.episode_id).exclude(family=scan.family)
    return next((one for one in others if acquisitions.is_same_acquisition(scan, one)), None)
