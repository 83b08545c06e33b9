from collections.abc import Sequence
from typing import Any, Self
from uuid import UUID

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Facility, Team, User
from backend.core.models import Record, Versioned, note
from backend.patients import news2
from backend.patients.episode_states import Ceiling, Isolation, Outcome
from backend.patients.models.patient import Patient
from backend.patients.places import Place
from backend.patients.severity import Judgements, Severity, Urgency, assess
from backend.patients.support import TARGETS
from backend.patients.vitals import VitalSet

CHOSEN_URGENCIES = [choice for choice in Urgency.choices if choice[0] != Urgency.UNASSESSED]


class Episode(Versioned):
    """One illness of one patient. Its stays say where they were."""

    patient = models.ForeignKey(Patient, models.PROTECT, related_name="episodes")
    opened_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    onset_date = models.DateField(_("first day of symptoms"), null=True, blank=True)
    condition = note(_("current condition"))
    diagnosis = note(_("diagnosis"))
    treatments = note(_("treatments given"))
    isolation = models.CharField(
        _("isolation"), max_length=12, choices=Isolation.choices, blank=True
    )
    ceiling = models.CharField(
        _("ceiling of care"), max_length=15, choices=Ceiling.choices, blank=True
    )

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

    # The higher urgency of two merged episodes. It stands until the patient is next charted.
    urgency_at_merge = models.CharField(max_length=12, choices=Urgency.choices, blank=True)

    stay = models.ForeignKey("Stay", models.PROTECT, related_name="+")  # The current, or the last
    closed_at = models.DateTimeField(null=True, db_index=True)
    outcome = models.CharField(_("outcome"), max_length=12, choices=Outcome.choices, blank=True)
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["-created_at"]

    def get_absolute_url(self) -> str:
        return reverse("episode", args=[self.pk])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Episode"]:
        return cls.with_place().filter(Patient.seen_by(user, "patient__"))

    @classmethod
    def with_place(cls) -> models.QuerySet["Episode"]:
        return cls._default_manager.select_related("patient__facility", "stay")

    @classmethod
    def open_of(cls, patient: Patient) -> "Episode | None":
        """The open episode. There can be two if a team has not ended an earlier one: then the
        latest.
        """
        return cls.with_place().filter(patient=patient, closed_at=None).first()

    @classmethod
    def current_of(cls, patient: Patient) -> "Episode":
        """The open one, or else the last to end. A chart that was merged away has none."""
        return cls.current_first().filter(patient=patient)[0]

    @classmethod
    def current_first(cls) -> models.QuerySet["Episode"]:
        latest_first = (models.F("closed_at").desc(nulls_first=True), "-created_at")
        return cls.with_place().filter(merged_into=None).order_by(*latest_first)

    @classmethod
    def successor_of(cls, pk: UUID) -> UUID:
        """The id of the episode that this one was merged into, or else its own."""
        joined = cls._default_manager.filter(pk=pk).values_list("merged_into", flat=True).first()
        return cls.successor_of(joined) if joined else pk

    def refresh_from_db(self, *args: Any, **options: Any) -> None:
        """With its patient and its stay, which every change asks for."""
        if not (args or options):
            options["from_queryset"] = self.with_place()
        super().refresh_from_db(*args, **options)

    @property
    def facility(self) -> Facility:
        """Whose clock and emergency number apply: where the patient lies, or else their own."""
        is_away = self.closed_at is None and self.stay.facility_id != self.patient.facility_id
        return self.stay.facility if is_away else self.patient.facility

    @property
    def facility_ids(self) -> set[UUID]:
        """Whose triage and radiology work for the patient."""
        return {self.patient.facility_id, *([] if self.closed_at else [self.stay.facility_id])}

    @property
    def is_current(self) -> bool:
        return Episode.current_of(self.patient) == self

    @property
    def patient_pk(self) -> UUID:
        return self.patient_id

    @property
    def episode(self) -> Self:
        return self

    @property
    def age_years(self) -> int | None:
        """Now, or as it ended."""
        return self.patient.age_at(self.closed_at or timezone.now())

    @property
    def is_child(self) -> bool:
        return self.age_years is not None and self.age_years < news2.FROM_AGE_YEARS

    @property
    def oxygen_target(self) -> str:
        return "{}\u2013{}%".format(*TARGETS[self.spo2_scale_2])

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
            age_years=self.age_years,
            pregnant=self.pregnant,
            scale_2=self.spo2_scale_2,
            pneumonia=self.pneumonia,
            distress=self.distress,
            critical=self.critical,
            chosen_urgency=self.chosen_urgency,
            urgency_at_merge=self.urgency_at_merge,
            usual=self.patient.usual_support,
        )

    def severity(self, sets: Sequence[VitalSet] | None = None) -> Severity:
        """Now, or as the episode ended. A list gives the `Observation.standing` that it has."""
        if sets is None:
            sets = list(self.observations.filter(is_outdated=False, struck_out_at=None))
        now = self.closed_at or timezone.now()
        return assess(sets, self.judgements, since=self.created_at, now=now)


class InEpisode(Record):
    """Seen by whoever sees its episode."""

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


class EpisodeRecord(InEpisode):
    """Something that belongs to one episode."""

    class Meta(InEpisode.Meta):
        abstract = True

    @property
    def patient(self) -> Patient:
        return self.episode.patient


class PatientRecord(InEpisode):
    """Something that belongs to the patient, and outlasts the episode that it came from."""

    patient = models.ForeignKey(Patient, models.PROTECT, related_name="%(class)ss")

    class Meta(InEpisode.Meta):
        abstract = True

    def save(self, **options: Any) -> None:
        if self._state.adding:
            self.patient = self.episode.patient
        super().save(**options)


class Stay(EpisodeRecord):
    """Where the patient is: at a facility, with its triage or one of its teams.

    An open episode has exactly one that has begun and not ended. One that has not begun is where
    the patient is going to, so that a bed can be held for it.
    """

    facility = models.ForeignKey(Facility, models.PROTECT, related_name="+")
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+")
    # The clinician who is in charge of the patient here, until they hand over.
    lead = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    began_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True, db_index=True)

    class Meta(EpisodeRecord.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["episode"],
                condition=Q(began_at__isnull=False, ended_at=None),
                name="one_current_stay",
            )
        ]

    @classmethod
    def current(cls) -> models.QuerySet["Stay"]:
        return cls._default_manager.filter(began_at__isnull=False, ended_at=None)

    @property
    def is_current(self) -> bool:
        return self.began_at is not None and self.ended_at is None

    @property
    def place(self) -> Place:
        return Place(self.facility, self.team, self.lead_id)


class Grant(EpisodeRecord):
    """Lets a team, a facility's desk, or one clinician in an emergency, see a patient."""

    facility = models.ForeignKey(Facility, models.PROTECT, null=True, related_name="+")
    team = models.ForeignKey(Team, models.PROTECT, null=True)
    user = models.ForeignKey(User, models.PROTECT, null=True)
    source_id = models.UUIDField(null=True, db_index=True)  # What the team needs it for
    reason = models.CharField(_("reason"), max_length=300, blank=True)
    expires_at = models.DateTimeField(null=True)
    has_lapsed = models.BooleanField(default=False)  # It has ended, and its holders were told.

    class Meta(EpisodeRecord.Meta):
        constraints = [
            models.CheckConstraint(
                condition=Q(team=None, user=None, facility__isnull=False)
                | Q(Q(team=None) ^ Q(user=None), facility=None),
                name="grant_to_one_holder",
            )
        ]

    @classmethod
    def current(cls) -> models.QuerySet["Grant"]:
        return cls._default_manager.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()))

    @classmethod
    def held_by(cls, user: User) -> models.QuerySet["Grant"]:
        return cls.current().filter(
            Q(user=user) | Q(team__in=user.team_ids) | Q(facility__in=user.desk_ids)
        )
