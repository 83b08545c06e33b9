"""A figure counts the work that it names, at the facility whose work it was."""

from tests.backend.test_monthly import rows
from tests.backend.test_xray_reports import sign
from tests.backend.test_xrays import small


def test_x_rays_do_not_lower_the_share_of_drafts_that_were_changed(world):
    world.sign(world.analysed(), stage="peak")
    sign(world, world.xray(stored=small(1)))

    home = rows(world.admin, world.day()[:7])["Home"]
    assert (home["reports"], home["draft_changed_percent"]) == ("2", "100")


def test_a_referral_onward_counts_for_the_facility_that_sent_it(world):
    desk = {"name": "Desk", "phone": "1", "takes_referrals": False}
    desk_id = world.admin.post("teams/", facility=world.north.pk, **desk)["id"]
    at_home = world.hire("home-lead", "triage", world.home, world.desk, is_lead=True)
    at_north = world.hire("north-lead", "triage", world.north)
    world.admin.post(f"teams/{desk_id}/members/", user=at_north.user.pk, is_lead=True)
    world.admit()
    world.intensive_care()
    world.refer_onward(world.team, world.icu)

    assert [one.get("dashboard/")["unacknowledged"] for one in (at_home, at_north)] == [0, 1]
    world.refer(episode=world.register())
    assert at_home.get("dashboard/")["unacknowledged"] == 1


def test_agreement_counts_a_scan_at_the_facility_that_sent_it(world):
    at_north, signer = (world.hire(name, "radiologist", world.north) for name in ("one", "two"))
    world.admit()
    world.triage = world.team  # Who uploads
    scan = world.analysed()
    signer.post(f"scans/{scan.pk}/sign/", stage="progression", release=True)
    at_home = world.radiologist

    assert [one.get("agreement/")["reports"] for one in (at_home, at_north)] == [0, 1]
