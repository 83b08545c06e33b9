from typing import Self
from uuid import UUID, uuid4

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Role, Team, User
from backend.core.models import Record, Versioned, note
from backend.patients.models import (
    Ceiling,
    Episode,
    EpisodeRecord,
    Event,
    Grant,
    Isolation,
    Patient,
)
from backend.patients.responsibility import Party
from backend.patients.severity import CHOSEN_URGENCIES
from backend.referrals.states import MOVES, OPEN, UNDER_WAY, Side, State


class BedKind(models.TextChoices):
    WARD = "ward", _("Ward")
    HIGH_DEPENDENCY = "high_dependency", _("High dependency")
    INTENSIVE = "intensive", _("Intensive care")


class Referral(EpisodeRecord, Versioned):
    """One sheet to one team. From `sent` on, the sheet's fields never change."""

    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, verbose_name=_("send to"))
    sent_urgency = models.CharField(_("urgency"), max_length=12, choices=CHOSEN_URGENCIES)
    reason = note(_("diagnosis or reason for referral"))
    bed_kind = models.CharField(_("bed needed"), max_length=20, choices=BedKind, blank=True)
    condition = note(_("current condition"))
    oxygen_need = note(_("oxygen need"))
    history = note(_("personal history"))
    allergies = note(_("allergies"))
    treatments = note(_("treatments given"))
    laboratory = note(_("laboratory results"))
    imaging = note(_("other imaging"))
    isolation = models.CharField(_("isolation"), max_length=12, choices=Isolation, blank=True)
    ceiling = models.CharField(_("ceiling of care"), max_length=15, choices=Ceiling, blank=True)
    callback = models.CharField(_("number to call back"), max_length=40, blank=True)
    offered = models.JSONField(default=dict)  # By field, each value the chart has given this draft
    as_sent = models.JSONField(null=True)  # The identity, observations and scans at that moment

    request_id = models.UUIDField(default=uuid4, db_index=True)  # Kept when it is sent elsewhere
    state = models.CharField(max_length=12, choices=State, default=State.DRAFT, db_index=True)
    urgency = models.CharField(max_length=12, choices=CHOSEN_URGENCIES)  # Rises with the patient's
    from_team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+")  # Or triage
    sender = models.ForeignKey(User, models.PROTECT, related_name="+")
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    decision = note(_("decision"))
    # Of its open task, from which `pathway` copies them.
    overdue = models.BooleanField(default=False)
    due_at = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)
    acknowledged_at = models.DateTimeField(null=True)

    class Meta(EpisodeRecord.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["episode"], condition=Q(state__in=OPEN), name="one_open_referral"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("referral", args=[self.pk])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Referral"]:
        """A team sees the referrals made to it and by it, not the patient's others."""
        grants = Grant.held_by(user)
        in_emergency = Q(episode__patient__in=grants.filter(user=user).values("episode__patient"))
        allowed = Q(pk__in=grants.values("source_id")) | (in_emergency & Q(sent_at__isnull=False))
        allowed |= Q(from_team__in=user.team_ids) | Q(sender=user.pk)
        allowed |= Q(episode__patient__facility__in=user.desk_ids)
        return super().visible_to(user).filter(allowed)

    @property
    def is_under_way(self) -> bool:
        return self.state in UNDER_WAY

    @classmethod
    def stay_of(cls, episode: Episode) -> "Referral | None":
        """The one that brought the patient to the team which has them now."""
        if episode.closed_at or not episode.responsible_team_id:
            return None
        return episode.referrals.filter(
            state=State.ARRIVED, team=episode.responsible_team_id
        ).first()

    @property
    def senders(self) -> Party:
        return Party(self.episode, self.from_team)

    def is_on_side(self, user: User, side: Side) -> bool:
        if side is Side.SENDER:
            is_reporter = user.pk == self.sender_id and user.role == Role.RADIOLOGIST
            return is_reporter or self.senders.includes(user)
        is_receiver = self.sent_at is not None and self.team_id in user.team_ids
        is_theirs = self.state == State.SENT or self.owner_id == user.pk
        return is_receiver and (side is Side.RECEIVER or is_theirs)

    def may_move(self, user: User, target: State) -> bool:
        move = MOVES[target]
        return self.state in move.sources and self.is_on_side(user, move.side)


SHEET_FIELDS = (
    *("sent_urgency", "reason", "bed_kind", "condition", "oxygen_need", "history", "allergies"),
    *("treatments", "laboratory", "imaging", "isolation", "ceiling", "callback"),
)


class ReferralRecord(Record):
    """Something that belongs to a referral, and is seen by whoever sees that."""

    referral = models.ForeignKey(Referral, models.PROTECT, related_name="%(class)s_set")

    class Meta:
        abstract = True
        ordering = ["created_at"]

    def get_absolute_url(self) -> str:
        return reverse("referral", args=[self.referral_id])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Self]:
        records = cls._default_manager.select_related("referral__episode")
        return records.filter(referral__in=Referral.visible_to(user))

    @property
    def episode(self) -> Episode:
        return self.referral.episode

    @property
    def patient_pk(self) -> UUID:
        return self.referral.patient_pk

    @property
    def patient(self) -> Patient:
        return self.referral.patient


class Entry(ReferralRecord):
    """An event on a timeline: a move, a change since the sheet was sent, or a comment."""

    class Kind(models.TextChoices):
        MOVE = "move"
        UPDATE = "update"
        COMMENT = "comment"

    kind = models.CharField(max_length=8, choices=Kind)
    event = models.ForeignKey(Event, models.PROTECT, related_name="+")

    class Meta(ReferralRecord.Meta):
        verbose_name_plural = "entries"

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Entry"]:
        return super().visible_to(user).select_related("event__actor")


class Opinion(ReferralRecord):
    """A question to another team, which may see the patient until `expires_at`."""

    team = models.ForeignKey(Team, models.PROTECT)
    asked_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    question = note(_("question"), blank=False)
    expires_at = models.DateTimeField()
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    answer = note(_("opinion"))

    @property
    def is_open(self) -> bool:
        return self.answered_by_id is None and self.expires_at > timezone.now()


class Bed(Versioned):
    team = models.ForeignKey(Team, models.PROTECT, related_name="beds")
    name = models.CharField(_("name or number"), max_length=40)
    kind = models.CharField(_("type"), max_length=20, choices=BedKind)
    in_service = models.BooleanField(_("available for referrals"), default=True)
    held_for = models.OneToOneField(Referral, models.PROTECT, null=True, related_name="bed")

    class Meta:
        ordering = ["kind", "name"]
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="bed_name_once")]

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
        return cls._default_manager.filter(in_service=True, held_for=None)
