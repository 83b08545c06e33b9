"""A scan's one state, and what each state means for whether it counts. It imports no Django."""

from typing import Protocol

from backend.core.choices import Choices
from backend.core.choices import gettext_noop as _


class IdentityCheck(Choices):
    PENDING = "pending", "Pending"
    MATCHED = "matched", "Matched"
    DIFFERS = "differs", "Differs"
    ABSENT = "absent", "Absent"
    DISPUTED = "disputed", "Disputed"  # It matches, but the same images are on another chart.
    CONFIRMED = "confirmed", "Confirmed"


class Status(Choices):
    QUEUED = "queued", _("Waiting to be analysed")
    RUNNING = "running", _("Being analysed")
    HELD = "held", _("Held: check whose scan this is")
    READY = "ready", _("Analysed")
    REFUSED = "refused", _("Could not be analysed")
    FAILED = "failed", _("The analysis failed")
    RETRACTED = "retracted", _("Retracted: wrong patient")
    REPLACED = "replaced", _("Replaced by a later analysis")


IS_THEIRS = (IdentityCheck.MATCHED, IdentityCheck.CONFIRMED)
WITHDRAWN = (Status.RETRACTED, Status.REPLACED)  # For good. A held scan may yet count.


class Validity(Protocol):
    """The columns of a `Scan` that say whether it counts, or ever did."""

    @property
    def status(self) -> str: ...
    @property
    def is_signed(self) -> bool: ...
    @property
    def identity_check(self) -> str: ...
    @property
    def replaced_by_id(self) -> object: ...


def counts(scan: Validity) -> bool:
    """It can be read, and is this patient's."""
    return scan.status == Status.READY


def is_withdrawn(scan: Validity) -> bool:
    return scan.status in WITHDRAWN


def is_superseded(scan: Validity) -> bool:
    """Another analysis of the same CT has taken its place. If it was signed, it still counts."""
    return scan.replaced_by_id is not None


def has_stopped_counting(scan: Validity) -> bool:
    """Whether it no longer counts, though people may have acted on it.

    That is not so of an unsigned scan which another analysis has replaced.
    """
    was_shown = scan.identity_check in IS_THEIRS and not is_superseded(scan)
    return not counts(scan) and (scan.is_signed or (was_shown and scan.status == Status.RETRACTED))
