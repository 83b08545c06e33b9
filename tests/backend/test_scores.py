from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.patients.news2 import score
from backend.patients.severity import Judgements, assess

NOW = datetime(2021, 3, 1, tzinfo=UTC)
WELL = {
    "respiration": 16,
    "spo2": 98,
    "on_oxygen": False,
    "systolic": 120,
    "pulse": 70,
    "consciousness": "alert",
    "temperature": Decimal(37),
}
# value:points at both ends of every band of the published chart
CHART = {
    "respiration": "8:3 9:1 11:1 12:0 20:0 21:2 24:2 25:3",
    "spo2": "91:3 92:2 93:2 94:1 95:1 96:0",
    "systolic": "90:3 91:2 100:2 101:1 110:1 111:0 219:0 220:3",
    "pulse": "40:3 41:1 50:1 51:0 90:0 91:1 110:1 111:2 130:2 131:3",
    "temperature": "35.0:3 35.1:1 36.0:1 36.1:0 38.0:0 38.1:1 39.0:1 39.1:2",
}
SCALE_2 = {
    False: "83:3 84:2 85:2 86:1 87:1 88:0 92:0 93:0 100:0",
    True: "83:3 84:2 85:2 86:1 87:1 88:0 92:0 93:1 94:1 95:2 96:2 97:3",
}


NO_OXYGEN = {"oxygen_device": "", "oxygen_flow": None, "fio2": None}


def vitals(**changes):
    values = WELL | {"taken_at": NOW, "diastolic": None} | NO_OXYGEN | changes
    values["counts_from"] = values["taken_at"]
    return SimpleNamespace(**values, spo2_on_oxygen=values["on_oxygen"])


def assessed(*sets, **known):
    return assess(sets, Judgements(**known), since=NOW, now=NOW)


def bands(text):
    return [(Decimal(value), int(points)) for value, points in (p.split(":") for p in text.split())]


@pytest.mark.parametrize("name", CHART)
def test_every_band_of_the_chart(name):
    for value, points in bands(CHART[name]):
        assert score(vitals(**{name: value}), scale_2=False).total == points, value


@pytest.mark.parametrize("on_oxygen", SCALE_2)
def test_every_band_of_scale_2(on_oxygen):
    for value, points in bands(SCALE_2[on_oxygen]):
        found = score(vitals(spo2=value, on_oxygen=on_oxygen), scale_2=True)
        assert found.total == points + 2 * on_oxygen, value


@given(
    st.fixed_dictionaries(
        {
            "respiration": st.integers(0, 60),
            "spo2": st.integers(50, 100),
            "on_oxygen": st.booleans(),
            "systolic": st.integers(40, 260),
            "consciousness": st.sampled_from(["alert", "voice"]),
        }
    ),
    st.sets(st.sampled_from(list(WELL)), min_size=1),
    st.booleans(),
)
def test_an_incomplete_score_is_a_lower_bound_and_never_routine(values, missing, scale_2):
    full = score(vitals(**values), scale_2=scale_2)
    partial = score(vitals(**values | dict.fromkeys(missing)), scale_2=scale_2)
    assert not partial.complete
    assert partial.total <= full.total
    taken = vitals(**values | dict.fromkeys(missing))
    assert assessed(taken, scale_2=scale_2, chosen_urgency="routine").urgency != "routine"


@pytest.mark.parametrize(
    ("changes", "hours", "urgency"),
    [
        ({}, 12, "routine"),
        ({"pulse": 112, "respiration": 22}, 4, "routine"),
        ({"consciousness": "confused"}, 1, "urgent"),
        ({"pulse": 112, "respiration": 22, "spo2": 95}, 1, "urgent"),
        ({"pulse": 112, "respiration": 25, "on_oxygen": True}, 0.5, "emergency"),
    ],
)
def test_the_score_sets_the_urgency_and_the_next_observations(changes, hours, urgency):
    found = assessed(vitals(**changes))
    assert (found.observations_due_at - NOW).total_seconds() == hours * 3600
    assert found.urgency == urgency


@pytest.mark.parametrize(
    ("changes", "facts", "expected"),
    [
        ({}, {"pneumonia": False}, ("mild", True)),
        ({}, {"pneumonia": None}, ("mild", False)),
        ({"spo2": 90, "respiration": 30}, {}, ("moderate", True)),
        ({"on_oxygen": True}, {}, ("moderate", False)),
        ({"spo2": None}, {}, ("moderate", False)),
        ({"spo2": 89}, {}, ("severe", True)),
        ({"respiration": 31}, {"pneumonia": None}, ("severe", True)),
        ({}, {"distress": True}, ("severe", True)),
        ({}, {"critical": True}, ("critical", True)),
    ],
)
def test_the_who_class(changes, facts, expected):
    who = assessed(vitals(**changes), **{"pneumonia": True} | facts).who
    assert (who.at_least, who.certain) == expected
