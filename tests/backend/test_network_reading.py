"""People at several facilities, reading groups, the queue and claims."""

from dataclasses import replace

import pytest

from backend.inbox.listeners import _groups_of
from tests.backend.factories import FacilityFactory
from tests.backend.world import NEWS2_OF_8, TO_THE_WARD
from tests.scans import IDENTITY


def scanned(world, vitals=None):
    episode = world.register()
    if vitals:
        world.observe(vitals, episode)
    return world.analysed(
        episode, replace(IDENTITY, patient_id=episode.patient.record_number, name="")
    )


def queue(person):
    return [scan["id"] for scan in person.listed("reading-queue/")]


def also_at(world, person, *facilities):
    path = f"users/{person.user.pk}/"
    version = world.admin.get(path)["version"]
    world.admin.post(f"{path}edit/", version=version, also_at=[one.pk for one in facilities])


@pytest.fixture
def second(world):
    return world.hire("second", "radiologist", world.home)


def test_someone_who_also_works_here_sees_and_does_what_the_desk_does_until_they_stop(world):
    visitor = world.hire("visitor", "triage", world.north)
    assert not visitor.sees(world.episode)

    also_at(world, visitor, world.home)
    assert "ZORRILLA" in visitor.page("/worklist/")
    assert f"facility.{world.home.pk}" in _groups_of([visitor.user.pk])[visitor.user.pk]
    form = visitor.form("/patients/new/")
    details = {"family_name": "Paz", "birth_date": "1980-01-01"}
    assert "required" in form.refused(**details).response.text
    assert visitor.post("patients/", **details, facility=world.home.pk)["facility"] == str(
        world.home.pk
    )
    visitor.post(f"episodes/{world.episode.pk}/ct-requests/", question="?")
    assert world.tasks() == [("take_ct", "visitor")]

    also_at(world, visitor)
    assert (visitor.sees(world.episode), world.tasks()) == (False, [("take_ct", "triage")])


def test_a_group_sees_those_whom_it_reads_for_and_no_others(world):
    reader, unscanned = world.reading_group(world.home), world.register()
    assert not reader.sees(world.episode)

    scan = world.analysed()
    assert (reader.sees(world.episode), reader.sees(unscanned)) == (True, False)
    assert (queue(reader), world.tasks()) == ([str(scan.pk)], [("read_scan", "reader")])
    assert reader.unread() == ["A scan is ready to read."]
    assert world.radiologist.unread() == []

    world.retract(scan)
    assert not reader.sees(world.episode)


def test_a_group_keeps_the_chart_for_a_month_after_the_end_and_while_a_scan_is_unread(world):
    reader, scan = world.reading_group(world.home), world.analysed()
    world.close()
    world.wait(days=40)
    reader.post(f"scans/{scan.pk}/sign/", stage="early")
    world.wait(days=29)
    assert reader.sees(world.episode)
    world.wait(days=2)
    assert not reader.sees(world.episode)


def test_what_a_group_covers_can_change_while_scans_wait(world):
    scan = world.analysed()
    reader = world.reading_group(world.home)
    reader.post(f"scans/{scan.pk}/claim/")
    assert world.tasks() == [("read_scan", "reader")]

    world.admin.post(f"reading-groups/{world.group}/edit/", version=1, reads_for=[world.north.pk])
    assert (reader.sees(world.episode), world.tasks()) == (False, [("read_scan", "radiologist")])
    assert world.radiologist.get(f"scans/{scan.pk}/")["claimed_by"] is None

    world.refer(*TO_THE_WARD)  # Which is at North
    assert queue(reader) == [str(scan.pk)]


def test_only_radiologists_join_a_group(world):
    world.reading_group(world.home)
    refused = world.admin.attempt(f"teams/{world.group}/members/", user=world.outsider.user.pk)
    assert "Only radiologists" in refused.text


def test_the_queue_is_by_urgency_and_then_by_deadline_over_every_facility(world):
    south = FacilityFactory(name="South", time_zone="UTC", phone="1", emergency_number="1")
    reader = world.reading_group(world.home, south)
    unreleased, old = scanned(world), scanned(world)
    world.sign(unreleased, release=False)
    world.wait(hours=25)
    world.triage = world.hire("southerner", "triage", south)
    new, ill = scanned(world), scanned(world, NEWS2_OF_8)

    assert queue(reader) == [str(scan.pk) for scan in (ill, old, new, unreleased)]
    assert queue(world.radiologist) == [str(old.pk), str(unreleased.pk)]


def test_an_unread_urgent_scan_goes_to_the_next_reader_and_its_doctor_is_told(world, second):
    world.observe(NEWS2_OF_8)
    scan = world.analysed()
    assert (world.task("read_scan").owner, world.minutes_left("read_scan")) == (
        world.radiologist.user,
        30,
    )

    world.wait(minutes=31)
    assert second.unread() == ["A scan has not been read in time, and is now yours."]
    assert "Nobody has read an urgent scan yet. Phone radiology." in world.triage.unread()

    world.sign(scan)
    assert [line for line in (*second.unread(), *world.triage.unread()) if "read" in line] == []


def test_colleagues_see_a_claim_which_lapses_unless_its_reader_goes_on_working(world, second):
    scan = world.analysed()
    path = f"scans/{scan.pk}/"
    second.post(f"{path}claim/")
    assert world.tasks() == [("read_scan", "second")]
    assert "second (fictional) is reading it" in world.radiologist.page("/reading/")
    assert world.radiologist.attempt(f"{path}claim/").status_code == 409

    world.wait(minutes=10)
    second.post(f"{path}draft-report/", amends=0, typed={"findings": "Rib"})
    world.wait(minutes=10)
    assert second.get(path)["claimed_by"] == str(second.user.pk)

    world.wait(minutes=6)
    assert "is reading it" not in world.radiologist.page("/reading/")
    world.radiologist.post(f"{path}draft-report/", amends=0, typed={"findings": "Clear"})
    assert second.get(path)["claimed_by"] == str(world.radiologist.user.pk)
    assert second.post(f"{path}claim/", takes_over=True)["claimed_by"] == str(second.user.pk)


def test_sign_and_next_goes_to_the_first_scan_that_no_colleague_is_reading(world, second):
    first, taken, last = (scanned(world) for _ in range(3))
    second.post(f"scans/{taken.pk}/claim/")

    def sign_and_next(scan):
        form = world.radiologist.form(f"/scans/{scan.pk}/sign/", on=scan.get_absolute_url())
        form.fill(diagnoses=["viral_pneumonia"], release="True")
        return world.radiologist.browser.get(form.send(then="next")["Location"])["Location"]

    assert sign_and_next(first) == f"{last.get_absolute_url()}?claim"
    assert sign_and_next(last) == "/reading/"


def test_a_radiologist_at_another_facility_refers_from_the_report(world):
    reader, scan = world.reading_group(world.home), world.analysed()
    path = f"episodes/{world.episode.pk}/referrals/"
    assert reader.attempt(path).status_code == 403

    reader.post(f"scans/{scan.pk}/sign/", stage="peak")
    assert path in reader.page(scan.get_absolute_url())
    referral = reader.post(path)["id"]
    reader.post(f"referrals/{referral}/send/", version=1, team=world.covid.pk, reason="Peak")
    world.team.post(f"referrals/{referral}/accept/")

    assert "The referral was accepted." in set(reader.unread()) & set(world.triage.unread())
    world.triage.post(f"referrals/{referral}/depart/")
