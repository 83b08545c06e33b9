"""Who may read a scan, and who is reading it. A claim tells colleagues; it never stops them."""

from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, require
from backend.patients.changes import Change, changing
from backend.patients.responsibility import reads_for
from backend.scans.events import ClaimGivenUp, ScanClaimed
from backend.scans.models import Scan
from backend.scans.validity import counts

CLAIM_LASTS = timedelta(minutes=15)  # From when the reader last typed or painted


def may_read(actor: User, scan: Scan) -> bool:
    """Whether the actor is a radiologist who reads for this patient, and the scan counts."""
    return counts(scan) and reads_for(actor, scan.episode)


def may_claim(actor: User, scan: Scan) -> bool:
    return not scan.is_signed and scan.reader != actor and may_read(actor, scan)


def has_claimed(actor: User, scan: Scan) -> bool:
    return scan.reader == actor


def scan_claim(actor: User, scan: Scan, *, taking_over: bool = False) -> Scan:
    """Tell colleagues that the actor is reading an unsigned scan, for `CLAIM_LASTS`.

    Any of its readers may. Refuses while a colleague's claim stands, unless `taking_over`.
    """
    with changing(scan, actor) as change:
        require(may_read(actor, scan))
        if scan.is_signed:
            raise Conflict(_("Someone else has already dealt with this scan."))
        if scan.reader not in (None, actor) and not taking_over:
            raise Conflict(_("%(name)s is reading this scan.") % {"name": scan.reader})
        _claim(change, scan)
    return scan


def claim_give_up(actor: User, scan: Scan) -> Scan:
    """End the actor's own claim."""
    with changing(scan, actor) as change:
        require(has_claimed(actor, scan))
        scan.update(claimed_by=None, claimed_until=None)
        change.happened(ClaimGivenUp(scan))
    return scan


def claim_if_free(change: Change, scan: Scan) -> None:
    """Claim an unsigned scan for someone who types or paints on it, unless a colleague has."""
    if not scan.is_signed and scan.reader in (None, change.actor):
        _claim(change, scan)


def prolong_claim(scan: Scan) -> None:
    scan.update(claimed_until=timezone.now() + CLAIM_LASTS)


def _claim(change: Change, scan: Scan) -> None:
    if scan.reader != change.actor:
        scan.update(claimed_by=change.actor)
        change.happened(ScanClaimed(scan))
    prolong_claim(scan)
