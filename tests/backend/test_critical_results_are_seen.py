"""A critical result is not held back in silence, its task names it, and a high PaCO2 has a hint."""

from datetime import timedelta

import pytest

from backend.patients.models import LabResult
from backend.patients.spo2_scale import reason_to_consider_scale_2
from tests.backend.test_outbox import chart, kept
from tests.backend.test_results import BAD_GAS, WAITING, panel

LATE = timedelta(minutes=20)
WARNING = "nobody has been told of what is critical: Potassium 7.1 mmol/L."
HINT = "Consider whether they need scale 2"


def stored():
    return {one.in_words for one in LabResult.objects.all()}


def test_a_question_says_that_it_holds_back_a_critical_result(world):
    form = world.triage.form(chart(world, "lab-panel"))
    assert "nobody has been told" not in form.refused(creatinine="1.2").response.text
    asked = form.refused(potassium="7.1")
    assert WARNING in asked.response.text
    assert stored() == set()
    asked.send(values_checked=True)
    assert world.tasks() == WAITING


@pytest.mark.parametrize(
    ("doubtful", "as_text"),
    [
        ({"creatinine": "1.2"}, "Creatinine: 1.2 µmol/L"),
        ({"pao2": "55"}, "PaO₂: 55 kPa"),
        ({"crp": "abc"}, "CRP: abc"),
        ({"test": "Ferritin", "result": "0.1"}, "Ferritin: 0.1"),
    ],
)
def test_a_late_critical_panel_is_stored_once_with_its_doubtful_value_as_text(
    world, doubtful, as_text
):
    send = kept(world.triage, chart(world, "lab-panel"), ago=LATE, potassium="7.1", **doubtful)
    assert send().json()["state"] == send().json()["state"] == "sent"
    assert stored() == {"Potassium: 7.1 mmol/L, critical, high", f"{as_text}, could not be read"}
    assert LabResult.objects.get(flag="unread").value is None
    assert (LabResult.objects.count(), world.tasks()) == (2, WAITING)


def test_a_late_doubtful_value_that_could_be_critical_makes_a_task(world):
    url = chart(world, "lab-results")
    kept(world.triage, url, ago=LATE, test="Hb", result="6.5 g/L")()
    assert (stored(), world.tasks()) == ({"Haemoglobin: 6.5 g/L, could not be read"}, WAITING)


def test_a_late_value_that_was_confirmed_is_stored_as_a_number(world):
    url = chart(world, "lab-panel")
    typed = {"potassium": "7.1", "creatinine": "1.2", "crp": "abc"}
    tick = world.triage.form(url).refused(**typed).boxes["values_checked"]
    kept(world.triage, url, ago=LATE, **typed, values_checked=tick)()
    assert LabResult.objects.get(code="creatinine").unit == "mg/dL"
    assert LabResult.objects.get(flag="unread").code == "crp"


def test_any_other_panel_with_a_doubt_comes_back_whole(world):
    url, typed = chart(world, "lab-panel"), {"potassium": "7.1", "creatinine": "1.2"}
    answers = [
        kept(world.triage, url, **typed)(),
        kept(world.triage, url, ago=LATE, **typed)(only_check="1"),
        kept(world.triage, url, ago=LATE, **typed, taken_at="some time")(),
    ]
    assert all(WARNING in " ".join(answer.json()["problems"]) for answer in answers)
    not_critical = kept(world.triage, url, ago=LATE, potassium="4", creatinine="1.2")()
    assert (not_critical.json()["state"], stored()) == ("refused", set())


def test_each_task_says_which_result_it_is_for(world):
    panel(world, potassium="7.1")
    panel(world, sodium="112")
    for url in ("/tasks/", world.episode.get_absolute_url()):
        page = world.triage.page(url)
        assert "Act on a critical result (Potassium: 7.1 mmol/L" in page
        assert "Act on a critical result (Sodium: 112 mmol/L" in page


def test_a_high_paco2_suggests_scale_2_and_changes_nothing(world):
    panel(world, **BAD_GAS)
    url = f"/lab-results/{world.task('critical_result').lab_result_id}/acknowledge/"
    page = world.triage.page(url)
    assert HINT in page
    assert chart(world, "scale-2") in page
    assert HINT in world.triage.page(world.episode.get_absolute_url())
    assert not world.chart()["spo2_scale_2"]
    world.triage.form(chart(world, "scale-2")).send(home_limits="usual")
    assert HINT not in world.triage.page(url)


def test_only_the_latest_arterial_paco2_over_6_kpa_suggests_scale_2(world):
    def suggests(**results):
        panel(world, **results)
        world.episode.refresh_from_db()
        return reason_to_consider_scale_2(world.episode) is not None

    assert not suggests(test="PCO2", result="8 kPa")
    assert suggests(paco2="46 mmHg")
    assert suggests(paco2="clotted")
    assert not suggests(paco2="6 kPa")
    world.edit("assess", pregnant=True)
    assert not suggests(paco2="8 kPa")
