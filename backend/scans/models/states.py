"""Where a scan and its jobs can stand."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from inference.codes import Coded, sentence


class IdentityCheck(models.TextChoices):
    PENDING = "pending"
    MATCHED = "matched"
    DIFFERS = "differs"
    ABSENT = "absent"
    DISPUTED = "disputed"  # It matches, but the same images are on another chart.
    CONFIRMED = "confirmed"


class JobState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    REFUSED = "refused"
    FAILED = "failed"


class Failure(Coded):
    """Why a job failed. One that was refused has a `Cause`."""

    GAVE_UP = (
        "gave_up",
        sentence("The analysis stopped three times. Try again, or send the scan afresh."),
    )
    FILE_LOST = (
        "file_lost",
        sentence("A stored file is missing. Tell an administrator, and send the scan afresh."),
    )
    TOO_SLOW = (
        "too_slow",
        sentence("The analysis ran too long and was stopped. Send the chest series alone."),
    )


class Status(models.TextChoices):
    QUEUED = "queued", _("Waiting to be analysed")
    RUNNING = "running", _("Being analysed")
    HELD = "held", _("Held: check whose scan this is")
    READY = "ready", _("Analysed")
    REFUSED = "refused", _("Could not be analysed")
    FAILED = "failed", _("The analysis failed")
    RETRACTED = "retracted", _("Retracted: wrong patient")
    REPLACED = "replaced", _("Replaced by a later analysis")


IS_THEIRS = (IdentityCheck.MATCHED, IdentityCheck.CONFIRMED)
