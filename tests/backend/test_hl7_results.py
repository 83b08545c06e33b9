"""ORU, coming in and going out."""

from datetime import timedelta

import pytest
from django.utils import timezone

from backend.core.queues import work_through
from backend.exchange.hl7.alerts import chase_critical
from backend.exchange.models import Delivery, Hl7Message
from backend.inbox.models import Notification
from backend.patients.models import Episode, LabResult, Patient
from tests.backend.hl7 import Feed, record_system
from tests.backend.test_hl7_patients import PAZ, ago, settle
from tests.hl7_messages import (
    CRP,
    PH,
    POTASSIUM,
    PUBLISHED_RESULT,
    adt,
    critical_gas,
    obr,
    obx,
    oru,
    pid,
)
from tests.server import free_port

TASK = ("critical_result", "triage")
ALERT = "A result that may be critical waits under Unmatched. Deal with it now."


@pytest.fixture
def feed(world):
    return Feed(world)


def standing():
    return sorted(one.in_words for one in LabResult.objects.filter(struck_out_at=None))


def potassium(value, status="F", order="S1", taken="202601011200", **header):
    return oru(obx(POTASSIUM, value, "mmol/L", status), order=obr(order, taken), **header)


def test_results_are_read_as_laboratories_write_them(world, feed):
    feed.send(
        oru(
            obx(CRP, "<^5", "mg/L^^UCUM", kind="SN", f7="0-5"),
            r"NTE|1||Checked twice\.br\by hand",
            obx("WBC^Leucocitos^L^6690-2^^LN", "12,5", "10^9/L", f8="H"),
            obx("94500-6^SARS-CoV-2^LN", "260373001^Detected^SCT", kind="CWE"),
            obx("17861-6^Calcium^LN", "3.9", "mmol/L", f8="N~HH"),
            obx("600-7^Blood culture^LN", "Gram-positive cocci", kind="TX"),
            obx("600-7^Blood culture^LN", "in both bottles", kind="TX"),
            obx(PH, "", status="I"),
            obx("PDF^Report", "^AP^PDF^Base64^AAAA", kind="ED"),
        )
    )
    assert standing() == [
        "Blood culture: Gram-positive cocci in both bottles",
        "COVID-19: Detected",
        "CRP: <5 mg/L",
        "Calcium: 3.9 mmol/L, critical",
        "White cells: 12,5 10⁹/L, high",
    ]
    assert LabResult.objects.get(code="crp").remark == "Checked twice\nby hand"
    assert TASK in world.tasks()


def test_a_correction_and_a_cancellation_take_the_place_of_the_result_in_any_order(world, feed):
    first = potassium("7.1", sent=ago(minutes=9))
    feed.send(first, potassium("7.1", sent=ago(minutes=8)))
    assert (LabResult.objects.count(), TASK in world.tasks()) == (1, True)
    feed.send(potassium("4.1", "C", taken="202601011130", sent=ago(minutes=7)), first)
    assert (standing(), TASK in world.tasks()) == (["Potassium: 4.1 mmol/L, corrected"], False)
    feed.send(potassium("", "W"))
    assert standing() == []

    same = ago(minutes=1)
    feed.send(potassium("4.2", "C", "S2", sent=same), potassium("7.2", "F", "S2", sent=same))
    feed.send(potassium("", "X", "S3"), potassium("7.3", "F", "S3", sent=same))
    assert (standing(), TASK in world.tasks()) == (["Potassium: 4.2 mmol/L"], False)
    feed.send(oru(order=obr("S2", "202601011200", f25="X")))
    assert standing() == []


def test_an_order_number_that_is_used_again_is_no_correction(feed):
    feed.send(potassium("4.0"), potassium("4.5", taken="202601011400"))
    feed.send(potassium("4.6", "C", taken="202601011400"))
    assert standing() == ["Potassium: 4.0 mmol/L", "Potassium: 4.6 mmol/L, corrected"]


def test_a_time_is_in_the_senders_zone_and_a_clock_that_is_ahead_is_reported(world, feed):
    feed.send(potassium("4.0"))
    feed.edit(time_zone="utc")
    feed.send(potassium("4.1", order="S2"), potassium("4.2", order="S3", taken="202601011200+0200"))
    assert [one.taken_at.hour for one in LabResult.objects.order_by("value")] == [18, 12, 10]

    assert feed.send(potassium("7.0", order="S4", taken=ago(hours=-2))) == []
    assert (TASK in world.tasks(), "Check its clock" in world.admin.unread()[0]) == (True, True)
    assert feed.send(potassium("4.3", order="S5", taken=ago(days=-30))) == ["clock"]
    settle(world, "place", record_number="R-100", is_right_chart=True)
    assert LabResult.objects.get(result__startswith="4.3").taken_at < timezone.now()


def test_an_unknown_code_waits_for_the_table_and_holds_back_no_other(world, feed):
    local = (obx("K^K^L", "7.0"), obx("MCV^MCV^L", "90", "fL"), obx("X1^Index^L", "0"))
    assert feed.send(oru(obx(CRP, "84", "mg/L"), *local)) == ["code"]
    assert (standing(), world.triage.unread()) == (["CRP: 84 mg/L, high"], [ALERT])
    assert "Say what each means" in world.admin.unread()[0]
    assert "X1 · Index" in world.admin.page(f"/systems/{feed.pk}/")
    meanings = {"K": "potassium", "MCV": "other", "X1": "left_out"}
    for entry in world.admin.listed(f"lab-codes/?system={feed.pk}"):
        meaning = meanings[entry["code"]]
        world.admin.post(f"lab-codes/{entry['id']}/edit/", version=1, meaning=meaning)
    assert (feed.send(), world.admin.unread(), ALERT in world.triage.unread()) == ([], [], False)
    assert standing() == [
        "CRP: 84 mg/L, high",
        "MCV: 90 fL",
        "Potassium: 7.0 mmol/L, critical, high",
    ]


def test_the_published_result_is_filed_once_its_code_is_in_the_table(world):
    world.register(record_number="555-44-4444", family_name="Everywoman", given_name="Eve")
    feed = Feed(world, application="GHH LAB", site="ELAB-3")
    world.admin.post(f"systems/{feed.pk}/codes/", code="1554-5", meaning="glucose")
    assert (feed.send(PUBLISHED_RESULT), standing()) == ([], ["Glucose: 182 mg/dL, high"])


def test_a_result_before_its_patient_is_chased_until_the_chart_comes(world, feed):
    assert feed.send(critical_gas(who=pid(**PAZ))) == ["no_chart"]
    assert Notification.objects.get(recipient=world.triage.user).urgent
    world.triage.post(f"notifications/{world.triage.ids('notifications/')[0]}/open/")
    for minutes, administrators in ((11, 0), (20, 1)):
        world.wait(minutes=minutes)
        chase_critical()
        assert (ALERT in world.triage.unread(), len(world.admin.unread())) == (True, administrators)
    assert "Phone the laboratory" in settle(world, "dismiss").text

    assert feed.send(adt("A04", pid(**PAZ))) == []
    assert TASK in world.tasks(Episode.objects.get(patient__record_number="R-200"))
    assert (ALERT in world.triage.unread(), world.admin.unread()) == (False, [])


@pytest.mark.parametrize(
    ("who", "hold"),
    [
        (pid(name="Zorrilla^Ana"), "differs"),
        (pid(born="1971"), "differs"),
        (pid("R-100^^^Elsewhere"), "issuer"),
        (pid("R-100^^^^VN"), "issuer"),
        (pid("R-0100"), "no_chart"),
    ],
)
def test_a_result_is_never_filed_on_a_guess(world, feed, who, hold):
    assert (feed.send(critical_gas(who=who)), standing()) == ([hold], [])
    assert "7.21" in world.triage.page("/arrivals/")
    assert "7.21" not in world.radiologist.page("/arrivals/")
    settle(world, "place", record_number="R-100", is_right_chart=True)
    assert (TASK in world.tasks(), Patient.objects.get().given_name) == (True, "Inés")


def test_a_critical_result_reaches_someone_after_a_merge_a_discharge_or_a_death(world, feed):
    world.merge(world.register(record_number="R-7"))
    world.discharge()
    assert feed.send(critical_gas(who=pid("R-7"))) == []
    assert ("critical_result", "team") in world.tasks()

    feed.send(adt("A08", pid(f30="Y")))
    assert feed.send(potassium("7.0", order="S2")) == ["died"]
    assert ALERT in world.triage.unread()
    settle(world, "dismiss", is_passed_on=True)
    world.wait(hours=1)
    assert feed.send(potassium("4.0", order="S3", taken=ago(minutes=1))) == ["after_death"]


def test_erasure_takes_the_messages_that_wait_under_the_patients_number(world, feed):
    feed.send(potassium("4.0"), critical_gas(who=pid(born="1971")), critical_gas(who=pid(**PAZ)))
    world.close()
    world.admin.post(f"patients/{world.episode.patient_id}/erase/", record_number="R-100")
    assert "Paz" in Hl7Message.objects.get().content


def deliver(world):
    world.clock.shift(timedelta(minutes=6))
    work_through(Delivery)


def test_a_report_its_amendment_and_its_retraction_go_out_in_order_and_are_valid(world):
    with record_system("AR") as hospital:
        Feed(world, name="Record", gets_results=True, port=hospital.port)
        world.sign(scan := world.analysed(), findings="Left | right\nÁpex", critical_finding="Air")
        world.sign(scan, amends=1, stage="peak", amendment_reason="Denser", critical_finding="Air")
        for _ in range(3):
            deliver(world)
        assert "Sent to Record" in world.radiologist.page(scan.get_absolute_url())
        world.retract(scan)
        deliver(world)
    refused, first, amended, retracted = hospital.received
    assert refused.to_er7() == first.to_er7()

    def said(message):
        assert message.validate()
        order = message.oru_r01_patient_result.oru_r01_order_observation
        words = order.oru_r01_observation.obx
        return order.obr.obr_3.value, order.obr.obr_25.value, words.obx_11.value

    number = said(first)[0]
    assert list(map(said, (first, amended, retracted))) == [
        *((number, "F", "F"), (number, "C", "C"), (number, "C", "W")),
    ]
    for words in ("R-100^^^Home^MR||Zorrilla^Inés", r"Left \F\ right", "|AA|", "^SCT^viral_"):
        assert words in first.to_er7()


def test_a_report_that_is_not_taken_is_failed_work_and_can_be_sent_again(world):
    feed = Feed(world, name="Record", gets_results=True, port=free_port())
    world.sign(world.analysed())
    deliver(world)
    assert "could not be reached" in world.admin.page("/failed-work/")
    with record_system("AE") as hospital:
        feed.edit(port=hospital.port)
        deliver(world)
        assert "has not received the latest change" in world.radiologist.unread()[0]
        assert "found an error" in world.admin.page("/failed-work/")
        world.admin.post("failed-work/retry/", id=Delivery.objects.get().pk)
        deliver(world)
    assert Delivery.objects.get().done_at
    assert world.admin.listed("peers/") == []
