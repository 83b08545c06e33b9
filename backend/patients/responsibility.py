"""Who is responsible for a patient, and in what order they are called on."""

from dataclasses import dataclass

from backend.accounts.models import Membership, Role, Team, User
from backend.patients.access import triages
from backend.patients.models import Episode


@dataclass(frozen=True)
class Party:
    """A care team or, with none, the triage of the patient's facility."""

    episode: Episode
    team: Team | None = None

    @property
    def name(self) -> str:
        return str(self.team or self.episode.patient.facility)

    @property
    def phone(self) -> str:
        return (self.team or self.episode.patient.facility).phone

    def includes(self, user: User) -> bool:
        return self.team.pk in user.team_ids if self.team else triages(user, self.episode.patient)

    def call_order(self) -> list[User]:
        """Those on call first. In triage, whoever opened the episode comes next."""
        if self.team:
            return self.team.call_order()
        facility = self.episode.patient.facility_id
        staff = User.objects.filter(role=Role.TRIAGE, facility=facility, is_active=True)
        posts = list(Membership.objects.filter(user__in=staff))
        on_call = {post.user_id for post in posts if post.on_call}
        leads = {post.user_id for post in posts if post.is_lead}
        opener = self.episode.opened_by_id
        return sorted(
            staff,
            key=lambda user: (user.pk not in on_call, user.pk != opener, user.pk not in leads),
        )

    def task_owners(self) -> list[User]:
        """Whom its tasks may be given to, in turn. Triage stands in for a team with nobody left."""
        return self.call_order() or Party(self.episode).call_order()


def responsible_for(episode: Episode) -> Party:
    """Triage until arrival, then the team. What an ended episode leaves follows the patient."""
    current = episode.patient.open_episode if episode.closed_at else episode
    return Party(current, current.responsible_team) if current else Party(episode)


def answers_for(actor: User, episode: Episode) -> bool:
    """Whether the episode's own tasks are this user's to do."""
    party = responsible_for(episode)
    stands_in = party.team and triages(actor, episode.patient) and not party.call_order()
    return party.includes(actor) or bool(stands_in)
