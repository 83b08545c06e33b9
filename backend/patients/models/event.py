from django.db import models

from backend.accounts.models import User
from backend.patients.happenings import KINDS
from backend.patients.models.episode import EpisodeRecord


class Event(EpisodeRecord):
    """A stored `Happening`. Unlike the audit trail it holds values, so it goes with the patient."""

    code = models.CharField(max_length=40)
    values = models.JSONField(default=dict)
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    subject_id = models.UUIDField(null=True)

    @property
    def headline(self) -> str:
        return KINDS[self.code].worded(self.values)

    @property
    def text(self) -> str:
        """What the actor wrote, in their own words."""
        return str(self.values.get("text", ""))
