"""Who is shown an X-ray's pictures, and beside which earlier one."""

from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.scans.modality import Modality
from backend.scans.models import Scan, Status, with_results
from backend.scans.radiograph import Radiograph
from backend.scans.time_order import placed_in_time


def radiograph_for(user: User, scan: Scan) -> Radiograph | None:
    """The X-ray that this user may see. Its handlers also see a held one, to read its name."""
    if scan.is_xray and scan.status == Status.HELD and scan.is_handled_by(user):
        held: Radiograph | None = scan.analysis.result
        return held
    return scan.radiograph


def earlier_xray(scan: Scan) -> Scan | None:
    """The patient's last before this one, in any episode. None if it has no place in time."""
    theirs = Scan.counted_once().filter(episode__patient=scan.patient_pk, modality=Modality.XR)
    ordered = placed_in_time([scan, *with_results(theirs).exclude(family=scan.family)])
    return next(reversed(ordered[: ordered.index(scan)]), None) if scan in ordered else None


def not_a_chest(scan: Scan) -> str:
    """A warning if its files name another body part. The label is often wrong, so it only warns."""
    words = _("Its files give the part of the body as “%(parts)s”. Check that it is of the chest.")
    return words % {"parts": ", ".join(parts)} if (parts := scan.other_body_parts) else ""
