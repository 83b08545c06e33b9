from typing import Self
from uuid import UUID, uuid4

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Team, User
from backend.accounts.roles import Role
from backend.core.models import Record, Versioned, note
from backend.patients.episode_states import Ceiling, Isolation
from backend.patients.models import (
    CHOSEN_URGENCIES,
    Episode,
    EpisodeRecord,
    Event,
    Grant,
    Patient,
    Stay,
)
from backend.patients.places import Place
from backend.patients.responsibility import responsible_for
from backend.referrals.states import MOVES, OPEN, UNDER_WAY, Side, State
from backend.ward.models import Bed, BedKind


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
    medicines = note(_("medicines"))
    treatments = note(_("treatments given"))
    laboratory = note(_("laboratory results"))
    imaging = note(_("other imaging"))
    isolation = models.CharField(
        _("isolation"), max_length=12, choices=Isolation.choices, blank=True
    )
    ceiling = models.CharField(
        _("ceiling of care"), max_length=15, choices=Ceiling.choices, blank=True
    )
    callback = models.CharField(_("number to call back"), max_length=40, blank=True)
    offered = models.JSONField(default=dict)  # By field, each value the chart has given this draft
    as_sent = models.JSONField(null=True)  # The identity, observations and scans at that moment

    request_id = models.UUIDField(default=uuid4, db_index=True)  # Kept when it is sent elsewhere
    state = models.CharField(
        max_length=12, choices=State.choices, default=State.DRAFT.value, db_index=True
    )
    urgency = models.CharField(max_length=12, choices=CHOSEN_URGENCIES)  # Raised with the patient's
    # None if triage sent it
    from_team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+")
    sender = models.ForeignKey(User, models.PROTECT, related_name="+")
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    decision = note(_("decision"))
    # The stay with the receiving team. It is made when they accept, and begins on arrival.
    stay = models.OneToOneField(Stay, models.SET_NULL, null=True, related_name="referral")
    # `pathway` copies these two from the referral's open task.
    overdue = models.BooleanField(default=False)
    due_at = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)
    acknowledged_at = models.DateTimeField(null=True)

    class Meta(EpisodeRecord.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["episode"],
                condition=Q(state__in=tuple(map(str, OPEN))),
                name="one_open_referral",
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
        allowed |= Q(team__in=user.team_ids, sent_at__isnull=False)
        allowed |= Q(episode__patient__facility__in=user.desk_ids)
        allowed |= Q(episode__stay__facility__in=user.desk_ids)
        return super().visible_to(user).filter(allowed)

    @classmethod
    def led_to_a_stay(cls) -> models.QuerySet["Referral"]:
        return cls._default_manager.filter(state=State.ARRIVED)

    @property
    def is_under_way(self) -> bool:
        return self.state in UNDER_WAY

    @property
    def is_with_team(self) -> bool:
        """Whether it brought the patient to the team that has them now."""
        return bool(self.stay and self.stay.is_current and self.stay.team_id)

    @property
    def bed(self) -> Bed | None:
        return getattr(self.stay, "bed", None)

    @property
    def senders(self) -> Place:
        """The sending side. While it still has the patient, that is whoever is responsible."""
        episode, team = self.episode, self.from_team
        if episode.closed_at is None and episode.stay.team_id == self.from_team_id:
            return responsible_for(episode)
        return Place(team.facility, team) if team else Place(episode.patient.facility)

    @property
    def receivers(self) -> Place | None:
        """A referral to a triage desk is to all of that facility's triage."""
        if (team := self.team) is None:
            return None
        return Place(team.facility, team if team.takes_referrals else None)

    def is_on_side(self, user: User, side: Side) -> bool:
        """Whether the user may act for this side. `Side` says who belongs to each."""
        if side is Side.SENDER:
            is_reporter = user.pk == self.sender_id and user.role == Role.RADIOLOGIST
            return is_reporter or self.senders.includes(user)
        is_receiver = bool(self.sent_at and self.receivers and self.receivers.includes(user))
        is_theirs = self.state == State.SENT or self.owner_id == user.pk
        return is_receiver and (side is Side.RECEIVER or is_theirs)

    def may_move(self, user: User, target: State) -> bool:
        move = MOVES[target]
        return self.state in move.sources and self.is_on_side(user, move.side)


SHEET_FIELDS = (
    *("sent_urgency", "reason", "bed_kind", "condition", "oxygen_need", "history", "allergies"),
    *("medicines", "treatments", "laboratory", "imaging", "isolation", "ceiling", "callback"),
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
