from backend.accounts.models import Membership


def test_listing_with_a_team_that_does_not_see_the_patient_says_so(world):
    world.refer()
    Membership.objects.create(team=world.other, user=world.team.user)

    answer = world.team.attempt(
        f"episodes/{world.episode.pk}/cases/", team=world.other.pk, question="Admit?"
    )

    assert (answer.status_code, answer.json()) == (
        400,
        {"team": ["This team cannot see the patient. Choose another."]},
    )
