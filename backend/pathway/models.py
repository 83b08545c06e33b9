from functools import cached_property

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.models import Record
from backend.patients.models import Episode, Observation
from backend.patients.severity import Severity, Urgency
from backend.referrals.models import Referral
from backend.reports.models import Report
from backend.scans.models import Scan


class Standing(models.Model):
    """What stands in an episode, as of its last change. With it a row of a list costs the same,
    whatever lies behind it. Only `settle` writes it.
    """

    episode = models.OneToOneField(Episode, models.CASCADE, primary_key=True)
    version = models.PositiveIntegerField(default=1)  # 0 from an upgrade until it is first settled
    look_at = models.DateTimeField(null=True, db_index=True)  # When time alone will change it

    urgency = models.CharField(max_length=12, choices=Urgency, default=Urgency.UNASSESSED)
    score = models.PositiveSmallIntegerField(null=True)  # NEWS2, complete or not
    score_before = models.PositiveSmallIntegerField(null=True)  # The last set, if it was complete
    sets = models.ManyToManyField(Observation, related_name="+")  # The episode's `standing_sets`
    observations_due_at = models.DateTimeField(null=True)
    is_watched = models.BooleanField(default=True)  # False once ended, and in comfort care
    alerted_score = models.PositiveSmallIntegerField(null=True)
    alerted_at = models.DateTimeField(null=True)

    # As in `StandingCt`, so that one template shows either.
    scan = models.ForeignKey(Scan, models.SET_NULL, null=True, related_name="+")
    report = models.ForeignKey(Report, models.SET_NULL, null=True, related_name="+")
    pending = models.ForeignKey(Scan, models.SET_NULL, null=True, related_name="+")
    is_withdrawn = models.BooleanField(default=False)
    drafted_stage = models.CharField(max_length=12, blank=True)
    has_critical_finding = models.BooleanField(default=False)  # In any of the patient's episodes

    # The latest
    referral = models.ForeignKey(Referral, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Standing {self.pk}"

    @cached_property
    def severity(self) -> Severity:
        """Worked out as it is read, so it is right even if the clock's worker is down."""
        return self.episode.severity(list(self.sets.all()))

    @property
    def direction(self) -> str:
        """Which way the last set moved NEWS2. Empty unless it was complete before, and is now."""
        now, before = self.severity.news2, self.score_before
        if before is None or now is None or not now.complete:
            return ""
        return "up" if now.total > before else "down" if now.total < before else "level"

    @property
    def draft(self) -> Scan | None:
        return self.scan if self.scan and not self.scan.is_signed else None


class Handover(Record):
    """An offer of all that someone owns. It names no patient: what moves is found on acceptance."""

    giver = models.ForeignKey(User, models.PROTECT, related_name="+")
    taker = models.ForeignKey(User, models.PROTECT, related_name="+", verbose_name=_("colleague"))
    answered_at = models.DateTimeField(null=True)
    is_accepted = models.BooleanField(default=False)

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["created_at"], condition=models.Q(answered_at=None), name="offers")
        ]

    def __str__(self) -> str:
        return f"{self.giver} → {self.taker}"

    def get_absolute_url(self) -> str:
        return reverse("tasks")

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Handover"]:
        handovers = cls._default_manager.select_related("giver", "taker")
        return handovers.filter(models.Q(giver=user) | models.Q(taker=user))
