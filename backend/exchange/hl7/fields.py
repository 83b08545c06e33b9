"""What a message says of its patient and of time, in the terms of the system that sent it."""

from contextlib import suppress
from datetime import datetime

from django.core.exceptions import ValidationError

from backend.core.wall_clock import past_moment
from backend.exchange.hl7.reading import Message, Segment, Value, stamp
from backend.exchange.models import System
from backend.exchange.people import Person, is_birth_date
from backend.patients.models import Sex
from backend.patients.numbers import LONGEST_NUMBER, Number, number_key, scheme_of

MOST_NUMBERS = 20
# Table 0203. We keep no account, visit, social security, driving licence or bank number.
RECORD_NUMBERS, NOT_KEPT = ("MR", "MRN", "PI", "PT", ""), ("AN", "VN", "SS", "DL", "BA")
NOT_THEIR_NAME = ("A", "M", "N", "B", "BAD", "NOUSE")  # An alias, a nickname or an earlier one
EXPIRED = ("20", "40", "41", "42")  # Table 0112, in PV1-36


def person_in(message: Message, system: System, received_at: datetime) -> Person:
    pid = message.first("PID")
    own, others = _numbers([*pid.repeats(3), *pid.repeats(2)], system)
    names = [one for one in pid.repeats(5) if one(1) or one(2)][:MOST_NUMBERS]
    names = [one for one in names if one(7) not in NOT_THEIR_NAME] or names
    names.sort(key=lambda one: one(7) != "L")
    died_at = moment(pid(29), system, received_at)
    is_dead = {"Y": True, "N": False}.get(pid(30).upper())
    if is_dead is None and (died_at or message.first("PV1")(36) in EXPIRED):
        is_dead = True
    return Person(
        record_numbers=own,
        identifiers=others,
        names=[f"{one(1)} {one(2)} {one(3) * (len(one(3).strip('.')) > 1)}" for one in names],
        born=_born(pid(7)),
        details=_details(message, names[0] if names else None),
        is_dead=is_dead,
        died_at=died_at and min(died_at, received_at),
    )


def former_self(message: Message, system: System) -> Person:
    """A person with only the numbers in MRG, which a merge replaces."""
    merge = message.first("MRG")
    return Person(*_numbers([*merge.repeats(1), *merge.repeats(4)], system))


def moment(text: str, system: System, received_at: datetime) -> datetime | None:
    """A day with no hour is taken at noon, or earlier if the message came that morning."""
    if not (written := stamp(text)) or not written.has_day:
        return None
    now = received_at.astimezone(system.zone)
    if written.has_hour:
        return past_moment(written.shown, now)
    noon = past_moment(written.shown.replace(hour=12), now)
    return min(noon, received_at) if written.shown.date() == now.date() else noon


def written_at(message: Message, system: System, received_at: datetime) -> datetime:
    """When the sender wrote it, which puts its messages in order. Never after `received_at`."""
    texts = (message.first("EVN")(2), message.header(7))
    exact = (text for text in texts if (written := stamp(text)) and written.has_hour)
    return min(moment(next(exact, ""), system, received_at) or received_at, received_at)


def is_elsewhere(message: Message, system: System) -> bool:
    """Whether PV1-3 names a unit that is not among those to which the system is limited."""
    units = {unit.strip().casefold() for unit in system.units.split(",")} - {""}
    unit = message.first("PV1")(3).casefold()
    return bool(units and unit and unit not in units)


def _born(text: str) -> str:
    """As much of the date as was given, such as 1970-05. Empty if it cannot be a birth date."""
    born = stamp(text)
    if not (born and is_birth_date(born.shown.date())):
        return ""
    return born.shown.isoformat()[: {4: 4, 6: 7}.get(born.digits, 10)]


def _numbers(repeats: list[Value], system: System) -> tuple[list[str], list[Number]]:
    """The facility's own record numbers, and the rest. One that fails its check is left out."""
    ours = {name.casefold() for name in (system.issuer, system.facility.issuer) if name}
    own, others = {}, []
    for one in repeats[:MOST_NUMBERS]:
        value, kind = one(1), one(5).upper()
        issuers = [name for name in (one(4), one(4, 2)) if name]
        if kind in NOT_KEPT or not number_key(value) or len(value) > LONGEST_NUMBER:
            continue
        is_ours = not issuers or not ours.isdisjoint(map(str.casefold, issuers))
        national = next((name for name in (*issuers, kind) if scheme_of(name)), "")
        if is_ours and kind in RECORD_NUMBERS:
            own[value] = (not issuers, kind != "MR")
        elif national or not is_ours:
            with suppress(ValidationError):
                others.append(Number(national or issuers[0], value).checked())
    # If a number names our issuer, those that name none are dropped: they may be another's.
    named = [value for value in own if not own[value][0]]
    return sorted(named or own, key=own.__getitem__)[: None if named else 1], others


def _details(message: Message, name: Value | None) -> dict[str, str]:
    pid, details = message.first("PID"), {}
    if name and name(1):
        details = {"family_name": name(1), "given_name": f"{name(2)} {name(3)}"}
    elif name:
        details = {"family_name": name(2), "given_name": ""}
    if (sex := pid(8).upper()) in (Sex.FEMALE, Sex.MALE):
        details["sex"] = sex
    phones = (one(1) or " ".join(map(one, (5, 6, 7))).strip() or one(12) for one in pid.repeats(13))
    care = message.first("PD1")
    doctor = " ".join(filter(None, (care(4, 6), care(4, 3), care(4, 2))))
    for field, text, is_cleared in (
        ("phone", next((one for one in phones if one and "@" not in one), ""), pid.clears(13)),
        ("address", _joined(pid, 11, 1, 2, 3, 4, 5), pid.clears(11)),
        ("family_doctor", ", ".join(filter(None, (doctor, care(3)))), care.clears(4)),
    ):
        if text or is_cleared:
            details[field] = text
    return details


def _joined(segment: Segment, field: int, *components: int) -> str:
    return ", ".join(filter(None, (segment(field, number) for number in components)))
