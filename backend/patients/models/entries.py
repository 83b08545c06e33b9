from datetime import datetime, timedelta
from typing import Any, ClassVar

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.models import Record
from backend.patients.models.episode import EpisodeRecord
from backend.patients.news2 import Consciousness, News2, score
from backend.patients.severity import Urgency
from backend.patients.support import Device


class ChartEntry(EpisodeRecord):
    """A mistake is struck out, never changed."""

    struck_out_at = models.DateTimeField(null=True)

    is_measured: ClassVar[bool] = False  # Then it can be struck out only while the episode is open.

    class Meta(EpisodeRecord.Meta):
        abstract = True


class Timed(Record):
    """An entry that is ordered by when it was taken."""

    taken_at = models.DateTimeField(default=timezone.now)
    # The same, unless a clock that ran fast dated it: see `put_behind`.
    counts_from = models.DateTimeField()

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        self.counts_from = self.counts_from or self.taken_at
        super().save(**options)


def put_behind(entries: models.QuerySet[Any], moment: datetime) -> None:
    """Rank those that are dated ahead of the clock just before `moment`. They keep their dates.

    None goes behind a rightly dated entry that it was recorded after.
    """
    now = timezone.now()
    if not entries.filter(taken_at__gt=moment, taken_at__lte=now).exists():
        ahead = entries.filter(taken_at__gt=now, counts_from__gte=moment)
        ahead.update(counts_from=moment - timedelta(microseconds=1))


class Observation(ChartEntry, Timed):
    """One set of vital signs."""

    is_measured = True

    recorded_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    spo2_scale = models.PositiveSmallIntegerField(null=True)  # None if NEWS2 did not apply then
    respiration = models.PositiveSmallIntegerField(null=True)
    spo2 = models.PositiveSmallIntegerField(null=True)
    on_oxygen = models.BooleanField(null=True)
    oxygen_device = models.CharField(max_length=10, choices=Device.choices, blank=True)
    fio2 = models.PositiveSmallIntegerField(null=True)  # Per cent
    oxygen_flow = models.DecimalField(max_digits=4, decimal_places=2, null=True)
    systolic = models.PositiveSmallIntegerField(null=True)
    diastolic = models.PositiveSmallIntegerField(null=True)
    pulse = models.PositiveSmallIntegerField(null=True)
    consciousness = models.CharField(
        _("consciousness"), max_length=12, choices=Consciousness.choices, blank=True
    )
    temperature = models.DecimalField(max_digits=3, decimal_places=1, null=True)
    # Later sets have all its signs, so no current score needs it. `pathway` sets this.
    is_outdated = models.BooleanField(default=False)

    class Meta:
        ordering = ["-counts_from", "-taken_at", "-created_at"]
        indexes = [
            models.Index(fields=["episode", "-counts_from"], name="sets_in_order"),
            models.Index(fields=["episode", "is_outdated"], name="sets_that_stand"),
        ]

    @classmethod
    def standing(cls) -> models.QuerySet["Observation"]:
        """Newest first, the few sets that a patient's present and last scores come from."""
        return cls._default_manager.filter(is_outdated=False, struck_out_at=None)

    @property
    def spo2_on_oxygen(self) -> bool | None:
        return self.on_oxygen

    @property
    def news2(self) -> News2 | None:
        """Of this set alone, as it scored when it was recorded."""
        return score(self, scale_2=self.spo2_scale == 2) if self.spo2_scale else None


class Alert(EpisodeRecord):
    """That the patient got worse. While one is unanswered, someone must review them."""

    # The set that raised it, if one did.
    observation = models.ForeignKey(Observation, models.PROTECT, null=True, related_name="+")
    score = models.PositiveSmallIntegerField(null=True)
    urgency_before = models.CharField(max_length=12, choices=Urgency.choices)
    score_before = models.PositiveSmallIntegerField(null=True)
    concerns_before = models.CharField(max_length=200, blank=True)
    spo2_mark_before = models.PositiveSmallIntegerField(null=True)
    answered_at = models.DateTimeField(null=True)
    is_void = models.BooleanField(default=False)  # Its set was struck out, or the care has ended.
