"""Confirm whose a scan is, date it, choose another series, retry it or retract it.

A scan's handlers are those for whom `Scan.is_handled_by` is true.
"""

from datetime import datetime

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.audit.trail import record
from backend.core.errors import Conflict, require
from backend.core.wall_clock import CLOCKS_DIFFER_BY
from backend.patients.changes import Change, changing, holding
from backend.patients.identity import chart_numbered
from backend.patients.models import Episode
from backend.scans import events
from backend.scans.filing import scan_file, scan_file_again
from backend.scans.models import Analysis, IdentityCheck, Scan, Status, not_withdrawn
from backend.scans.outcomes import replace_earlier_analyses
from backend.scans.validity import counts
from inference.result import OtherSeries


def may_confirm(actor: User, scan: Scan) -> bool:
    """Any handler may confirm a held scan. A nameless one is its uploader's, while they can."""
    uploader = scan.filed_by if scan.identity_check == IdentityCheck.ABSENT else None
    can_be_asked = uploader and uploader.is_active and scan.is_handled_by(uploader)
    is_theirs_to_say = uploader == actor or not can_be_asked
    return scan.status == Status.HELD and scan.is_handled_by(actor) and is_theirs_to_say


def may_retract(actor: User, scan: Scan) -> bool:
    return not scan.is_withdrawn and scan.is_handled_by(actor)


def may_retry(actor: User, scan: Scan) -> bool:
    needs_it = scan.status == Status.FAILED or (scan.has_lost_slices and not scan.successor)
    return needs_it and scan.is_handled_by(actor)


def may_date(actor: User, scan: Scan) -> bool:
    is_undated = counts(scan) and scan.acquired_at is None
    return is_undated and scan.is_handled_by(actor)


def may_choose_series(actor: User, scan: Scan) -> bool:
    return bool(other_series(scan)) and scan.is_handled_by(actor)


def other_series(scan: Scan) -> list[OtherSeries]:
    """The upload's other series from the same visit. Other visits are scans of their own."""
    if scan.result is None:
        return []
    series = scan.result["series"]
    return [other for other in series["others"] if other["visit"] == series["visit"]]


def scan_choose_series(actor: User, scan: Scan, *, series: int) -> Scan:
    """Analyse another series of the same files. This scan stands until that one has a result."""
    with changing(scan, actor) as change:
        require(may_choose_series(actor, scan))
        return scan_file(change, scan.upload, replaces=scan, series=series)


def scan_confirm(actor: User, scan: Scan, *, taken_at: datetime | None = None) -> Scan:
    """Confirm that a held scan is this patient's, so that it counts. See `may_confirm` for who.

    `taken_at` dates a photograph, whose file gives no time.
    """
    with changing(scan, actor) as change:
        if scan.status != Status.HELD:
            raise Conflict(_("Someone else has already dealt with this scan."))
        require(may_confirm(actor, scan))
        if taken_at:
            _set_date(scan, taken_at)
        scan.update(identity_check=IdentityCheck.CONFIRMED)
        replace_earlier_analyses(change, scan)
        change.happened(events.ScanConfirmed(scan))
    return scan


def scan_date(actor: User, scan: Scan, *, taken_at: datetime) -> Scan:
    """Say when an undated scan was taken. Its handlers may. Refuses a time after its upload."""
    with changing(scan, actor) as change:
        if not may_date(actor, scan):
            raise Conflict(_("Someone else has already dealt with this scan."))
        _set_date(scan, taken_at)
        change.happened(events.ScanDated(scan))
    return scan


def _set_date(scan: Scan, taken_at: datetime) -> None:
    if taken_at > scan.created_at + CLOCKS_DIFFER_BY:
        raise ValidationError({"taken_at": _("Enter a time before the scan was uploaded.")})
    scan.update(acquired_at=min(taken_at, scan.created_at))


def scan_retract(actor: User, scan: Scan, *, reason: str, record_number: str = "") -> Scan:
    """Withdraw a scan as another patient's, with its reports, analyses and the upload's visits.

    Any of its handlers may. With a `record_number`, which only the desk may give, the files are
    analysed afresh on that chart. That patient must have an open episode.
    """
    require(not record_number or scan.patient.is_at_desk_of(actor))
    rightful = [chart_numbered(scan.patient, record_number)] if record_number else []
    with holding(scan, *rightful):
        with changing(scan, actor) as change:
            if scan.is_withdrawn:
                raise Conflict(_("Someone else has already dealt with this scan."))
            require(may_retract(actor, scan))
            family = _retract_family(change, scan, reason)
            # The other visits in these files are the same person's.
            rest = change.episode.scans.filter(not_withdrawn(), upload=scan.upload_id)
            while visit := rest.first():
                _retract_family(change, visit, reason)
        for chart in rightful:
            if (episode := Episode.open_of(chart)) is None:
                problem = _("Start an episode for that patient first.")
                raise ValidationError({"record_number": problem})
            with changing(episode, actor) as change:
                # So that it is erased with the right patient
                family[0].upload.update(episode=episode)
                scan_file(change, family[0].upload, facility=scan.facility)
    return scan


def _retract_family(change: Change, scan: Scan, reason: str) -> list[Scan]:
    family = list(change.episode.scans.filter(family=scan.family))
    for member in family:
        member.update(retracted_at=timezone.now(), retraction_reason=reason)
        if member != scan:
            record(change.actor, events.ScanRetracted.code, member)
    change.happened(events.ScanRetracted(scan, first_of_family=family[-1]))
    return family


def scan_retry(actor: User, scan: Scan) -> Scan:
    """Run a failed analysis again. Any of the scan's handlers may.

    A finished analysis never changes, so one whose slices are lost is redone as a new scan.
    """
    with changing(scan, actor) as change:
        require(may_retry(actor, scan))
        if counts(scan):
            return scan_file_again(change, scan)
        analysis_restart(change, scan.analysis)
    return scan


def analysis_restart(change: Change, analysis: Analysis) -> None:
    analysis.start_afresh()
    change.happened(events.ScanRetried(analysis.scan))
