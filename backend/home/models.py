from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.models import note
from backend.patients.models import EpisodeRecord, TaskKind


class Advice(models.TextChoices):
    """From least to most."""

    CARRY_ON = "carry_on", _("No action needed")
    SEEK_HELP = "seek_help", _("Told to seek help today")
    EMERGENCY = "emergency", _("Told to call the emergency number")


class HomeReading(EpisodeRecord):
    """What a patient or carer sent from home, and the advice that they were given at once."""

    sent_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    taken_at = models.DateTimeField(default=timezone.now)
    spo2 = models.PositiveSmallIntegerField(null=True)
    pulse = models.PositiveSmallIntegerField(null=True)
    danger_signs = models.BooleanField(default=False)
    feels_worse = models.BooleanField(default=False)
    feels_better = models.BooleanField(
        default=False
    )  # An earlier danger sign or worsening is over.
    wants_call = models.BooleanField(default=False)
    comment = note(_("anything else"))
    advice = models.CharField(max_length=12, choices=Advice)
    # What staff must do about it. Empty too if it came when nobody was watching.
    task_kind = models.CharField(max_length=24, blank=True)
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    answer = note(_("what was done"))

    class Meta:
        ordering = ["-taken_at", "-created_at"]

    @property
    def needs_answer(self) -> bool:
        return bool(self.task_kind) and self.answered_by_id is None

    @property
    def task_title(self) -> str:
        return str(TaskKind(self.task_kind).label)
