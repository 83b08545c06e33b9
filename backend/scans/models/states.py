"""Where a scan and its jobs can stand."""

from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from backend.scans.validity import Status
from inference.codes import Coded, sentence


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


class BaselineFate(models.TextChoices):
    """What has become of the scan that a signed one was compared with."""

    REPLACED = "replaced", _("The CT that this was compared with has since been analysed again.")
    HELD = "held", _("The comparison is withheld: the earlier CT may be another patient's.")
    RETRACTED = "retracted", _("Disregard the comparison: the earlier CT was another patient's.")
    MOVED = "moved", _("Disregard the comparison: the earlier CT is now on another chart.")
    ERASED = "erased", _("Disregard the comparison: the earlier CT has been erased.")
    LATER = "later", _("Disregard the comparison: the other CT has proved to be the later one.")


class StatusField(models.CharField):
    """Reads back as a `Status`, which has its label. To a migration it is plain text."""

    def from_db_value(self, value: str | None, *_context: object) -> Status | None:
        return None if value is None else Status(value)

    def deconstruct(self) -> Any:
        name, _path, arguments, options = super().deconstruct()
        return name, "django.db.models.CharField", arguments, options

    def clone(self) -> Any:
        return models.CharField(**self.deconstruct()[-1])
