from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Team, User
from backend.core.models import Record, note
from backend.patients.models import EpisodeRecord

LONGEST_VIEW = 300


class Meeting(Record):
    """One sitting of a team. It holds no patient data: decided cases point to it."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="meetings")
    presenter = models.ForeignKey(User, models.PROTECT, related_name="+")
    attendees = models.ManyToManyField(User, related_name="+")
    case_id = models.UUIDField(null=True)  # The case that everyone is shown now
    view = models.CharField(max_length=LONGEST_VIEW, blank=True)  # The end of a link to its CT
    ended_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "referrals_meeting"
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(fields=["team"], condition=Q(ended_at=None), name="one_sitting")
        ]

    def __str__(self) -> str:
        return str(self.team)

    def get_absolute_url(self) -> str:
        return reverse("meeting", args=[self.pk])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Meeting"]:
        meetings = cls._default_manager.select_related("team__facility", "presenter")
        return meetings.filter(team__in=user.team_ids)


class Case(EpisodeRecord):
    """A patient on a team's agenda. It stays there, from meeting to meeting, until decided."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    listed_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    question = note(_("question"), blank=False)
    closed_at = models.DateTimeField(null=True)  # Decided, or taken off the agenda

    meeting = models.ForeignKey(Meeting, models.PROTECT, null=True, related_name="cases")
    decision = note(_("decision"))
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    present = models.ManyToManyField(User, related_name="+", verbose_name=_("who was there"))

    class Meta:
        db_table = "referrals_case"
        ordering = ["created_at"]

    @classmethod
    def agenda(cls, user: User, team: Team) -> models.QuerySet["Case"]:
        return cls.visible_to(user).filter(team=team, closed_at=None).select_related("listed_by")
