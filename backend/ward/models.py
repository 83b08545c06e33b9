import re
from datetime import date

from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Team, User
from backend.core.models import Versioned, note
from backend.core.text import united
from backend.patients.allergies import real_allergies
from backend.patients.models import ChartEntry, Episode, Stay


class BedKind(models.TextChoices):
    WARD = "ward", _("Ward")
    HIGH_DEPENDENCY = "high_dependency", _("High dependency")
    INTENSIVE = "intensive", _("Intensive care")


class Bed(Versioned):
    team = models.ForeignKey(Team, models.PROTECT, related_name="beds")
    name = models.CharField(_("name or number"), max_length=40)
    kind = models.CharField(_("type"), max_length=20, choices=BedKind)
    in_service = models.BooleanField(_("available for referrals"), default=True)
    # The stay that it is occupied by or, until that begins, held for.
    stay = models.OneToOneField(Stay, models.PROTECT, null=True, related_name="bed")

    class Meta:
        db_table = "referrals_bed"
        ordering = ["kind", "name"]
        constraints = [
            models.UniqueConstraint(models.F("team"), Lower("name"), name="bed_name_in_any_case")
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("team", args=[self.team_id])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Bed"]:
        beds = cls._default_manager.all()
        return beds if user.is_admin else beds.filter(team__in=user.team_ids)

    @classmethod
    def free(cls) -> models.QuerySet["Bed"]:
        return cls._default_manager.filter(in_service=True, stay=None)

    @property
    def is_occupied(self) -> bool:
        return self.stay is not None and self.stay.is_current


class Note(ChartEntry):
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = note(_("note"), blank=False)
    is_for_family = models.BooleanField(default=False)  # Then the patient's page shows it.

    class Meta(ChartEntry.Meta):
        db_table = "patients_note"


class Attachment(ChartEntry):
    """A PDF or a photograph. The web process opens neither."""

    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    name = models.CharField(_("what it is"), max_length=120)
    file = models.FileField(max_length=200)
    media_type = models.CharField(max_length=20)
    size = models.PositiveIntegerField()

    class Meta(ChartEntry.Meta):
        db_table = "patients_attachment"

    @property
    def is_picture(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def file_name(self) -> str:
        """What it is, and its day. The ending is ours, so its sender cannot make it a program."""
        words = "-".join(re.findall(r"\w+", self.name))[:60] or "attachment"
        day = timezone.localdate(self.created_at, self.patient.facility.zone)
        return f"{words}-{day}.{self.media_type.partition('/')[2]}"


class Medicine(ChartEntry):
    """One line of an episode's list. A new dose is a new line, which stops this one."""

    class State(models.TextChoices):
        PLANNED = "planned"
        CURRENT = "current"
        STOPPED = "stopped"
        STRUCK_OUT = "struck_out"

    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    name = models.CharField(_("medicine"), max_length=100)
    dose = models.CharField(_("dose, how often and how"), max_length=160)
    is_usual = models.BooleanField(_("they took it before this illness"), default=False)
    starts_on = models.DateField(_("first day"), null=True)  # Of a usual one, it may be unknown.
    stops_on = models.DateField(_("last day"), null=True)
    stopped_at = models.DateTimeField(null=True)
    stop_reason = models.CharField(_("reason"), max_length=160, blank=True)
    replaces = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    allergies_seen = models.TextField()  # By whoever last checked this line against them

    is_measured = True

    class Meta(ChartEntry.Meta):
        ordering = ["created_at", "pk"]

    @property
    def state(self) -> State:
        """Today, or on the day that its episode ended."""
        today = day_of(self.episode)
        if self.struck_out_at:
            return self.State.STRUCK_OUT
        if self.stopped_at or (self.stops_on or today) < today:
            return self.State.STOPPED
        return self.State.PLANNED if (self.starts_on or today) > today else self.State.CURRENT

    @property
    def is_running(self) -> bool:
        return self.state in (self.State.PLANNED, self.State.CURRENT)

    @property
    def needs_allergy_check(self) -> bool:
        """Whether any allergy was added since this line was checked, related to it or not."""
        if self.episode.closed_at or not self.is_running:
            return False
        return bool(real_allergies(united(self.patient.allergies, without=[self.allergies_seen])))

    @property
    def label(self) -> str:
        return f"{self.name}, {self.dose}"

    @property
    def period(self) -> str:
        """In words, such as "from 3 Jan 2027, last day 9 Jan 2027"."""
        stopped_on = self.stopped_at and self.stopped_at.astimezone(self.episode.facility.zone)
        parts = (
            self.is_usual and gettext("taken before this illness"),
            _on(gettext("from %(day)s"), self.starts_on),
            _on(gettext("stopped on %(day)s"), stopped_on) or self.last_day,
            self.stop_reason,
        )
        return ", ".join(part for part in parts if part)

    @property
    def last_day(self) -> str:
        return _on(gettext("last day %(day)s"), self.stops_on)

    @property
    def still_to_come(self) -> str:
        """Those of its days that someone going home must know."""
        first = self.starts_on if self.state == self.State.PLANNED else None
        return ", ".join(filter(None, (_on(gettext("from %(day)s"), first), self.last_day)))


def day_of(episode: Episode) -> date:
    """Today where the patient is, or the day on which the episode ended."""
    return timezone.localdate(episode.closed_at, episode.facility.zone)


def _on(words: str, day: date | None) -> str:
    return words % {"day": date_format(day, "j M Y")} if day else ""
