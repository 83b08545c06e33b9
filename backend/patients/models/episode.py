from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Self
from uuid import UUID

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Team, User
from backend.core.models import Record, Versioned, note
from backend.patients import news2
from backend.patients.models.patient import Patient
from backend.patients.severity import CHOSEN_URGENCIES, Judgements, Severity, assess
from backend.patients.vitals import latest_by_sign

if TYPE_CHECKING:
    from backend.patients.models.entries import Observation


SETS_READ_FIRST = 8  # They nearly always hold every sign, so the rest are never read.


class Outcome(models.TextChoices):
    HOME = "home", _("Discharged home")
    ADMITTED = "admitted", _("Admitted or moved to other care")
    DIED = "died", _("Died")
    MERGED = "merged", _("Merged into another episode")  # Only a merge gives this one.


class Isolation(models.TextChoices):
    NONE = "none", _("None")
    CONTACT = "contact", _("Contact")
    DROPLET = "droplet", _("Droplet")
    AIRBORNE = "airborne", _("Airborne")


class Ceiling(models.TextChoices):
    FULL = "full", _("Full escalation")
    NO_INTUBATION = "no_intubation", _("Non-invasive support only")
    WARD = "ward", _("Ward care only")
    COMFORT = "comfort", _("Comfort care")
    UNDECIDED = "undecided", _("Not yet discussed")


class Episode(Versioned):
    """One illness of one patient. Scans, referrals and access all hang on it."""

    patient = models.ForeignKey(Patient, models.PROTECT, related_name="episodes")
    opened_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    onset_date = models.DateField(_("first day of symptoms"), null=True, blank=True)
    condition = note(_("current condition"))
    diagnosis = note(_("diagnosis"))
    treatments = note(_("treatments given"))
    isolation = models.CharField(_("isolation"), max_length=12, choices=Isolation, blank=True)
    ceiling = models.CharField(_("ceiling of care"), max_length=15, choices=Ceiling, blank=True)

    pneumonia = models.BooleanField(_("pneumonia"), null=True)
    distress = models.BooleanField(_("severe respiratory distress"), default=False)
    critical = models.BooleanField(_("ARDS, sepsis or septic shock"), default=False)
    pregnant = models.BooleanField(_("pregnant"), default=False)
    spo2_scale_2 = models.BooleanField(_("use SpO₂ scale 2"), default=False)
    chosen_urgency = models.CharField(
        _("urgency by your judgement"), max_length=12, choices=CHOSEN_URGENCIES, blank=True
    )
    home_seek_help_spo2 = models.PositiveSmallIntegerField(
        _("at home, seek help today at SpO₂ of this or less"), default=94
    )
    home_emergency_spo2 = models.PositiveSmallIntegerField(
        _("at home, call the emergency number at SpO₂ of this or less"), default=92
    )

    followers = models.ManyToManyField(User, related_name="followed")  # Patient and carers

    # Triage is responsible until a referral arrives.
    responsible_team = models.ForeignKey(Team, models.PROTECT, null=True)
    # Of whoever is responsible, the one whose patient this is until they hand over.
    named_clinician = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # The team of its monitoring plan, while that runs. `pathway` copies it from there.
    home_team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+")
    closed_at = models.DateTimeField(null=True, db_index=True)
    outcome = models.CharField(_("outcome"), max_length=12, choices=Outcome, blank=True)
    died_at = models.DateTimeField(null=True)  # When that was recorded, at its end or afterwards
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["-created_at"]

    def get_absolute_url(self) -> str:
        return reverse("episode", args=[self.pk])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Episode"]:
        episodes = cls._default_manager.select_related("patient__facility")
        return episodes.filter(Patient.seen_by(user, "patient__"))

    @property
    def patient_pk(self) -> UUID:
        return self.patient_id

    @property
    def episode(self) -> Self:
        return self

    @property
    def is_child(self) -> bool:
        age = self.patient.age_at(self.closed_at or timezone.now())
        return age is not None and age < news2.FROM_AGE_YEARS

    @property
    def why_no_news2(self) -> str:
        if self.is_child:
            return gettext("NEWS2 is not for under-16s. Set the urgency yourself.")
        if self.pregnant:
            return gettext("NEWS2 is not for pregnancy. Set the urgency yourself.")
        return ""

    @property
    def judgements(self) -> Judgements:
        return Judgements(
            is_child=self.is_child,
            pregnant=self.pregnant,
            scale_2=self.spo2_scale_2,
            pneumonia=self.pneumonia,
            distress=self.distress,
            critical=self.critical,
            chosen_urgency=self.chosen_urgency,
        )

    def standing_sets(self, without: "Observation | None" = None) -> list["Observation"]:
        """Newest first, the sets that hold the latest value of some sign."""
        counted = self.observations.filter(struck_out_at=None)
        counted = counted.exclude(pk=without.pk) if without else counted
        lazily = chain(counted[:SETS_READ_FIRST], counted[SETS_READ_FIRST:])
        return list(dict.fromkeys(latest_by_sign(lazily).values()))

    def severity(self, sets: Sequence["Observation"] | None = None) -> Severity:
        """Now, or as the episode ended. A list gives the `standing_sets` that it has at hand."""
        sets = self.standing_sets() if sets is None else sets
        now = self.closed_at or timezone.now()
        return assess(sets, self.judgements, since=self.created_at, now=now)


class EpisodeRecord(Record):
    """Something that belongs to an episode, and is seen by whoever sees that."""

    episode = models.ForeignKey(Episode, models.PROTECT, related_name="%(class)ss")

    class Meta:
        abstract = True
        ordering = ["-created_at"]

    def get_absolute_url(self) -> str:
        return reverse("episode", args=[self.episode_id])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Self]:
        records = cls._default_manager.select_related("episode__patient__facility")
        return records.filter(Patient.seen_by(user, "episode__patient__"))

    @property
    def patient_pk(self) -> UUID:
        return self.episode.patient_id

    @property
    def patient(self) -> Patient:
        return self.episode.patient


class Grant(EpisodeRecord):
    """Lets a team, or one clinician in an emergency, see a patient."""

    team = models.ForeignKey(Team, models.PROTECT, null=True)
    user = models.ForeignKey(User, models.PROTECT, null=True)
    source_id = models.UUIDField(null=True, db_index=True)  # What the team needs it for
    reason = models.CharField(_("reason"), max_length=300, blank=True)
    expires_at = models.DateTimeField(null=True)

    class Meta(EpisodeRecord.Meta):
        constraints = [
            models.CheckConstraint(
                condition=Q(team=None) ^ Q(user=None), name="grant_to_team_or_user"
            )
        ]

    @classmethod
    def current(cls) -> models.QuerySet["Grant"]:
        return cls._default_manager.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()))

    @classmethod
    def held_by(cls, user: User) -> models.QuerySet["Grant"]:
        return cls.current().filter(Q(user=user) | Q(team__in=user.team_ids))
