"""The last reading, shown back to whoever sent it, with what staff will do about it."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from django.utils.formats import localize
from django.utils.translation import gettext_lazy as _

from backend.home.advice import SIGNS, SYMPTOMS, advise, limits_for
from backend.home.messages import task_for
from backend.home.models import Drinking, HomeReading, Pass
from backend.home.states import Advice
from backend.patients.task_kinds import TaskKind

# A sign that is not here is shown under its field's own label.
IN_PLAIN_WORDS = {
    "spo2": (_("Oxygen level"), "%"),
    "pulse": (_("Pulse"), ""),
    "temperature": (_("Temperature"), "\N{NO-BREAK SPACE}°C"),
    "systolic": (_("Blood pressure, upper number"), ""),
    "diastolic": (_("Blood pressure, lower number"), ""),
    "weight_kg": (_("Weight"), "\N{NO-BREAK SPACE}kg"),
}
FEVER_C, RAISED_DIASTOLIC, LEAST_ADULT_KG = Decimal(38), 100, 30


@dataclass(frozen=True)
class Echo:
    taken_at: datetime
    values: list[tuple[str, str]]  # Each with its label
    is_within_limits: bool
    is_fine: bool  # A fever can be within the limits, and is still not fine.
    awaits_call: bool
    has_number: bool  # Whether staff have a number to ring
    has_unread_words: bool  # They wrote a comment, and no member of staff will be told of it.


def echo_of(reading: HomeReading, held: Pass) -> Echo:
    """It counts as within the limits only if it was when sent, and still is by today's."""
    signs = {sign: getattr(reading, sign) for sign in SIGNS}
    values = _measured_signs(reading)
    advice = {reading.advice, advise(limits_for(reading.episode), signs)}
    is_within_limits = bool(values) and advice == {Advice.CARRY_ON}
    is_own = reading.sent_by_id == held.holder_id
    asked = task_for(reading.comment, reading.wants_call) if is_own else ""
    return Echo(
        taken_at=reading.taken_at,
        values=values,
        is_within_limits=is_within_limits,
        is_fine=is_within_limits and not _is_doubtful(reading),
        awaits_call=asked == TaskKind.RING and reading.needs_answer,
        has_number=bool(held.phone or held.patient.phone),
        has_unread_words=bool(asked and not reading.task_kind),
    )


def _is_doubtful(reading: HomeReading) -> bool:
    """Whether a value that calls for no action is still too unusual to be called fine."""
    is_too_light = bool(reading.weight_kg and reading.weight_kg < LEAST_ADULT_KG)
    return (
        (reading.temperature or 0) >= FEVER_C
        or (reading.diastolic or 0) >= RAISED_DIASTOLIC
        or reading.drinking == Drinking.LESS
        or (is_too_light and not reading.episode.is_child)
    )


def _measured_signs(reading: HomeReading) -> list[tuple[str, str]]:
    """The label and the value of each sign that was measured."""
    signs = dict.fromkeys([*IN_PLAIN_WORDS, *SIGNS])
    measured = (s for s in signs if s not in SYMPTOMS and getattr(reading, s) is not None)
    return [_labelled(reading, sign) for sign in measured]


def _labelled(reading: HomeReading, sign: str) -> tuple[str, str]:
    if sign not in IN_PLAIN_WORDS:
        return reading.labelled(sign)
    label, unit = IN_PLAIN_WORDS[sign]
    return str(label), f"{localize(getattr(reading, sign))}{unit}"
