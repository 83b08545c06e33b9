from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.models import note
from backend.patients.models.episode import EpisodeRecord
from backend.patients.news2 import Consciousness, News2, score
from backend.patients.oxygen import Device


class Observation(EpisodeRecord):
    """One set of vital signs. A mistake is struck out, never changed."""

    recorded_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    taken_at = models.DateTimeField(default=timezone.now)
    spo2_scale = models.PositiveSmallIntegerField(null=True)  # Then. None if NEWS2 did not apply
    respiration = models.PositiveSmallIntegerField(null=True)
    spo2 = models.PositiveSmallIntegerField(null=True)
    on_oxygen = models.BooleanField(null=True)
    oxygen_device = models.CharField(max_length=10, choices=Device, blank=True)
    fio2 = models.PositiveSmallIntegerField(null=True)  # Per cent
    oxygen_flow = models.DecimalField(max_digits=4, decimal_places=2, null=True)
    systolic = models.PositiveSmallIntegerField(null=True)
    diastolic = models.PositiveSmallIntegerField(null=True)
    pulse = models.PositiveSmallIntegerField(null=True)
    consciousness = models.CharField(
        _("consciousness"), max_length=12, choices=Consciousness, blank=True
    )
    temperature = models.DecimalField(max_digits=3, decimal_places=1, null=True)
    struck_out_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-taken_at", "-created_at"]
        indexes = [models.Index(fields=["episode", "-taken_at", "-created_at"])]

    @property
    def spo2_on_oxygen(self) -> bool | None:
        return self.on_oxygen

    @property
    def news2(self) -> News2 | None:
        """Of this set alone, as it scored when it was recorded."""
        return score(self, scale_2=self.spo2_scale == 2) if self.spo2_scale else None


class LabResult(EpisodeRecord):
    """Kept as it was typed: "1,250" and "<0.5" mean what the laboratory meant."""

    recorded_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    test = models.CharField(_("test"), max_length=80)
    result = models.CharField(_("result, with its unit"), max_length=120)
    struck_out_at = models.DateTimeField(null=True)


class Note(EpisodeRecord):
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = note(_("note"), blank=False)
    is_for_family = models.BooleanField(default=False)  # Then the patient's page shows it.
    struck_out_at = models.DateTimeField(null=True)


class Attachment(EpisodeRecord):
    """A PDF or a photograph. It is stored and handed back as it came, and never opened here."""

    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    name = models.CharField(_("what it is"), max_length=120)
    file = models.FileField(max_length=200)
    media_type = models.CharField(max_length=20)
    size = models.PositiveIntegerField()
    struck_out_at = models.DateTimeField(null=True)

    @property
    def file_name(self) -> str:
        """Ours, so that nothing which its sender chose can make it a program."""
        return f"attachment-{self.pk}.{self.media_type.partition('/')[2]}"


ChartEntry = Observation | LabResult | Note | Attachment
