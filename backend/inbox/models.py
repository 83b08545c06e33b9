from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.models import Record
from backend.inbox.wording import Notice


class Channel(models.TextChoices):
    MAIL = "mail", _("The mail server did not take it.")
    PUSH = "push", _("A push service did not take it.")


class Notification(Record):
    """One line in someone's inbox. Push and e-mail only tell them to look there."""

    recipient = models.ForeignKey(User, models.CASCADE, related_name="notifications")
    code = models.CharField(max_length=30)  # A `Notice`
    values = models.JSONField(default=dict)
    label = models.CharField(max_length=300)  # Whom it concerns
    about = models.UUIDField(db_index=True)  # The patient, study or peer, with which it is erased
    episode_id = models.UUIDField(null=True, db_index=True)
    subject_id = models.UUIDField(null=True)  # The record of that episode which `url` opens
    task_id = models.UUIDField(null=True, db_index=True)  # What it asks the reader to do
    url = models.CharField(max_length=200, blank=True)  # Empty once the reader may not follow it
    urgent = models.BooleanField(default=False)
    read_at = models.DateTimeField(null=True)
    relay_after = models.DateTimeField(null=True, db_index=True)  # None once relayed or given up
    relayed_to = models.JSONField(default=list)  # "mail", and the id of each device that has had it
    relay_problem = models.CharField(max_length=4, blank=True)  # A `Channel` that last failed

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["recipient", "read_at"]),
            models.Index(
                fields=["created_at"], condition=~models.Q(relay_problem=""), name="unrelayed"
            ),
        ]

    def __str__(self) -> str:
        return self.text

    def get_absolute_url(self) -> str:
        return reverse("inbox")

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Notification"]:
        return cls._default_manager.filter(recipient=user)

    @property
    def text(self) -> str:
        return str(Notice(self.code).label) % self.values


class PushSubscription(Record):
    user = models.ForeignKey(User, models.CASCADE, related_name="push_subscriptions")
    endpoint = models.URLField(max_length=1000, unique=True)
    p256dh = models.CharField(max_length=100)
    auth = models.CharField(max_length=40)
