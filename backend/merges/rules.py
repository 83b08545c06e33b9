"""What a merge makes of each field of a patient and of an episode. A test fails if one has no rule.

A merge never makes a patient look better, and a value that only one chart has is kept.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from backend.core.folding import folded_words
from backend.core.models import Record
from backend.core.text import united
from backend.patients.allergies import united_allergies
from backend.patients.models import Patient, Sex
from backend.patients.severity import most_urgent
from backend.patients.support import Device

# From a field's name, the record that remains and the one that joins it, to the field's value.
Rule = Callable[[str, Any, Any], Any]


class Elsewhere(Enum):
    OWN = auto()  # It identifies the record, or follows from other fields, so it stays.
    CHOSEN = auto()  # Whoever merges sees both: see `choices`.
    WORKED_OUT = auto()  # By `merging`, `folding` or the rules of the pathway


OWN, CHOSEN, WORKED_OUT = Elsewhere


def of_values(join: Callable[..., Any]) -> Rule:
    """`join` is given those of the two values that are known, the remaining record's first."""

    def rule(name: str, ours: Record, theirs: Record) -> Any:
        values = (getattr(ours, name), getattr(theirs, name))
        known = [value for value in values if value is not None and value != ""]
        return join(known) if known else values[0]

    return rule


whichever_has_one = of_values(lambda values: values[0])
the_earlier, the_graver = of_values(min), of_values(max)
all_lines = of_values(lambda texts: united(*texts))


def the_known_name(name: str, ours: Patient, theirs: Patient) -> Any:
    """A real name replaces a temporary one, blanks included. Otherwise only a blank is filled."""
    if ours.is_temporary and not theirs.is_temporary:
        return getattr(theirs, name)
    return whichever_has_one(name, ours, theirs)


def the_known_sex(_name: str, ours: Patient, theirs: Patient) -> str:
    return theirs.sex if ours.sex == Sex.UNKNOWN else ours.sex


def kin_with_their_own_number(name: str, ours: Patient, theirs: Patient) -> Any:
    """Take the next of kin's name and phone number from one chart, if the charts name different
    people. Of the two, prefer the one who has a number.
    """
    names = {" ".join(folded_words(chart.next_of_kin)) for chart in (ours, theirs)} - {""}
    if len(names) < 2:
        return whichever_has_one(name, ours, theirs)
    return getattr(
        theirs if theirs.next_of_kin_phone and not ours.next_of_kin_phone else ours, name
    )


def a_death_that_stands(name: str, ours: Patient, theirs: Patient) -> Any:
    """The earliest recorded death after which no episode began. A later episode shows a mistake."""
    charts = (ours, theirs)
    for died_at in sorted(filter(None, (getattr(one, name) for one in charts))):
        if not any(one.episodes.filter(created_at__gt=died_at) for one in charts):
            return died_at
    return None


PATIENT: dict[str, Rule | Elsewhere] = {
    **dict.fromkeys(
        ("id", "created_at", "facility", "record_number", "name_key", "number_key"), OWN
    ),
    **dict.fromkeys(("version", "merged_into", "home_team"), WORKED_OUT),
    "family_name": the_known_name,
    "given_name": the_known_name,
    "birth_date": whichever_has_one,
    "estimated_age": whichever_has_one,
    "sex": the_known_sex,
    "phone": whichever_has_one,
    "address": whichever_has_one,
    "family_doctor": whichever_has_one,
    "next_of_kin": kin_with_their_own_number,
    "next_of_kin_phone": kin_with_their_own_number,
    "history": all_lines,
    "allergies": of_values(lambda texts: united_allergies(*texts)),
    # Only support beyond the usual raises the urgency, so the lesser is safer.
    "usual_oxygen_device": of_values(lambda devices: min(devices, key=Device.values.index)),
    "usual_oxygen_flow": of_values(min),
    "died_at": a_death_that_stands,
}

EPISODE: dict[str, Rule | Elsewhere] = {
    **dict.fromkeys(("id", "created_at", "opened_by", "closed_at", "outcome", "merged_into"), OWN),
    **dict.fromkeys(("version", "patient", "stay", "urgency_at_merge"), WORKED_OUT),
    "onset_date": the_earlier,
    "condition": all_lines,
    "diagnosis": all_lines,
    "treatments": all_lines,
    "pneumonia": the_graver,
    "distress": the_graver,
    "critical": the_graver,
    "pregnant": the_graver,
    "chosen_urgency": of_values(lambda urgencies: most_urgent(*urgencies)),
    "spo2_scale_2": CHOSEN,
    "isolation": CHOSEN,
    "ceiling": CHOSEN,
    "home_seek_help_spo2": CHOSEN,
    "home_emergency_spo2": CHOSEN,
}


def joined(rules: dict[str, Rule | Elsewhere], ours: Record, theirs: Record) -> dict[str, Any]:
    """The values of those fields that have a rule here."""
    return {name: rule(name, ours, theirs) for name, rule in rules.items() if callable(rule)}
