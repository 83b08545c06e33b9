"""Who is responsible for a patient, and who reads their scans, as services and pages ask it.

`pathway.rules.parties` answers the same of a snapshot, to give tasks their owners.
"""

from backend.accounts.models import Team, User
from backend.accounts.roles import Role
from backend.accounts.roster import Radiology
from backend.accounts.rosters import load_roster, users_of
from backend.patients.models import Episode
from backend.patients.places import Place


def responsible_for(episode: Episode) -> Place:
    """The team or triage of the patient's current stay.

    After an episode has ended, it is that of their next episode, or else the team that monitors
    them at home, or else their own facility's triage. If a team has nobody left, it is the triage
    where the patient is, and then their own facility's.
    """
    patient = episode.patient
    own_triage = Place(patient.facility)
    if current := Episode.open_of(patient) if episode.closed_at else episode:
        stay = current.stay
        places = [stay.place, Place(stay.facility, lead_id=stay.lead_id), own_triage]
    elif team := patient.home_team:
        places = [Place(team.facility, team), own_triage]
    else:
        return own_triage
    if places[0].team is None or places[0].team.is_staffed:
        return places[0]
    return next((place for place in places[1:] if place.is_staffed), places[0])


def answers_for(actor: User, episode: Episode) -> bool:
    """Whether the episode's own tasks are this user's to do."""
    return responsible_for(episode).includes(actor)


def reads_for(actor: User, episode: Episode) -> bool:
    """Whether they are one of the radiologists who may read its scans."""
    if actor.role != Role.RADIOLOGIST:
        return False
    return not episode.facility_ids.isdisjoint(actor.desk_ids) or _radiology(episode).includes(
        actor
    )


def readers_of(episode: Episode) -> list[User]:
    """Those who are at work, in the order in which they are called on."""
    radiology = _radiology(episode)
    return users_of(load_roster(radiology.desk_ids, radiology.group_ids).at_work(radiology))


def _radiology(episode: Episode) -> Radiology:
    places = (episode.patient.facility_id, episode.stay.facility_id)
    groups = Team.objects.filter(reads_for__in=places).values_list("pk", flat=True)
    return Radiology(
        episode.stay.facility_id,
        desk_ids=frozenset(episode.facility_ids),
        group_ids=frozenset(groups),
    )
