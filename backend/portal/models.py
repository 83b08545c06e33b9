from datetime import timedelta
from uuid import UUID

from django.contrib.sessions.models import Session
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.models import Record
from backend.patients.models import Episode, EpisodeRecord, Patient

CODE_LASTS = timedelta(days=30)


class Pass(EpisodeRecord):
    """A code that, with the patient's birth date, opens their page for this episode.

    Each has a user of its own, so the audit trail tells a carer from the patient, and revoking
    one ends its sessions alone.
    """

    holder = models.OneToOneField(User, models.PROTECT, related_name="portal_pass")
    carer_name = models.CharField(_("the carer's name"), max_length=120, blank=True)
    relation = models.CharField(_("how they are related"), max_length=60, blank=True)
    phone = models.CharField(_("their phone number"), max_length=40, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    wrong_guesses = models.PositiveSmallIntegerField(default=0)

    code = ""  # Known only to the call that issued it

    class Meta(EpisodeRecord.Meta):
        verbose_name_plural = "passes"

    def get_absolute_url(self) -> str:
        return reverse("episode-passes", args=[self.episode_id])

    @property
    def cared_for(self) -> str:
        """What a carer's page calls the patient. Empty for the patient's own."""
        patient = self.episode.patient
        return (patient.given_name or patient.family_name) if self.carer_name else ""

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Pass"]:
        """Staff see all of a patient's passes, and the patient sees those of their carers."""
        if user.is_staff:
            return super().visible_to(user).select_related("holder")
        own = cls._default_manager.filter(holder=user, carer_name="").values("episode")
        carers = cls._default_manager.exclude(carer_name="").select_related("holder", "episode")
        return carers.filter(episode__in=own)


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
