from copy import copy
from datetime import datetime
from functools import cached_property
from typing import Any, Self
from uuid import UUID

from django.apps import apps
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Facility, Membership, Team, User
from backend.audit.models import AuditEntry
from backend.core.folding import folded_words
from backend.core.models import Record, Versioned, note
from backend.core.text import without_direction_controls
from backend.patients.numbers import LONGEST_ISSUER, LONGEST_NUMBER, Number, number_key
from backend.patients.support import BY_DEVICE, Device, Usual
from inference.reading.identity import age_on

USUAL_DEVICES = [choice for choice in Device.choices if choice[0] in BY_DEVICE]


class Sex(models.TextChoices):
    FEMALE = "F", _("Female")
    MALE = "M", _("Male")
    UNKNOWN = "U", _("Other or not known")


class Patient(Versioned):
    facility = models.ForeignKey(Facility, models.PROTECT)
    record_number = models.CharField(_("record number"), max_length=64)
    family_name = models.CharField(_("family name"), max_length=100)
    given_name = models.CharField(_("given name"), max_length=100, blank=True)
    birth_date = models.DateField(_("date of birth"), null=True, db_index=True)
    estimated_age = models.PositiveSmallIntegerField(_("estimated age"), null=True)
    sex = models.CharField(_("sex"), max_length=1, choices=Sex, default=Sex.UNKNOWN)
    phone = models.CharField(_("phone number"), max_length=40, blank=True)
    address = models.CharField(_("address"), max_length=300, blank=True)
    family_doctor = models.CharField(_("family doctor or home clinic"), max_length=300, blank=True)
    next_of_kin = models.CharField(_("next of kin, and how related"), max_length=160, blank=True)
    next_of_kin_phone = models.CharField(_("their phone number"), max_length=40, blank=True)
    history = note(_("personal history"))
    allergies = note(_("allergies"))
    usual_oxygen_device = models.CharField(
        _("usual breathing support"), max_length=10, choices=USUAL_DEVICES, blank=True
    )
    usual_oxygen_flow = models.DecimalField(
        _("usual oxygen, L/min"), max_digits=4, decimal_places=2, null=True
    )
    died_at = models.DateTimeField(null=True)
    # The team of their monitoring plan, while one runs. `pathway` copies it from there.
    home_team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+")
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, related_name="duplicates")

    # What searches and the uniqueness check compare: no case, accents or punctuation.
    name_key = models.TextField(editable=False)
    number_key = models.TextField(editable=False)

    class Meta:
        ordering = ["name_key", "birth_date", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["facility", "number_key"], name="record_number_once")
        ]

    def save(self, *, update_fields: Any = None, **options: Any) -> None:
        self.name_key = " ".join(folded_words(f"{self.family_name} {self.given_name}"))
        # Where an upgrade found two charts with one number, the second's key ends in " +".
        if self.number_key.split()[:1] != [key := number_key(self.record_number)]:
            self.number_key = key
        fields = update_fields and [*update_fields, "name_key", "number_key"]
        super().save(update_fields=fields, **options)

    def get_absolute_url(self) -> str:
        return reverse("patient", args=[self.pk])

    def refresh_from_db(self, *args: Any, **options: Any) -> None:
        for name in ("identifiers", "record_number_keys"):
            vars(self).pop(name, None)
        super().refresh_from_db(*args, **options)

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Patient"]:
        return cls._default_manager.select_related("facility").filter(cls.seen_by(user))

    @classmethod
    def seen_by(cls, user: User, via: str = "") -> Q:
        """Triage and radiology see their facilities' patients. Anyone else needs a grant.

        `via` leads from the rows that are filtered to their patient.
        """
        if not user.is_clinician:
            return Q(pk__in=[])
        grants = apps.get_model("patients", "Grant").held_by(user)
        allowed = Q((f"{via}pk__in", grants.values("episode__patient")))
        if user.desk_ids:
            allowed |= Q((f"{via}facility__in", user.desk_ids))
        return allowed

    @classmethod
    def numbered(cls, facility_id: UUID, number: str) -> "Patient | None":
        """For a number with no issuer: the chart whose record number it is, or else the only one
        that has it as an identifier. After a merge, the chart that was kept."""
        key, charts = number_key(number), cls._default_manager.filter(facility=facility_id)
        if chart := charts.filter(number_key=key).first():
            return chart.kept
        others = charts.filter(
            pk__in=Identifier.standing().filter(number_key=key).values("patient")
        )
        return others[0] if len(others) == 1 else None

    @classmethod
    def known_as(cls, facility: Facility, number: Number) -> "Patient | None":
        """The facility's chart with this number from this issuer, or the one that it has joined."""
        issuer, key = number.keys
        held = Identifier.standing().filter(facility=facility, issuer_key=issuer, number_key=key)
        charts = cls._default_manager.filter(facility=facility)
        chart = charts.filter(number_key=key).first() if facility.issues(number.issuer) else None
        chart = chart or charts.filter(pk__in=held.values("patient")).first()
        return chart and chart.kept

    @property
    def kept(self) -> "Patient":
        """This chart or, if it has been merged, the one that remains."""
        return self.merged_into.kept if self.merged_into else self

    @property
    def patient_pk(self) -> UUID:
        return self.pk

    @property
    def patient(self) -> Self:
        return self

    @property
    def name(self) -> str:
        return name_of(self.family_name, self.given_name)

    @property
    def label(self) -> str:
        return label_of(self.family_name, self.given_name, self.record_number)

    @property
    def is_temporary(self) -> bool:
        return self.birth_date is None

    @property
    def age_years(self) -> int | None:
        return self.age_at(timezone.now())

    @property
    def usual_support(self) -> Usual:
        return Usual(self.usual_oxygen_device, self.usual_oxygen_flow)

    @property
    def is_watched(self) -> bool:
        """Whether anyone is told of what they send from home."""
        return self.home_team_id is not None or self.episodes.filter(closed_at=None).exists()

    @cached_property
    def record_number_keys(self) -> set[str]:
        """Its own, and those of the charts that were merged into it. A scanner may use any."""
        merged = (key for one in self.duplicates.all() for key in one.record_number_keys)
        return {number_key(self.record_number), *merged}

    @cached_property
    def identifiers(self) -> list["Identifier"]:
        return [one for one in self.identifier_set.all() if one.removed_at is None]

    def has_number(self, number: Number) -> bool:
        if self.facility.issues(number.issuer) and number.keys[1] in self.record_number_keys:
            return True
        return any(one.number.keys == number.keys for one in self.identifiers)

    def as_it_is(self) -> Self:
        """A copy that keeps today's name and numbers, whatever becomes of the chart."""
        frozen = copy(self)
        frozen.identifiers, frozen.record_number_keys  # noqa: B018 - each is kept once it is read
        return frozen

    def age_at(self, moment: datetime) -> int | None:
        """By the calendar of the patient's facility, whoever is asking."""
        day = timezone.localdate(moment, self.facility.zone)
        return age_on(day, self.birth_date) if self.birth_date else self.estimated_age

    def audit_entries(self) -> models.QuerySet[AuditEntry]:
        """Of this chart and those merged with it. An undone merge counts until its undo."""
        ids, reached = set[UUID](), {self.pk}
        while reached - ids:
            ids |= reached
            merges = Merge.objects.filter(Q(kept__in=ids) | Q(duplicate__in=ids), undone_at=None)
            reached = {pk for pair in merges.values_list("kept", "duplicate") for pk in pair}
        about = Q(patient_id__in=ids)
        for undone in Merge.objects.filter(duplicate__in=ids, undone_at__isnull=False):
            about |= Q(patient_id=undone.kept_id, at__range=(undone.created_at, undone.undone_at))
        return AuditEntry.objects.filter(about)

    def is_at_desk_of(self, user: User) -> bool:
        return self.facility_id in user.desk_ids

    def clinicians(self) -> models.QuerySet[User]:
        """Those who see the chart in the course of their work."""
        grants = apps.get_model("patients", "Grant").current().filter(episode__patient=self)
        members = Membership.objects.filter(team__in=grants.values("team")).values("user")
        people = User.objects.filter(pk__in=members, is_active=True)
        hosts = grants.exclude(facility=None).values_list("facility", flat=True)
        for facility_id in {self.facility_id, *hosts}:
            people |= User.at_desk_of(facility_id)
        return people


def name_of(family_name: str, given_name: str) -> str:
    return without_direction_controls(", ".join(filter(None, (family_name.upper(), given_name))))


def label_of(family_name: str, given_name: str, record_number: str) -> str:
    return f"{name_of(family_name, given_name)} ({record_number})"


class Identifier(Record):
    """A number that the patient has besides their record number. A merge takes it along."""

    patient = models.ForeignKey(Patient, models.PROTECT, related_name="identifier_set")
    issuer = models.CharField(_("its issuer"), max_length=LONGEST_ISSUER)
    value = models.CharField(_("identifier"), max_length=LONGEST_NUMBER)
    removed_at = models.DateTimeField(null=True)

    # One person can have a chart at each facility, and so a number is unique only there.
    facility = models.ForeignKey(Facility, models.PROTECT, related_name="+")
    issuer_key = models.TextField(editable=False)
    number_key = models.TextField(editable=False)

    class Meta:
        ordering = ["created_at", "pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["number_key", "issuer_key", "facility"],
                condition=Q(removed_at=None),
                name="identifier_once",
            )
        ]

    def save(self, **options: Any) -> None:
        self.facility_id = self.patient.facility_id
        self.issuer_key, self.number_key = self.number.keys
        super().save(**options)

    def get_absolute_url(self) -> str:
        return self.patient.get_absolute_url()

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Identifier"]:
        return cls._default_manager.filter(Patient.seen_by(user, "patient__"))

    @classmethod
    def standing(cls) -> models.QuerySet["Identifier"]:
        return cls._default_manager.filter(removed_at=None)

    @property
    def patient_pk(self) -> UUID:
        return self.patient_id

    @property
    def number(self) -> Number:
        return Number(self.issuer, self.value)

    @property
    def label(self) -> str:
        return f"{self.issuer} {self.value}"


class Merge(Record):
    """A duplicate chart folded into another, with what it takes to undo that."""

    duplicate = models.ForeignKey(Patient, models.PROTECT, related_name="+")
    kept = models.ForeignKey(Patient, models.PROTECT, related_name="merges")
    moved = models.ManyToManyField("patients.Episode", related_name="+")
    merged_by = models.ForeignKey(User, models.PROTECT)
    reason = models.CharField(_("reason"), max_length=300)
    # For the undoing: what was rewritten and which rows went where. See `merges.rewriting`.
    rewritten = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    folded = models.JSONField(default=list, encoder=DjangoJSONEncoder)
    others = models.JSONField(default=list, encoder=DjangoJSONEncoder)
    undone_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]

    def get_absolute_url(self) -> str:
        return self.kept.get_absolute_url()

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Merge"]:
        return cls._default_manager.filter(kept__in=Patient.visible_to(user))

    @property
    def patient_pk(self) -> UUID:
        return self.kept_id

    @property
    def patient(self) -> Patient:
        return self.kept
