"""What a radiologist has typed on a scan's report and not yet signed."""

from typing import Any, NamedTuple

from backend.accounts.models import User
from backend.core.errors import require
from backend.patients.changes import changing, holding
from backend.reports.models import DraftReport
from backend.scans.claims import claim_if_free, has_claimed, may_read, prolong_claim
from backend.scans.models import Scan

# The fields that do not depend on the slices
WORDS = {
    *("diagnoses", "impression", "findings", "critical_finding", "patient_message"),
    *("follow_up", "follow_up_on", "why_no_follow_up", "rsna_category", "co_rads"),
}


class Draft(NamedTuple):
    amends: int
    typed: dict[str, Any]

    def typed_on(self, version: int) -> dict[str, Any]:
        """What was typed, if it was typed while this version was in force. Otherwise nothing."""
        return self.typed if self.amends == version else {}


def draft_of(author: User, scan: Scan) -> Draft:
    """The author's draft. From an earlier analysis only the words are kept, as slices differ."""
    drafts = DraftReport.of(author, scan).filter(scan__created_at__lte=scan.created_at)
    if (draft := drafts.first()) is None:
        return Draft(0, {})
    if draft.scan_id == scan.pk:
        return Draft(draft.amends, draft.typed)
    return Draft(0, {name: draft.typed[name] for name in WORDS & draft.typed.keys()})


def has_signed_since(actor: User, scan: Scan, version: int) -> bool:
    return scan.reports.filter(signed_by=actor, version__gt=version).exists()


def draft_report_save(
    actor: User, scan: Scan, *, amends: int, typed: dict[str, Any], keeps_the_rest: bool = False
) -> None:
    """Save the actor's unsigned report, and claim an unsigned scan if nobody else has.

    Any of the scan's readers may. `typed` replaces the draft, or is added to it with
    `keeps_the_rest`. A save that arrives after its author has signed is ignored.
    """
    with holding(scan):
        require(may_read(actor, scan))
        if not has_signed_since(actor, scan, amends):
            rest = draft_of(actor, scan).typed_on(amends) if keeps_the_rest else {}
            kept = {"amends": amends, "typed": rest | typed}
            scan.draft_reports.update_or_create(author=actor, defaults=kept)
        if has_claimed(actor, scan):  # The usual case. No page needs to be told.
            prolong_claim(scan)
        elif not (scan.is_signed or scan.reader):
            with changing(scan, actor) as change:
                claim_if_free(change, scan)


def draft_report_discard(actor: User, scan: Scan) -> None:
    """Delete the actor's drafts for this scan and its other analyses. Painted marks stay."""
    with holding(scan):
        require(may_read(actor, scan))
        DraftReport.of(actor, scan).delete()
