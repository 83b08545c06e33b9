"""Where the patient is, and all that follows from it."""

import csv
import io

import pytest
from django.utils import timezone

from backend.accounts.models import Membership
from backend.exchange.intake import file_complete_studies
from backend.exchange.models import Arrival
from backend.patients.models import Stay
from backend.scans.models import Scan
from backend.ward.models import Bed
from tests.backend.world import NEWS2_OF_8, NORMAL
from tests.scans import new_study


def places(world):
    stays = world.triage.listed(f"stays/?episode={world.episode.pk}")[::-1]
    return [(one["facility"], one["team"], one["bed"], one["ended_at"] is None) for one in stays]


def empty_the_ward(world):
    for person in (world.lead, world.team):
        world.admin.post(f"memberships/{Membership.objects.get(user=person.user).pk}/remove/")


def month(world, month=None):
    month = month or f"{timezone.localdate(timezone=world.home.zone):%Y-%m}"
    text = world.admin.download(f"/api/v1/monthly.csv?month={month}").decode("utf-8-sig")
    return {row["facility"]: row for row in csv.DictReader(io.StringIO(text))}


def send_from_north(world, porter, **header):
    """A study from North's scanner, which is filed if it fits a chart."""
    home_triage, world.triage = world.triage, porter
    world.stow(new_study(part=slice(40, 42), **header))
    world.triage = home_triage


def test_each_arrival_ends_one_stay_and_begins_the_next(world):
    doctor, home, north = world.intensive_care(), str(world.home.pk), str(world.north.pk)
    assert places(world) == [(home, None, None, True)]
    world.admit()
    world.transfer(world.team, world.icu, doctor, "intensive")
    assert places(world) == [
        (home, None, None, False),
        (north, str(world.covid.pk), None, False),
        (north, str(world.icu.pk), "I1", True),
    ]
    world.close(by=doctor)
    assert not Stay.current().exists()
    assert Bed.free().count() == 2


def test_a_bed_that_is_held_elsewhere_shows_only_as_where_the_patient_is_going(world):
    doctor = world.intensive_care()
    world.admit()
    doctor.post(f"{world.refer_onward(world.team, world.icu)}accept/", bed_kind="intensive")
    for shown in (world.team.page("/ward/"), world.team.pdf("ward.pdf")):
        assert "Bed W1" in shown
        assert "Going to ICU" in shown
        assert "Bed I1" not in shown
    assert doctor.ids("ward/") == []
    assert "Bed I1" in doctor.page("/board/")


@pytest.mark.parametrize("ending", ["decline", "cancel"])
def test_a_stay_that_never_began_leaves_no_trace_and_frees_its_bed(world, ending):
    referral = world.refer()
    world.move(referral, "accept", bed_kind="ward")
    world.move(referral, ending)
    assert Stay.objects.count() == 1
    assert world.bed in Bed.free()


def test_a_task_that_someone_set_goes_with_the_patient_and_takes_them_off_the_list(world):
    world.set_task(world.triage)
    world.admit()
    assert world.tasks() == [("todo", "team")]
    assert world.triage.ids("worklist/") == []
    assert "You have been given a task." in world.team.unread()


def test_a_team_that_loses_its_last_member_gives_way_to_its_facilitys_triage_at_once(world):
    nurse = world.hire("nurse", "triage", world.north)
    referral = world.admit()
    world.admin.post(f"memberships/{Membership.objects.get(user=world.lead.user).pk}/remove/")
    removal = f"/memberships/{Membership.objects.get(user=world.team.user).pk}/remove/"
    assert "is the last member of Covid" in world.admin.page(removal)
    assert world.admin.submit(removal).status_code == 400
    world.admin.post(removal[1:])

    assert world.tasks() == []
    assert (nurse.ids("worklist/"), world.triage.ids("worklist/")) == ([str(world.episode.pk)], [])
    assert "Bed W1" in nurse.page("/worklist/")
    assert world.chart()["named_clinician"] == str(nurse.user.pk)
    assert nurse.get(f"referrals/{referral.pk}/")["owner"] is None
    assert world.admin.unread() == [
        "Nobody is left in Covid, North to look after its patients. Add someone now."
    ]
    nurse.post(f"episodes/{world.episode.pk}/observations/", **NEWS2_OF_8)
    assert world.tasks() == [("review", "nurse")]

    world.admin.post(f"teams/{world.covid.pk}/members/", user=world.lead.user.pk)
    assert (nurse.ids("worklist/"), world.lead.ids("ward/")) == ([], [str(world.episode.pk)])
    assert world.tasks() == [("review", "lead")]


def test_with_no_triage_there_either_the_patients_own_facility_has_them(world):
    world.admit()
    empty_the_ward(world)
    assert world.triage.ids("worklist/") == [str(world.episode.pk)]
    world.discharge(team=None)


def test_a_patient_at_home_whose_team_has_nobody_left_is_on_the_worklist(world):
    world.discharge()
    assert world.triage.ids("worklist/") == []
    empty_the_ward(world)
    assert world.triage.ids("worklist/") == [str(world.episode.pk)]
    assert len(world.admin.unread()) == 1


def test_the_desk_where_a_patient_lies_sees_them_only_for_that_stay(world):
    nurse = world.hire("nurse", "triage", world.north)
    referral = world.refer("accept")
    assert not nurse.sees(world.episode)
    world.move(referral, "arrive")
    assert nurse.sees(world.episode)
    assert nurse.ids("worklist/") == []
    world.close(by=world.team)
    world.wait(days=3, minutes=1)
    assert not nurse.sees(world.episode)


def test_the_facility_where_a_patient_lies_files_and_reads_their_study(world):
    porter = world.hire("porter", "triage", world.north)
    world.hire("northern", "radiologist", world.north)
    namesake = porter.post(
        "patients/", family_name="Other", birth_date="1950-01-01", record_number="R-100"
    )
    send_from_north(world, porter, IssuerOfPatientID="Home")
    assert Arrival.objects.get().doubt == "issuer"

    world.admit()
    Arrival.objects.update(complete_at=timezone.now())
    file_complete_studies()
    scan = Scan.objects.get()
    assert (scan.episode, scan.facility) == (world.episode, world.north)
    assert porter.listed(f"scans/?episode={namesake['episodes'][0]}") == []


def test_a_visitors_study_that_did_not_match_can_be_filed_by_hand_there(world):
    porter = world.hire("porter", "triage", world.north)
    world.admit()
    send_from_north(world, porter, PatientID="TYPO")
    porter.post(
        f"arrivals/{Arrival.objects.get().pk}/file/", record_number="R-100", is_right_chart=True
    )
    assert Scan.objects.get().episode == world.episode


def test_a_scan_is_read_first_where_it_was_taken(world):
    world.hire("northern", "radiologist", world.north)
    world.admit()
    world.analysed()
    assert world.tasks() == [("read_scan", "northern")]


def test_erasure_takes_a_patients_unmatched_study_from_any_facility(world):
    porter = world.hire("porter", "triage", world.north)
    send_from_north(world, porter, IssuerOfPatientID="Home")
    send_from_north(world, porter, IssuerOfPatientID="North", PatientName="Someone^Else")
    world.close()
    world.admin.post(f"patients/{world.episode.patient_id}/erase/", record_number="R-100")
    assert [one.identity["issuer"] for one in Arrival.objects.all()] == ["North"]


def test_figures_are_charged_to_whoever_had_the_work_and_outlast_an_erasure(world):
    world.clock.move_to("2037-06-10 12:00+00:00")
    world.sign(world.analysed())
    world.admit()
    world.team.post(f"episodes/{world.episode.pk}/observations/", **NEWS2_OF_8)
    world.wait(minutes=11)
    world.lead.post(f"tasks/{world.task('review').pk}/review/", review="Seen")
    world.team.post(
        f"episodes/{world.episode.pk}/observations/", **NEWS2_OF_8 | {"spo2": 80, "pulse": 140}
    )
    world.close(by=world.team, outcome="died")

    reported = month(world)
    names = ("reports", "tasks_missed", "answers", "decisions")
    assert [reported["Home"][name] for name in names] == ["1", "0", "0", "0"]
    assert [reported["North"][name] for name in names] == ["0", "1", "1", "1"]
    world.wait(days=40)
    before = month(world, "2037-06")
    world.admin.post(f"patients/{world.episode.patient_id}/erase/", record_number="R-100")
    assert month(world, "2037-06") == before


def test_the_end_of_one_reason_for_access_is_not_announced_while_another_holds(world):
    doctor = world.intensive_care()
    first = world.admit()
    world.transfer(world.team, world.icu, doctor)
    world.transfer(doctor, world.covid, world.team, "ward")
    world.wait(days=3, minutes=1)
    ended = "Your part in this patient's care has ended, and with it your access."
    assert ended not in world.team.inbox()
    assert world.team.get(f"referrals/{first.pk}/")["state"] == "arrived"
    assert ended in doctor.inbox()

    case = world.team.post(f"episodes/{world.episode.pk}/cases/", question="Home?")
    world.team.post(f"teams/{world.covid.pk}/meetings/")
    world.team.post(f"cases/{case['id']}/decide/", decision="Home on Friday")
    assert not doctor.sees(world.episode)
    assert "Covid has discussed the patient, and decided: Home on Friday" in doctor.unread()


def test_the_team_can_record_an_arrival_that_was_not_announced_and_is_told_to(world):
    referral = world.refer("accept")
    assert "once you have said that they have arrived" in world.team.page(
        f"/episodes/{world.episode.pk}/"
    )
    world.move(referral, "arrive")
    world.team.post(f"episodes/{world.episode.pk}/observations/", **NORMAL)
    assert "The patient has arrived." in world.triage.inbox()


def test_a_patient_who_is_referred_back_is_on_the_worklist_of_all_of_triage(world):
    locum, episode = world.hire("locum", "triage", world.home), [str(world.episode.pk)]
    world.admit()
    referral = world.refer_onward(world.team, world.desk)
    assert locum.ids("worklist/") == episode
    locum.post(f"{referral}accept/")
    assert locum.ids("worklist/") == episode
    locum.post(f"{referral}arrive/")
    assert (locum.ids("worklist/"), world.team.ids("ward/")) == (episode, [])
    assert world.slip().get("my/")["place"] == "Home"


def test_a_second_opinion_can_be_asked_for_as_long_as_the_team_has_the_patient(world):
    doctor, referral = world.intensive_care(), world.admit()
    asking = {"team": world.other.pk, "question": "Drain?"}
    assert "Ask for a second opinion" in world.team.page(f"/episodes/{world.episode.pk}/")
    world.team.post(f"referrals/{referral.pk}/opinions/", **asking)
    assert world.outsider.sees(world.episode)
    world.transfer(world.team, world.icu, doctor)
    assert world.team.attempt(f"referrals/{referral.pk}/opinions/", **asking).status_code == 403


def test_freeing_a_bed_names_its_patient_and_is_on_their_chart(world):
    world.admit()
    form = world.team.form(f"/beds/{world.bed.pk}/vacate/")
    assert "W1: ZORRILLA" in world.team.page(f"/beds/{world.bed.pk}/vacate/")
    world.team.post(f"beds/{world.bed.pk}/vacate/")
    assert "Bed W1 was freed." in world.team.page(f"/episodes/{world.episode.pk}/")

    world.admit(world.register())
    assert form.send().status_code == 409  # It was opened for the patient before.
    assert world.bed not in Bed.free()


def test_the_patients_numbers_and_clock_are_those_of_where_they_lie(world):
    world.clock.move_to("2037-01-20 12:00+00:00")
    world.north.update(emergency_number="113")
    patient = world.slip()
    world.admit()
    world.team.post(f"episodes/{world.episode.pk}/family-update/", text="Resting")
    shown = patient.get("my/")
    assert (shown["place"], shown["phone"], shown["emergency_number"]) == (
        "Covid, North",
        "555 0102",
        "113",
    )
    assert "13:00" in patient.page("/my/")
    world.discharge(by=world.team, team=None)
    assert patient.get("my/")["emergency_number"] == "112"
