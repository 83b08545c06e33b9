from uuid import UUID

from django.contrib.sessions.models import Session
from django.db import models

from backend.accounts.models import User
from backend.core.models import Record
from backend.home.models import Pass
from backend.patients.models import Episode, Patient


class Phone(Record):
    """A session that a patient or carer asked us to keep, so that the slip is needed only once."""

    held = models.ForeignKey(Pass, models.CASCADE, related_name="phones")
    session_key = models.CharField(max_length=40)
    name = models.CharField(max_length=20, blank=True)  # Such as iPhone

    class Meta:
        ordering = ["-created_at"]

    def get_absolute_url(self) -> str:
        return self.held.get_absolute_url()

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Phone"]:
        """Those still signed in: one's own, and those of the passes that one sees."""
        theirs = models.Q(held__holder=user) | models.Q(held__in=Pass.visible_to(user))
        phones = cls._default_manager.filter(session_key__in=Session.objects.values("pk"))
        return phones.filter(theirs, held__holder__is_active=True).select_related("held__episode")

    @property
    def episode(self) -> Episode:
        return self.held.episode

    @property
    def patient_pk(self) -> UUID:
        return self.held.patient_pk

    @property
    def patient(self) -> Patient:
        return self.held.patient
