"""Who is responsible for a patient, who reads their scans, and in what order they are called on."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import QuerySet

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
        """Those on call first. In triage, the patient's named clinician comes next."""
        if self.team:
            return self.team.call_order()
        staff = User.at_desk_of(self.episode.patient.facility_id, Role.TRIAGE)
        return _in_turn(staff, then=self.episode.named_clinician_id)

    def task_owners(self) -> list[User]:
        """Whom its tasks may be given to, in turn. Triage stands in for a team with nobody left."""
        return self.call_order() or Party(self.episode).call_order()


class Readers(Party):
    """The radiologists of the patient's facility, and those of the groups that read for it."""

    def groups(self) -> QuerySet[Team]:
        """On a ward of another facility, also the groups that read for that one."""
        ward = self.episode.responsible_team
        places = [self.episode.patient.facility_id, *([ward.facility_id] if ward else [])]
        return Team.objects.filter(is_reading_group=True, reads_for__in=places).distinct()

    def includes(self, user: User) -> bool:
        if user.role != Role.RADIOLOGIST:
            return False
        is_local = self.episode.patient.is_at_desk_of(user)
        return is_local or self.groups().filter(pk__in=user.team_ids).exists()

    def call_order(self) -> list[User]:
        local = User.at_desk_of(self.episode.patient.facility_id, Role.RADIOLOGIST)
        members = Membership.objects.filter(team__in=self.groups()).values("user")
        return _in_turn(local | User.objects.filter(pk__in=members, is_active=True))

    def task_owners(self) -> list[User]:
        """Nobody can stand in for a radiologist."""
        return self.call_order()


def responsible_for(episode: Episode) -> Party:
    """Triage until arrival, then the team. What an ended episode leaves follows the patient: to
    their next episode, or else to the team that watches them at home, or else to triage."""
    current = episode.patient.watched_episode if episode.closed_at else episode
    if current is None:
        return Party(episode)
    return Party(current, current.home_team if current.closed_at else current.responsible_team)


def answers_for(actor: User, episode: Episode) -> bool:
    """Whether the episode's own tasks are this user's to do."""
    party = responsible_for(episode)
    stands_in = party.team and triages(actor, episode.patient) and not party.call_order()
    return party.includes(actor) or bool(stands_in)


def _in_turn(staff: Iterable[User], then: object = None) -> list[User]:
    """Those on call, `then` the user of this id, then the leads, then the rest."""
    staff = list(staff)
    posts = list(Membership.objects.filter(user__in=staff))
    on_call = {post.user_id for post in posts if post.on_call}
    leads = {post.user_id for post in posts if post.is_lead}
    return sorted(
        staff, key=lambda user: (user.pk not in on_call, user.pk != then, user.pk not in leads)
    )
