"""Work out what each row would add, by the rules of the forms that add one thing at a time."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.utils.translation import gettext as _

from backend.accounts import services
from backend.accounts.actions import FacilityFields, TeamFields
from backend.accounts.models import Facility, Membership, Team, User
from backend.accounts.roles import Role
from backend.audit.trail import record
from backend.core.errors import Conflict, require
from backend.core.models import Record
from backend.core.names import name_key
from backend.operations.importing import cells
from backend.operations.importing.sheets import Entry
from backend.patients.changes import holding_everyone
from backend.staffing import posts
from backend.staffing.actions import ROLE_CHOICES, CreateStaff
from backend.ward.actions import BedFields
from backend.ward.models import Bed, BedKind
from inference.reading.tables import key

R = TypeVar("R", bound=Record)

MOST_TEAMS = 20  # Of one person
AUDITED_AS: dict[type[Record], str] = {  # In the order in which they must be saved
    Facility: "facility_create",
    Team: "team_create",
    Bed: "bed_add",
    User: "staff_create",
    Membership: "member_add",
}


@dataclass
class Line:
    where: str
    what: str = ""
    is_new: bool = False
    problem: str = ""


@dataclass
class Plan:
    """Nothing that is there already is ever changed, so a row that says otherwise is a problem."""

    entries: list[Entry]
    unread: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    new: list[Record] = field(default_factory=list)  # Unsaved

    def __post_init__(self) -> None:
        self._known: dict[tuple[Any, ...], list[Any]] = {}
        self._rows: dict[Any, str] = {}  # Where each new record is in the file, by its id
        self._refused: dict[tuple[str, ...], str] = {}  # Where, by its kind and its name
        for known in (
            *Facility.objects.all(),
            *Team.objects.select_related("facility"),
            *Bed.objects.all(),
            *User.objects.exclude(role=Role.PATIENT).filter(is_system=False),
            *Membership.objects.all(),
        ):
            self._learn(known)
        readers = {"facility": self._facility, "team": self._team, "bed": self._bed}
        for kind, read in (readers | {"staff": self._staff}).items():
            for entry in (entry for entry in self.entries if entry["kind"] == kind):
                self.lines.append(line := Line(entry["where"]))
                count = len(self.new)
                try:
                    cells.check_unspoiled(entry)
                    line.what, line.is_new = read(entry), len(self.new) > count
                except ValidationError as error:
                    line.problem = " ".join(error.messages)
                    name = entry.get(kind) or entry.get("name", "")
                    self._refused.setdefault((kind, *_loosely(name)), line.where)

    @property
    def problems(self) -> list[Line]:
        return [line for line in self.lines if line.problem]

    @property
    def as_json(self) -> str:
        return json.dumps(self.entries, ensure_ascii=False)

    @property
    def invited(self) -> list[User]:
        """Those whose link must be passed on, once the plan is carried out."""
        return [one for one in self.new if isinstance(one, User) and one.invitation]

    def _facility(self, entry: Entry) -> str:
        name = entry.get("facility") or entry.get("name", "")
        facility = Facility(**cells.cleaned(FacilityFields, entry | {"name": name}))
        said = cells.stated(entry, "time_zone", "phone", "emergency_number", "issuer")
        facility = self._add(facility, *said)
        return f"{facility} · {facility.time_zone} · {facility.phone} · {facility.emergency_number}"

    def _team(self, entry: Entry) -> str:
        takes_referrals = cells.is_yes(entry, "takes_referrals", True)
        given = {"name": entry["team"], "takes_referrals": takes_referrals}
        facility = self._facility_named(entry)
        team = Team(facility=facility, **cells.cleaned(TeamFields, entry | given))
        team = self._add(team, *cells.stated(entry, "phone", "takes_referrals"))
        return " · ".join((str(team), team.phone, ": ".join(team.labelled("takes_referrals"))))

    def _bed(self, entry: Entry) -> str:
        team = self._team_named(entry.get("team", ""), entry)
        kind = cells.chosen(entry.get("type", ""), BedKind.choices)
        values = cells.cleaned(BedFields, {"name": entry["bed"], "kind": kind, "in_service": True})
        bed = self._add(Bed(team=team, **values), "kind")
        return f"{_('Bed %(bed)s') % {'bed': bed.name}} · {bed.get_kind_display()} · {team}"

    def _staff(self, entry: Entry) -> str:
        fields: Any = CreateStaff.base_fields
        user = User(
            **{
                name: cells.clean(fields[name], entry.get(name))
                for name in ("username", "name", "email")
            },
            role=cells.chosen(entry.get("role", ""), ROLE_CHOICES),
            facility=self._facility_named(entry) if entry.get("facility") else None,
            single_sign_on=cells.is_yes(entry, "single_sign_on"),
        )
        user.set_unusable_password()
        if _identity(user) not in self._known:
            services.check_staff(user)
            self._claim_address(user)
        said = cells.stated(entry, "email", "single_sign_on")
        user = self._add(user, "name", "role", "facility", "is_active", *said)
        parts = [user, f"@{user.username}", user.email, user.get_role_display(), user.facility]
        parts += [_("Single sign-on")] if user.single_sign_on else []
        return " · ".join([*map(str, filter(None, parts)), *self._posts(user, entry)])

    def _posts(self, user: User, entry: Entry) -> list[str]:
        """Join the row's teams. Each is described with the duties that they will have in it."""
        names = [name for name in map(str.strip, entry.get("team", "").split(";")) if name]
        duties = {name: cells.is_yes(entry, name) for name in ("is_lead", "on_call")}
        if len(names) > MOST_TEAMS:
            raise ValidationError(_("Name up to %(count)s teams.") % {"count": MOST_TEAMS})
        if any(duties.values()) and not names:
            raise ValidationError(_("Name the team that they lead or are on call for."))
        described = []
        for typed in names:
            team = self._team_named(typed, entry) if user.is_clinician else None
            if team is None or (team.is_reading_group and user.role != Role.RADIOLOGIST):
                raise ValidationError(_("Their role cannot join %(team)s.") % {"team": typed})
            wanted = Membership(team=team, user=user, **duties)
            member = self._add(wanted, *cells.stated(entry, *duties))
            held = ", ".join(member.labelled(name)[0] for name in duties if getattr(member, name))
            name = team.name if team.facility_id == user.facility_id else str(team)
            described.append(f"{name} ({held})" if held else name)
        return described

    def _claim_address(self, user: User) -> None:
        address = ("address", user.email.casefold())
        if user.single_sign_on and self._known.setdefault(address, [user]) != [user]:
            raise ValidationError(_("Single sign-on needs an address that is theirs alone."))

    def _learn(self, one: Record) -> None:
        self._known.setdefault(_identity(one), []).append(one)
        if isinstance(one, Team):
            self._known.setdefault(("team anywhere", _loosely(one.name)), []).append(one)
            self._known.setdefault(("team in full", _loosely(str(one))), []).append(one)

    def _add(self, wanted: R, *must_agree: str) -> R:
        """The stored or planned record of that name. If there is none, `wanted` is planned.

        Raises `ValidationError` if that record differs from `wanted` in a field of `must_agree`.
        """
        if not (namesakes := self._known.get(_identity(wanted))):
            self._learn(wanted)
            self.new.append(wanted)
            self._rows[wanted.pk] = self.lines[-1].where
            return wanted
        found: R = _closest(namesakes, getattr(wanted, "name", ""))[0]
        for name in must_agree:
            if _comparable(found, name) != _comparable(wanted, name):
                raise ValidationError(self._disagreement(found, name))
        return found

    def _disagreement(self, found: Record, field_name: str) -> str:
        label, value = found.labelled(field_name)
        name = getattr(found, "username", None) or str(found)
        if row := self._rows.get(found.pk):
            problem = _("%(name)s is also in row %(row)s, with %(label)s: %(value)s.")
        else:
            problem = _(
                "%(name)s is there already, with %(label)s: %(value)s. "
                "An import cannot change that. Change it under Network, or correct this row."
            )
        return problem % {"name": name, "row": row, "label": label, "value": value}

    def _check_not_refused(self, kind: str, name: str) -> None:
        """A name that is in the file must not be called missing."""
        if where := self._refused.get((kind, *_loosely(name))):
            problem = _("This needs “%(name)s”. Correct row %(row)s first.")
            raise ValidationError(problem % {"name": name, "row": where})

    def _facility_named(self, entry: Entry) -> Any:
        name = entry.get("facility", "")
        if (Facility, _loosely(name)) not in self._known:
            self._check_not_refused("facility", name)
        return _the_one_named(self._known.get((Facility, _loosely(name)), []), name, _("Facility"))

    def _team_named(self, name: str, entry: Entry) -> Any:
        """The one at the row's facility. Another's must be named in full, as "Covid (North)".

        Its members see its patients, so nobody joins it merely by sharing its name.
        """
        anywhere = self._known.get(("team anywhere", _loosely(name)), [])
        in_full = self._known.get(("team in full", _loosely(name)), [])
        if not (anywhere or in_full):
            self._check_not_refused("team", name)
        if not entry.get("facility") and entry["kind"] == "bed":  # Only a bed may leave it out.
            return _the_one_named(anywhere or in_full, name, _("Team"))
        place = self._facility_named(entry)
        found = self._known.get((Team, _loosely(name), place.pk), in_full)
        if anywhere and not found:
            problem = _(
                "%(facility)s has no team called “%(name)s”. "
                "If you mean the one at %(other)s, write “%(name)s (%(other)s)”."
            )
            other = anywhere[0].facility
            raise ValidationError(problem % {"facility": place, "name": name, "other": other})
        return _the_one_named(found, name, _("Team"))


def import_preview(actor: User, *, file: tuple[list[Entry], list[str]]) -> Plan:
    """For an administrator. What each row would add, or why it cannot. Nothing is saved."""
    require(services.administers(actor))
    return Plan(*file)


def import_apply(actor: User, *, entries: list[Entry]) -> Plan:
    """For an administrator. Adds every new row, or nothing if any row has a problem.

    The plan is made again under the staff lock, since things may have changed since the preview.
    """
    require(services.administers(actor))
    with holding_everyone():
        # Adding or renaming a team locks its facility, so no team can take a name in the plan.
        list(Facility.objects.select_for_update(no_key=True).order_by("pk"))
        plan = Plan(entries)
        if plan.problems:
            raise ValidationError([f"{line.where}: {line.problem}" for line in plan.problems])
        made: dict[type[Record], list[Any]] = {}
        for model, action in AUDITED_AS.items():  # In bulk, since every clinical change is waiting
            made[model] = [one for one in plan.new if isinstance(one, model)]
            try:
                model._default_manager.bulk_create(made[model])
            except IntegrityError:  # Beds and facilities are added without the lock.
                problem = _("Someone has just added one of these. Preview the file again.")
                raise Conflict(problem) from None
            record(actor, action, *made[model])
        posts.invite(*made[User])
        posts.newly_staffed(set(made[User]), made[Membership])
    return plan


def _identity(one: Any) -> tuple[Any, ...]:
    match one:
        case Facility():
            return Facility, _loosely(one.name)
        case Team():
            return Team, _loosely(one.name), one.facility_id
        case Bed():
            return Bed, name_key(one.name), one.team_id
        case User():
            return User, one.username.casefold()
    return Membership, one.team_id, one.user_id


def _loosely(name: str) -> tuple[str, ...]:
    """Without case, accents or punctuation. Ward 1-12 is still not Ward 11-2."""
    return key(name) or name, *re.findall(r"\d+", name)


def _comparable(one: Record, field_name: str) -> object:
    value = getattr(one, field_name)
    if field_name in ("email", "issuer"):  # In these, every dot counts.
        return value.casefold()
    return key(value) if isinstance(value, str) else value


def _closest(found: list[Any], name: str) -> list[Any]:
    """Of several with nearly this name, those that have it exactly, if any do."""
    exact = [one for one in found if name_key(getattr(one, "name", "")) == name_key(name)]
    return exact or found


def _the_one_named(found: list[Any], name: str, label: str) -> Any:
    if len(found := _closest(found, name)) != 1:
        problem = (
            _("%(label)s: more than one is called “%(name)s”.")
            if found
            else _("%(label)s: there is none called “%(name)s”.")
        )
        raise ValidationError(problem % {"label": label, "name": name})
    return found[0]
