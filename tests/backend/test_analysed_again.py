"""A signed scan that is analysed again keeps its report, which must not outrank the later one."""

import pytest

from backend.reports.loose_ends import has_concerns_beside
from backend.reports.models import Recall

UID = "1.5"
CANCER = {"diagnoses": ["suspected_cancer"], "release": False}
AMENDMENT = {"diagnoses": ["no_pneumonia"], "amends": 1, "amendment_reason": "A typing slip"}


@pytest.fixture
def first(world):
    scan = world.analysed(uid=UID)
    world.sign(scan, diagnoses=["no_pneumonia"])
    return scan


def with_late_images(world):
    return world.analysed(uid=UID, slices=999)


def test_the_earlier_report_cannot_be_amended_once_the_later_is_signed(world, first):
    world.sign(with_late_images(world), **CANCER)
    path = f"scans/{first.pk}/sign/"

    answer = world.radiologist.attempt(path, **AMENDMENT)

    assert (answer.status_code, Recall.open().count()) == (409, 1)
    assert path not in world.radiologist.page(first.get_absolute_url())


def test_the_earlier_report_can_be_amended_while_the_later_is_unread(world, first):
    with_late_images(world)

    assert world.sign(first, **AMENDMENT)["version"] == 2


def test_a_clear_result_is_no_all_clear_while_a_later_analysis_is_unread_or_held(world, first):
    assert not has_concerns_beside(first)

    again = with_late_images(world)
    assert (has_concerns_beside(first), has_concerns_beside(again)) == (True, False)

    world.sign(again, **CANCER)
    assert has_concerns_beside(first)


def test_a_held_report_cannot_be_released_once_the_later_is_signed(world):
    scan = world.analysed(uid=UID)
    held = world.sign(scan, diagnoses=["no_pneumonia"], release=False)
    path = f"reports/{held['id']}/release/"
    assert path in world.radiologist.page(scan.get_absolute_url())

    world.sign(with_late_images(world), **CANCER)

    assert world.radiologist.attempt(path).status_code == 403
    assert path not in world.radiologist.page(scan.get_absolute_url())
