from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.models import note
from backend.patients.models.episode import EpisodeRecord


class TaskKind(models.TextChoices):
    REVIEW = "review", _("Review a patient who is worse")
    OBSERVATIONS = "observations", _("Take overdue observations")
    CRITICAL = "critical_finding", _("Acknowledge a critical finding")
    ACKNOWLEDGE = "acknowledge_referral", _("Acknowledge a referral")
    DECIDE = "decide_referral", _("Decide a referral")
    HOME_ALERT = "home_alert", _("Alert from home")
    RING = "ring_patient", _("Ring the patient")
    MESSAGE = "answer_message", _("Answer the patient's message")


REFERRAL_TASKS = (TaskKind.ACKNOWLEDGE, TaskKind.DECIDE)
HOME_TASKS = (TaskKind.HOME_ALERT, TaskKind.RING, TaskKind.MESSAGE)


class Task(EpisodeRecord):
    """One person's duty to act by a certain time. `pathway` opens, moves and closes them."""

    kind = models.CharField(max_length=24, choices=TaskKind)
    subject_id = models.UUIDField(null=True)  # The referral, report or reading, if it is about one
    owner = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="tasks"
    )  # None: nobody is left
    due_at = models.DateTimeField()
    times_missed = models.PositiveIntegerField(default=0)
    tried = models.JSONField(default=list)  # The ids of those who have let it pass
    closed_at = models.DateTimeField(null=True)
    closed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    closed_with = models.CharField(max_length=40, blank=True)  # The code of the event that did it
    review = note(_("what you found, and the plan"))

    class Meta:
        ordering = ["due_at"]
        indexes = [
            models.Index(fields=["owner", "due_at"], condition=Q(closed_at=None), name="open_tasks")
        ]

    def get_absolute_url(self) -> str:
        if self.kind in REFERRAL_TASKS:
            return reverse("referral", args=[self.subject_id])
        return super().get_absolute_url()

    @classmethod
    def open(cls) -> models.QuerySet["Task"]:
        return cls._default_manager.filter(closed_at=None)

    @property
    def is_overdue(self) -> bool:
        return self.closed_at is None and (self.times_missed > 0 or self.due_at <= timezone.now())
