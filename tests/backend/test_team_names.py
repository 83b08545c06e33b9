"""The teams and reading groups of one facility have different names."""

from backend.accounts.models import Team
from tests.backend.factories import TeamFactory

REFUSAL = {"name": ["This facility already has a team or reading group of that name."]}


def test_no_second_team_or_reading_group_of_a_facility_gets_a_name(world):
    world.reading_group(world.home)
    icu = world.admin.post("teams/", facility=world.north.pk, name="ICU", phone="1")["id"]
    new = {"facility": world.north.pk, "phone": "1"}
    for path, fields in (
        ("teams/", new | {"name": "COVID"}),
        ("teams/", new | {"name": "nights"}),
        ("reading-groups/", new | {"name": "Covid", "reads_for": [world.home.pk]}),
        (f"teams/{icu}/edit/", {"version": 1, "name": "covid"}),
        (f"reading-groups/{world.group}/edit/", {"version": 1, "name": "ICU"}),
    ):
        assert world.admin.attempt(path, **fields).json() == REFUSAL


def test_another_facility_can_use_the_name_and_a_team_can_change_its_case(world):
    world.admin.post("teams/", facility=world.home.pk, name="Covid", phone="1")
    world.admin.post(f"teams/{world.covid.pk}/edit/", version=1, name="COVID")

    assert {str(team) for team in Team.objects.filter(name__iexact="covid")} == {
        "Covid, Home",
        "COVID, North",
    }


def test_stored_teams_that_share_a_name_can_still_be_edited(world):
    twin = TeamFactory(facility=world.north, name="Covid", phone="1")
    path = f"teams/{twin.pk}/edit/"

    assert world.admin.post(path, version=1, phone="2")["phone"] == "2"
    assert world.admin.post(path, version=2, name="Covid B")["name"] == "Covid B"
    assert world.admin.attempt(path, version=3, name="Covid").json() == REFUSAL
