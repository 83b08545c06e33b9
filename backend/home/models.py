from datetime import datetime, time, timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Team, User
from backend.core.models import Versioned, note
from backend.home.schedule import HOURS
from backend.patients.models import EpisodeRecord, TaskKind


class Advice(models.TextChoices):
    """From least to most."""

    CARRY_ON = "carry_on", _("No action needed")
    SEEK_HELP = "seek_help", _("Told to seek help today")
    EMERGENCY = "emergency", _("Told to call the emergency number")


class Drinking(models.IntegerChoices):
    USUAL = 1, _("As usual")
    LESS = 2, _("Less than usual")
    HARDLY = 3, _("Hardly anything")


class HomeReading(EpisodeRecord):
    """What a patient or carer sent, or told staff by phone, and the advice that it calls for."""

    sent_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    taken_at = models.DateTimeField(default=timezone.now)
    spo2 = models.PositiveSmallIntegerField(null=True)
    pulse = models.PositiveSmallIntegerField(null=True)
    temperature = models.DecimalField(max_digits=3, decimal_places=1, null=True)
    drinking = models.PositiveSmallIntegerField(
        _("drinking"), choices=Drinking, null=True, blank=True
    )
    danger_signs = models.BooleanField(default=False)
    feels_worse = models.BooleanField(default=False)
    # An earlier danger sign or worsening is over.
    feels_better = models.BooleanField(default=False)
    wants_call = models.BooleanField(default=False)
    comment = note(_("anything else"))
    advice = models.CharField(max_length=12, choices=Advice)
    # What staff must do about it. Empty too if it came when nobody was watching.
    task_kind = models.CharField(max_length=24, blank=True)
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    answer = note(_("what was done"))

    class Meta:
        ordering = ["-taken_at", "-created_at"]

    @property
    def needs_answer(self) -> bool:
        return bool(self.task_kind) and self.answered_by_id is None

    @classmethod
    def measured(cls) -> models.QuerySet["HomeReading"]:
        """Words alone are not the reading that a plan waits for."""
        return cls._default_manager.exclude(spo2=None, pulse=None, temperature=None, drinking=None)


class Letter(EpisodeRecord):
    """What the patient is given on going home. All of it is written for them to read."""

    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    summary = note(_("what was wrong, and what was done"), blank=False)
    medicines = note(_("medicines"))
    instructions = note(_("what to do at home"))


class Ending(models.TextChoices):
    RECOVERED = "recovered", _("The patient has recovered")
    OTHER_CARE = "other_care", _("Others now care for the patient")
    UNWANTED = "unwanted", _("The patient no longer wants it")
    DIED = "died", _("The patient has died")
    RAN_OUT = "ran_out", _("It ran its course")


class MonitoringPlan(EpisodeRecord, Versioned):
    """A team watches a discharged patient's readings. Its limits of SpO2 are the episode's."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+", verbose_name=_("team"))
    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    times_a_day = models.PositiveSmallIntegerField(
        _("readings a day"), choices=[(n, str(n)) for n in HOURS], default=2
    )
    until = models.DateField(_("last day"))
    ended_at = models.DateTimeField(null=True)
    ending = models.CharField(_("why"), max_length=12, choices=Ending, blank=True)

    # `pathway` keeps these. The first is None while the patient is back in hospital.
    reading_due_at = models.DateTimeField(null=True)
    reminded_of = models.DateTimeField(null=True)

    @classmethod
    def running(cls) -> models.QuerySet["MonitoringPlan"]:
        return cls._default_manager.filter(ended_at=None)

    @property
    def hours(self) -> str:
        return ", ".join(f"{hour:02}:00" for hour in HOURS[self.times_a_day])

    @property
    def ends_at(self) -> datetime:
        return datetime.combine(self.until + timedelta(days=1), time(), self.patient.facility.zone)


class Message(EpisodeRecord):
    """From a patient or carer to the team, or from the team to them."""

    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = note(_("message"))
    video_url = models.URLField(_("link to a video call"), max_length=500, blank=True)

    # Only of one from home. The carer's name is empty for the patient's own.
    task_kind = models.CharField(max_length=24, blank=True)
    carer_name = models.CharField(max_length=120, blank=True)
    relation = models.CharField(max_length=60, blank=True)
    phone = models.CharField(_("number to ring"), max_length=40, blank=True)
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Message"]:
        """The patient and their carers share one thread, until a death closes it to them."""
        if user.is_staff:
            return super().visible_to(user).select_related("author")
        followed = user.followed.first()
        if followed is None or followed.patient.last_illness:
            return cls._default_manager.none()
        thread = cls._default_manager.filter(episode__patient=followed.patient_id)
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
