"""Oxygen with its device, and the laboratory panel."""

import pytest

from backend.patients.models import LabResult


def observed(world, **values):
    return world.triage.attempt(f"episodes/{world.episode.pk}/observations/", **values)


@pytest.mark.parametrize(
    ("typed", "on_oxygen", "need"),
    [
        ({"oxygen_device": "air"}, False, "Air"),
        ({"oxygen_device": "cannula", "oxygen_flow": "2,5"}, True, "Cannula 2.5 L/min"),
        (
            {"oxygen_device": "high_flow", "oxygen_flow": 50, "fio2": 0.6},
            True,
            "High flow 50 L/min 60%",
        ),
        ({"oxygen_device": "cpap"}, True, "CPAP"),
        ({"fio2": "28 %"}, True, "28%"),
        ({"fio2": 21}, False, "Air"),
        ({"on_oxygen": True}, True, "Oxygen"),
    ],
)
def test_oxygen_is_scored_and_reaches_the_sheet_however_it_is_stated(world, typed, on_oxygen, need):
    assert observed(world, **typed).json()["news2"]["points"]["on_oxygen"] == 2 * on_oxygen
    assert world.draft().oxygen_need == need


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"oxygen_device": "air", "oxygen_flow": 2}, "oxygen_device"),
        ({"oxygen_device": "mask", "on_oxygen": False}, "oxygen_device"),
        ({"oxygen_device": "mask", "oxygen_flow": 28}, "values_checked"),
        ({"fio2": 4}, "fio2"),
    ],
)
def test_oxygen_that_contradicts_itself_is_questioned(world, typed, field):
    assert list(observed(world, **typed).json()) == [field]


def test_a_later_set_on_air_takes_the_device_away(world):
    observed(world, oxygen_device="mask", fio2=40)
    vitals = world.observe({"oxygen_device": "air"})["vitals"]
    assert (vitals["on_oxygen"], vitals["oxygen_device"], vitals["fio2"]) == (False, "", None)


def test_the_panel_keeps_each_result_with_its_unit_and_offers_that_unit_next_time(world):
    url = f"/episodes/{world.episode.pk}/lab-panel/"
    world.triage.form(url).send(
        crp="8,5", crp_unit="mg/dL", ph="7.31", pao2="61 mmHg", urea="clotted"
    )
    assert dict(LabResult.objects.values_list("test", "result")) == {
        "CRP": "8,5 mg/dL",
        "pH": "7.31",
        "PaO₂": "61 mmHg",
        "Urea": "clotted",
    }
    offered = world.triage.form(url).values
    assert (offered["crp_unit"], offered["pao2_unit"], offered["urea_unit"]) == (
        "mg/dL",
        "mmHg",
        "mmol/L",
    )
    assert list(world.triage.attempt(url[1:], pao2=9).json()) == ["pao2"]
    assert list(world.triage.attempt(url[1:]).json()) == ["__all__"]
