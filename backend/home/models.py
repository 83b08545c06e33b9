from typing import Any
from uuid import UUID

from django.apps import apps
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import localize
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Team, User
from backend.core.models import Record, Versioned, note
from backend.home.schedule import HOURS
from backend.home.states import Advice, Ending
from backend.patients.models import Episode, Patient, PatientRecord, Timed
from backend.patients.task_kinds import TaskKind

MEASURED = ("spo2", "pulse", "temperature", "systolic", "weight_kg", "drinking")
FURTHER_SIGNS = ("systolic", "weight_kg")
FURTHER_LIMITS = tuple(f"{end}_{sign}" for sign in FURTHER_SIGNS for end in ("low", "high"))


class Drinking(models.IntegerChoices):
    USUAL = 1, _("As usual")
    LESS = 2, _("Less than usual")
    HARDLY = 3, _("Hardly anything")


class HomeReading(PatientRecord, Timed):
    """What a patient or carer sent, or told staff by phone, and the advice that it calls for."""

    sent_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    spo2 = models.PositiveSmallIntegerField(null=True)
    pulse = models.PositiveSmallIntegerField(null=True)
    temperature = models.DecimalField(max_digits=3, decimal_places=1, null=True)
    systolic = models.PositiveSmallIntegerField(null=True)
    diastolic = models.PositiveSmallIntegerField(null=True)
    weight_kg = models.DecimalField(max_digits=4, decimal_places=1, null=True)
    drinking = models.PositiveSmallIntegerField(
        _("drinking fluids"), choices=Drinking, null=True, blank=True
    )
    danger_signs = models.BooleanField(default=False)
    feels_worse = models.BooleanField(default=False)
    # An earlier danger sign or worsening is over.
    feels_better = models.BooleanField(default=False)
    wants_call = models.BooleanField(default=False)
    comment = note(_("anything else"))
    advice = models.CharField(max_length=12, choices=Advice.choices)
    # The task that it gives staff. Empty if it needs none, or if nobody was watching.
    task_kind = models.CharField(max_length=24, blank=True)
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    answer = note(_("what was done"))

    class Meta:
        ordering = ["-counts_from", "-taken_at", "-created_at"]

    @property
    def needs_answer(self) -> bool:
        return bool(self.task_kind) and self.answered_by_id is None

    @classmethod
    def unanswered(cls) -> models.QuerySet["HomeReading"]:
        return cls._default_manager.filter(answered_by=None).exclude(task_kind="")

    @classmethod
    def measured(cls) -> models.QuerySet["HomeReading"]:
        """Those with a measurement. A comment alone does not count as a plan's reading."""
        return cls._default_manager.exclude(**dict.fromkeys(MEASURED))


class Letter(PatientRecord):
    """What the patient is given on going home, and the note that only their doctor's summary has.

    It never changes: a correction is the next version.
    """

    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    summary = note(_("what was wrong, and what was done"), blank=False)
    medicines = note(_("medicines"))
    instructions = note(_("what to do at home"))
    for_doctor = note(_("for the family doctor"))
    version = models.PositiveSmallIntegerField(default=1)
    withdrawn_at = models.DateTimeField(null=True)
    withdrawal_reason = models.CharField(_("reason"), max_length=300, blank=True)

    class Meta:
        ordering = ["-created_at", "-version"]

    @classmethod
    def last_of(cls, episode: Episode) -> "Letter | None":
        """Its last version, which may have been withdrawn."""
        return episode.letters.order_by("-version", "-created_at").first()

    @classmethod
    def with_summary_for(cls, user: User) -> models.QuerySet["Letter"]:
        """Letters whose summary the user may read: with the chart, or as a referrer without it."""
        referrals = apps.get_model("referrals", "Referral").led_to_a_stay()
        theirs = referrals.filter(Q(sender=user.pk) | Q(from_team__in=user.team_ids))
        allowed = Patient.seen_by(user, "patient__")
        if user.is_clinician:
            allowed |= Q(episode__in=theirs.values("episode"))
        return cls._default_manager.filter(allowed)

    @property
    def summary_url(self) -> str:
        return reverse("letter-summary", args=[self.pk])

    @property
    def is_last_version(self) -> bool:
        return self == Letter.last_of(self.episode)

    @property
    def is_in_force(self) -> bool:
        """Whether its medicines may be shown as the ones to take now."""
        return self.withdrawn_at is None and self.is_last_version and self.episode.is_current

    @property
    def caveat(self) -> str:
        """A warning for the top of a printed copy. Empty for a first version that is in force."""
        if self.withdrawn_at:
            return gettext("This letter has been withdrawn. Do not follow it.")
        if not self.is_last_version:
            return gettext("This letter has since been corrected. Do not follow this version.")
        if not self.episode.is_current:
            return gettext(
                "This letter is from an earlier illness. Its medicines may no longer be right."
            )
        corrected = gettext("This letter was corrected on %(day)s. It replaces any earlier copy.")
        day = localize(timezone.localdate(self.created_at))
        return corrected % {"day": day} if self.version > 1 else ""


class MonitoringPlan(PatientRecord, Versioned):
    """A team watches a discharged patient's readings. The limits of SpO2 are on the episode."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+", verbose_name=_("team"))
    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    times_a_day = models.PositiveSmallIntegerField(
        _("readings a day"), choices=[(n, str(n)) for n in HOURS], default=2
    )
    until = models.DateField(_("last day"))
    # A limit makes the plan ask for its sign. A reading at it, or past it, calls for help today.
    low_systolic = models.PositiveSmallIntegerField(
        _("seek help at a systolic pressure of this or less"), null=True
    )
    high_systolic = models.PositiveSmallIntegerField(
        _("seek help at a systolic pressure of this or more"), null=True
    )
    low_weight_kg = models.DecimalField(
        _("seek help at a weight of this or less, kg"), max_digits=4, decimal_places=1, null=True
    )
    high_weight_kg = models.DecimalField(
        _("seek help at a weight of this or more, kg"), max_digits=4, decimal_places=1, null=True
    )
    ended_at = models.DateTimeField(null=True)
    ending = models.CharField(_("why"), max_length=12, choices=Ending.choices, blank=True)

    # The next reading is due after this: the start, the last reading, or a call about a missed one.
    heard_at = models.DateTimeField(default=timezone.now)
    # `pathway` sets these two. No reading is due while the patient is back in hospital.
    reading_due_at = models.DateTimeField(null=True)
    reminded_of = models.DateTimeField(null=True)

    class Meta(PatientRecord.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["patient"], condition=models.Q(ended_at=None), name="one_plan"
            )
        ]

    @classmethod
    def running(cls) -> models.QuerySet["MonitoringPlan"]:
        return cls._default_manager.filter(ended_at=None)

    @classmethod
    def of(cls, patient: Patient) -> "MonitoringPlan | None":
        """The patient's running plan. It reads `patient.running_plans` if a caller has set that."""
        plans = getattr(patient, "running_plans", cls.running().filter(patient=patient))
        return next(iter(plans), None) if patient.home_team_id else None

    @property
    def further_signs(self) -> dict[str, tuple[Any, Any]]:
        """Which of pressure and weight it asks for, each with its low and high limit."""
        limits = {
            sign: (getattr(self, f"low_{sign}"), getattr(self, f"high_{sign}"))
            for sign in FURTHER_SIGNS
        }
        return {sign: pair for sign, pair in limits.items() if any(pair)}

    def further_limits(self) -> list[tuple[str, str]]:
        """The label and value of each limit of pressure or weight that is set."""
        return [self.labelled(name) for name in FURTHER_LIMITS if getattr(self, name)]

    @property
    def hours(self) -> str:
        return ", ".join(f"{hour:02}:00" for hour in HOURS[self.times_a_day])


class Message(PatientRecord):
    """From a patient or carer to the team, or from the team to them."""

    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = note(_("message"))
    video_url = models.URLField(_("link to a video call"), max_length=500, blank=True)

    # Only a message from home has these. `carer_name` is empty if the patient wrote it.
    task_kind = models.CharField(max_length=24, blank=True)
    carer_name = models.CharField(max_length=120, blank=True)
    relation = models.CharField(max_length=60, blank=True)
    phone = models.CharField(_("number to ring"), max_length=40, blank=True)
    ticked_call = models.BooleanField(default=False)  # The text can also ask for a call.
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Message"]:
        """The patient and their carers share one thread, until a death closes it to them."""
        if user.is_staff:
            return super().visible_to(user).select_related("author")
        held = getattr(user, "portal_pass", None)
        if held is None or held.patient.died_at:
            return cls._default_manager.none()
        thread = cls._default_manager.filter(episode__in=held.episodes_followed())
        return thread.select_related("author", "episode")

    @classmethod
    def unanswered(cls) -> models.QuerySet["Message"]:
        return cls._default_manager.filter(answered_by=None).exclude(task_kind="")

    @property
    def is_from_home(self) -> bool:
        return bool(self.task_kind)

    @property
    def wants_call(self) -> bool:
        return self.task_kind == TaskKind.RING


class Pass(PatientRecord):
    """A code that, with the patient's birth date, opens their page.

    The patient's own pass shows every episode. A carer's shows `episode` and those before it.
    Each has a user of its own, so the audit trail tells a carer from the patient, and revoking
    one ends its sessions alone.
    """

    holder = models.OneToOneField(User, models.PROTECT, related_name="portal_pass")
    carer_name = models.CharField(_("the carer's name"), max_length=120, blank=True)
    relation = models.CharField(_("how they are related"), max_length=60, blank=True)
    phone = models.CharField(_("their phone number"), max_length=40, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    wrong_guesses = models.PositiveSmallIntegerField(default=0)

    code = ""  # Set only on a pass that was just issued. The database has only its digest.

    class Meta(PatientRecord.Meta):
        db_table = "portal_pass"
        verbose_name_plural = "passes"

    def get_absolute_url(self) -> str:
        return reverse("episode-passes", args=[Episode.current_of(self.patient).pk])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Pass"]:
        """Staff see all of a patient's passes, and the patient sees those of their carers."""
        if user.is_staff:
            return super().visible_to(user).select_related("holder")
        own = cls._default_manager.filter(holder=user, carer_name="").values("patient")
        carers = cls._default_manager.exclude(carer_name="").select_related("holder", "episode")
        return carers.filter(patient__in=own)

    @classmethod
    def working(cls, patient: Patient) -> models.QuerySet["Pass"]:
        lasting = {"holder__is_active": True, "holder__expires_at__gt": timezone.now()}
        return cls._default_manager.filter(patient=patient, **lasting).select_related("holder")

    @classmethod
    def following(cls, patient: Patient) -> models.QuerySet["Pass"]:
        """The passes that work, and that show the current episode."""
        is_current = models.Q(carer_name="") | models.Q(episode=Episode.current_of(patient))
        return cls.working(patient).filter(is_current)

    @property
    def follows_now(self) -> bool:
        """A carer follows a later episode only once the patient or staff have confirmed it."""
        return not self.carer_name or self.episode.is_current

    def episodes_followed(self) -> models.QuerySet[Episode]:
        episodes = Episode.objects.filter(patient=self.patient_id, merged_into=None)
        if self.follows_now:
            return episodes
        ended_before = models.Q(closed_at__lte=self.episode.closed_at or self.episode.created_at)
        return episodes.filter(ended_before | models.Q(pk=self.episode_id))

    @property
    def cared_for(self) -> str:
        """What a carer's page calls the patient. Empty for the patient's own."""
        return (self.patient.given_name or self.patient.family_name) if self.carer_name else ""


class Sighting(Record):
    """A record that a patient or carer opened a piece of news on the patient's page."""

    held = models.ForeignKey(Pass, models.CASCADE, related_name="sightings")
    subject_id = models.UUIDField()  # Of a message, a note, a report, a letter or an event

    class Meta:
        ordering = ["created_at"]
        constraints = [models.UniqueConstraint(fields=["held", "subject_id"], name="seen_once")]

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Sighting"]:
        if not user.is_staff:
            return super().visible_to(user)
        return cls._default_manager.filter(Patient.seen_by(user, "held__patient__"))

    @property
    def patient_pk(self) -> UUID:
        return self.held.patient_pk
