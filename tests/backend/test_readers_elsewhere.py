"""What is shown of a patient does not depend on where its reader works."""

from tests.backend.world import TO_THE_WARD


def test_the_day_of_illness_on_a_scan_is_counted_where_it_was_taken(world):
    world.clock.move_to("2099-03-09")
    world.edit(onset_date="2099-03-01")
    scan = world.analysed(made="2099-03-05T20:00:00")  # In Oslo it is already the 6th.
    world.refer()

    for reader in (world.radiologist, world.team):
        assert "Day 4 since symptoms began." in reader.page(scan.get_absolute_url())


def test_the_admission_sheet_has_the_times_of_the_place_where_the_patient_is(world):
    referral = world.refer(*TO_THE_WARD)

    for reader in (world.triage, world.team):
        assert "Europe/Oslo" in reader.pdf(f"referrals/{referral.pk}/admission.pdf")
