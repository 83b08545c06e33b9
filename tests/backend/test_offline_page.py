"""The page for no connection speaks to whoever uses that browser."""

import re

from django.test import Client

FOR_STAFF, FOR_PATIENTS = "chart on paper", "danger signs"


def unfolded(page):
    """What shows before anything is opened. The form for a reading starts hidden."""
    shown = page.partition("<div data-for-patients hidden>")[0]
    return re.sub(r"<details.*?</details>", "", shown, flags=re.DOTALL)


def test_staff_are_told_what_staff_should_do_whether_or_not_they_are_signed_in(world):
    for page in (world.triage.page("/offline/"), Client().get("/offline/").text):
        assert FOR_STAFF in unfolded(page)
        assert FOR_PATIENTS not in unfolded(page)
        assert "Too breathless to finish a sentence" in page
        assert world.triage.user.name not in page


def test_a_patient_sees_the_danger_signs_even_before_signing_in(world):
    (signed_out := Client()).get("/open/")
    for page in (world.slip().page("/offline/"), signed_out.get("/offline/").text):
        assert FOR_PATIENTS in unfolded(page)
        assert FOR_STAFF not in page
