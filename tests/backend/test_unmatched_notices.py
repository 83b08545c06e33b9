"""A notice about something under Unmatched stops asking for attention once that is filed."""

import numpy as np

from backend.inbox.models import Notification
from backend.scans.models import Scan
from tests.backend.hl7 import Feed
from tests.backend.test_hl7_patients import PAZ
from tests.hl7_messages import POTASSIUM, adt, obx, oru, pid
from tests.scans import datasets


def unread_by_triage(world):
    unread = Notification.objects.filter(recipient=world.triage.user, read_at=None)
    return set(unread.values_list("code", flat=True))


def test_the_alert_ends_when_the_critical_part_of_a_message_is_filed(world):
    feed = Feed(world)
    results = oru(obx(POTASSIUM, 7.2, "mmol/L"), obx("MG^Magnesium^L", 0.9), who=pid(**PAZ))
    assert feed.send(results) == ["no_chart"]
    assert "critical_waits" in unread_by_triage(world)

    assert feed.send(adt("A04", pid(**PAZ))) == ["code"]
    assert unread_by_triage(world) & {"critical_waits", "message_waits"} == {"message_waits"}


def test_the_notice_ends_when_a_cancellation_waits_only_for_its_result(world):
    feed = Feed(world)
    assert feed.send(oru(obx(POTASSIUM, 4, "mmol/L", "D"), who=pid(**PAZ))) == ["no_chart"]
    assert "message_waits" in unread_by_triage(world)

    assert feed.send(adt("A04", pid(**PAZ))) == []
    assert "message_waits" not in unread_by_triage(world)


def test_the_notice_ends_when_a_study_that_is_sent_again_now_matches(world):
    world.triage.post(f"episodes/{world.episode.pk}/close/", outcome="home")
    slices = datasets(part=np.s_[40:43])
    world.stow(slices)
    assert "unmatched" in unread_by_triage(world)

    world.triage.post(f"patients/{world.episode.patient_id}/episodes/")
    world.stow(slices)
    assert Scan.objects.count() == 1
    assert "unmatched" not in unread_by_triage(world)
