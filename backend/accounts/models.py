from functools import cached_property
from typing import Any, ClassVar
from uuid import UUID
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import ASCIIUsernameValidator
from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.roles import CLINICAL_ROLES, DESK_ROLES, Role
from backend.core.models import Record, Versioned


class Facility(Versioned):
    name = models.CharField(_("name"), max_length=120)
    time_zone = models.CharField(_("time zone"), max_length=60)
    phone = models.CharField(_("phone number for patients"), max_length=40)
    emergency_number = models.CharField(_("emergency number"), max_length=20)
    issuer = models.CharField(_("issuer of its record numbers"), max_length=64, blank=True)
    video_url = models.URLField(_("address of its video service"), blank=True)
    keep_years = models.PositiveSmallIntegerField(_("years to keep a chart"), null=True, blank=True)
    erases_from = models.DateTimeField(null=True)

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "facilities"
        constraints = [models.UniqueConstraint(Lower("name"), name="facility_name_in_any_case")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("network")

    @classmethod
    def visible_to(cls, user: "User") -> models.QuerySet["Facility"]:
        return cls._default_manager.all() if user.is_staff else super().visible_to(user)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def issues(self, issuer: str) -> bool:
        """Whether a record number from this issuer is one of this facility's."""
        return issuer.casefold() == self.issuer.casefold()


class UserManager(BaseUserManager["User"]):
    def create_superuser(self, username: str, password: str, **_fields: Any) -> "User":
        """The first administrator, from `lungline createsuperuser`."""
        user = self.model(username=username, name=username, role=Role.ADMIN)
        user.set_password(password)
        user.save()
        return user


class User(Versioned, AbstractBaseUser):
    """A member of staff, another system, or the account of a patient's or carer's slip."""

    username = models.CharField(
        _("username"), max_length=150, unique=True, validators=[ASCIIUsernameValidator()]
    )
    name = models.CharField(_("name"), max_length=120)
    email = models.EmailField(_("e-mail address"), blank=True)
    role = models.CharField(_("role"), max_length=20, choices=Role.choices, db_index=True)
    facility = models.ForeignKey(
        Facility, models.PROTECT, null=True, blank=True, verbose_name=_("facility")
    )
    also_at = models.ManyToManyField(
        Facility, blank=True, related_name="+", verbose_name=_("also works at")
    )
    language = models.CharField(_("language"), max_length=5, choices=settings.LANGUAGES, blank=True)
    single_sign_on = models.BooleanField(_("uses single sign-on"), default=False)
    is_active = models.BooleanField(default=True)
    is_system = models.BooleanField(default=False)  # Another system, which files by HL7
    expires_at = models.DateTimeField(null=True)
    times_signed_out = models.PositiveIntegerField(default=0)  # Raised to end every session
    off_duty_since = models.DateTimeField(null=True)
    # Who took over from them as they went off duty, if anyone did.
    relieved_by = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")

    objects: ClassVar[UserManager] = UserManager()
    USERNAME_FIELD = "username"

    invitation = ""  # A link to pass on to them. It is never stored.

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(Lower("username"), name="username_in_any_case"),
            models.UniqueConstraint(
                Lower("email"),
                condition=models.Q(single_sign_on=True, is_active=True),
                name="one_account_for_each_sign_on",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("network")

    @classmethod
    def visible_to(cls, user: "User") -> models.QuerySet["User"]:
        staff = cls._default_manager.exclude(role=Role.PATIENT).filter(is_system=False)
        return staff if user.is_admin else staff.none()

    @classmethod
    def at_desk_of(cls, facility_id: UUID, *roles: str) -> models.QuerySet["User"]:
        """The facility's active triage and radiology staff, or only those with one of `roles`."""
        visiting = cls.also_at.through.objects.filter(facility=facility_id).values("user")
        here = models.Q(facility=facility_id) | models.Q(pk__in=visiting)
        return cls._default_manager.filter(here, role__in=roles or DESK_ROLES, is_active=True)

    def get_session_auth_hash(self) -> str:
        """A session ends when this changes."""
        return super().get_session_auth_hash() + str(self.times_signed_out or "")

    @property
    def zone(self) -> ZoneInfo:
        return self.facility.zone if self.facility else ZoneInfo(settings.TIME_ZONE)

    @property
    def can_sign_in(self) -> bool:
        return self.is_active and (self.expires_at is None or self.expires_at > timezone.now())

    @property
    def is_on_duty(self) -> bool:
        return self.off_duty_since is None

    @property
    def is_staff(self) -> bool:
        return self.role != Role.PATIENT

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    @property
    def is_clinician(self) -> bool:
        return self.role in CLINICAL_ROLES

    @property
    def is_lead(self) -> bool:
        return any(membership.is_lead for membership in self.current_memberships)

    @property
    def takes_referrals(self) -> bool:
        return any(membership.team.takes_referrals for membership in self.current_memberships)

    @property
    def team_ids(self) -> set[UUID]:
        return {membership.team_id for membership in self.current_memberships}

    @property
    def care_teams(self) -> list["Team"]:
        return [one.team for one in self.current_memberships if not one.team.is_reading_group]

    @cached_property
    def desk_ids(self) -> set[UUID]:
        """The facilities at whose triage or radiology they work."""
        if self.role not in DESK_ROLES or self.facility_id is None:
            return set()
        others = User.also_at.through.objects.filter(user=self).values_list("facility", flat=True)
        return {self.facility_id, *others}

    @cached_property
    def current_memberships(self) -> list["Membership"]:
        return list(self.memberships.select_related("team")) if self.is_clinician else []


class Team(Versioned):
    facility = models.ForeignKey(Facility, models.PROTECT, verbose_name=_("facility"))
    name = models.CharField(_("name"), max_length=120)
    phone = models.CharField(_("phone number"), max_length=40)
    takes_referrals = models.BooleanField(
        _("takes referrals"), default=True, help_text=_("Leave this off for a triage desk.")
    )
    is_reading_group = models.BooleanField(default=False)
    reads_for = models.ManyToManyField(Facility, related_name="+", verbose_name=_("reads for"))

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return f"{self.name}, {self.facility}"

    def get_absolute_url(self) -> str:
        return reverse("team", args=[self.pk])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Team"]:
        teams = cls._default_manager.select_related("facility")
        return teams if user.is_staff else teams.none()

    @property
    def is_desk(self) -> bool:
        return not (self.takes_referrals or self.is_reading_group)

    @property
    def is_staffed(self) -> bool:
        return self.memberships.filter(user__is_active=True).exists()


class ReadingGroup(Team):
    """A team of radiologists who read the scans of several facilities."""

    class Meta:
        proxy = True

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Any]:
        return super().visible_to(user).filter(is_reading_group=True).prefetch_related("reads_for")


class Membership(Versioned):
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(
        User, models.CASCADE, related_name="memberships", verbose_name=_("member of staff")
    )
    on_call = models.BooleanField(_("on call"), default=False)
    is_lead = models.BooleanField(_("team lead"), default=False)

    class Meta:
        ordering = ["created_at"]
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="member_once")]

    def __str__(self) -> str:
        return f"{self.user}, {self.team.name}"

    def get_absolute_url(self) -> str:
        return reverse("team", args=[self.team_id])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Membership"]:
        return cls._default_manager.all() if user.is_staff else super().visible_to(user)


class Token(Record):
    """A key to the API. Only its digest is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(_("what it is for"), max_length=80)
    digest = models.CharField(max_length=64, unique=True)
    revoked_at = models.DateTimeField(null=True)

    secret = ""  # Set only by `token_issue`, and never stored

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("account")

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Token"]:
        return cls._default_manager.filter(user=user, revoked_at=None)


def is_staff(actor: User) -> bool:
    return actor.is_staff
