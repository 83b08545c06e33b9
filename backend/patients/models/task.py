from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.models import note
from backend.patients.models.episode import EpisodeRecord
from backend.patients.severity import Urgency


class TaskKind(models.TextChoices):
    REVIEW = "review", _("Review a patient who is worse")
    OBSERVATIONS = "observations", _("Take overdue observations")
    CRITICAL = "critical_finding", _("Acknowledge a critical finding")
    ACKNOWLEDGE = "acknowledge_referral", _("Acknowledge a referral")
    DECIDE = "decide_referral", _("Decide a referral")
    HOME_ALERT = "home_alert", _("Alert from home")
    RING = "ring_patient", _("Ring the patient")
    MESSAGE = "answer_message", _("Answer the patient's message")
    MISSED_READING = "missed_reading", _("Follow up a missed reading")
    TAKE_CT = "take_ct", _("Take a requested CT")
    READ = "read_scan", _("Read a scan")
    RECALL = "recall", _("Follow up a finding")
    PHONE_FAMILY = "phone_family", _("Phone the family")
    TODO = "todo", _("Task")


REFERRAL_TASKS = (TaskKind.ACKNOWLEDGE, TaskKind.DECIDE)
# No other record shows that these are done, so someone says so.
TICKED_OFF = (TaskKind.TODO, TaskKind.PHONE_FAMILY, TaskKind.MISSED_READING)


class Task(EpisodeRecord):
    """One person's duty to act by a certain time. `pathway` opens, moves and closes them."""

    kind = models.CharField(max_length=24, choices=TaskKind)
    subject_id = models.UUIDField(null=True)  # The record that it is about, if any
    what = models.CharField(_("what is to be done"), max_length=300, blank=True)  # Of a `TODO`
    asked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    urgency = models.CharField(max_length=12, choices=Urgency, default=Urgency.ROUTINE)
    # None if nobody is left.
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="tasks")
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
            models.Index(
                fields=["owner", "due_at"], condition=Q(closed_at=None), name="open_tasks"
            ),
            models.Index(fields=["subject_id"], condition=Q(closed_at=None), name="tasks_about"),
        ]

    def get_absolute_url(self) -> str:
        if self.kind in REFERRAL_TASKS:
            return reverse("referral", args=[self.subject_id])
        if self.kind == TaskKind.READ:
            return reverse("scan", args=[self.subject_id])
        return super().get_absolute_url()

    @classmethod
    def open(cls) -> models.QuerySet["Task"]:
        return cls._default_manager.filter(closed_at=None)

    @classmethod
    def pressing(cls) -> models.QuerySet["Task"]:
        """The open ones, less the recalls that are still months away."""
        return cls.open().exclude(kind=TaskKind.RECALL, times_missed=0, due_at__gt=timezone.now())

    @property
    def title(self) -> str:
        return self.what or self.get_kind_display()

    @property
    def is_overdue(self) -> bool:
        return self.closed_at is None and (self.times_missed > 0 or self.due_at <= timezone.now())
