"""List a patient for a meeting, and record what it decides."""

from collections.abc import Iterable
from datetime import datetime

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import Team, User
from backend.core.errors import Conflict, require
from backend.meetings.events import CaseDecided, CaseListed, CaseRemoved
from backend.meetings.models import Case, Meeting
from backend.meetings.sittings import sitting_of
from backend.patients.changes import Change, changing
from backend.patients.models import Episode, Grant
from backend.patients.tasks import give


def teams_to_list_with(actor: User, episode: Episode) -> list[Team]:
    """The actor's teams that may see the patient, and do not have them on their agenda yet."""
    if episode.patient.died_at:
        return []
    if not (teams := [team for team in actor.care_teams if team.takes_referrals]):
        return []
    listed = Case.objects.filter(episode__patient=episode.patient_id, closed_at=None)
    grants = Grant.current().filter(episode__patient=episode.patient_id)
    seeing = set(grants.exclude(team__in=listed.values("team")).values_list("team", flat=True))
    return [team for team in teams if team.pk in seeing]


def may_list(actor: User, episode: Episode) -> bool:
    return bool(teams_to_list_with(actor, episode))


def may_remove(actor: User, case: Case) -> bool:
    return case.closed_at is None and case.team_id in actor.team_ids


def may_decide(actor: User, case: Case) -> bool:
    return may_remove(actor, case) and sitting_of(case.team_id) is not None


def case_list(actor: User, episode: Episode, *, team: Team, question: str) -> Case:
    """Put the patient on the agenda of one of the actor's teams.

    Refuses a team that has them listed already or cannot see them, and a patient who has died.
    """
    with changing(episode, actor) as change:
        listed = Case.objects.filter(episode__patient=episode.patient_id, closed_at=None)
        if listed.filter(team=team).exists():
            raise Conflict(_("This patient is already on the agenda."))
        require(may_list(actor, episode))
        if team not in teams_to_list_with(actor, episode):
            raise ValidationError({"team": _("This team cannot see the patient. Choose another.")})
        case = episode.cases.create(team=team, listed_by=actor, question=question)
        change.happened(CaseListed(case))
    return case


def case_remove(actor: User, case: Case) -> Case:
    """Take an undecided case off the agenda. Any member of its team may."""
    with changing(case, actor) as change:
        require(may_remove(actor, case))
        take_off_agenda(change, case)
    return case


def case_decide(
    actor: User,
    case: Case,
    *,
    decision: str,
    present: Iterable[User],
    tasks: list[str],
    owner: User | None,
    due_at: datetime | None,
) -> Case:
    """Record the decision, which closes the case, and give each of `tasks` to `owner`.

    Any member of the team may, during its meeting. Tasks need an `owner` and a `due_at`.
    """
    with changing(case, actor) as change:
        if case.closed_at:
            raise Conflict(_("This patient is no longer on the agenda."))
        if (meeting := sitting_of(case.team_id)) is None:
            raise Conflict(_("The meeting has ended. Start another to record this."))
        require(may_decide(actor, case))
        case.update(closed_at=timezone.now(), meeting=meeting, decision=decision, decided_by=actor)
        case.present.set(present)
        change.happened(CaseDecided(case))
        for what in tasks:
            if not (owner and due_at):
                raise ValidationError({"tasks": _("Say who will do these, and by when.")})
            give(change, what, owner, due_at)
    return case


def take_off_agenda(change: Change, case: Case) -> None:
    """Close the case with no decision, and clear it from the meeting's screen."""
    case.update(closed_at=timezone.now())
    change.happened(CaseRemoved(case))
    Meeting.objects.filter(team=case.team_id, case_id=case.pk).update(case_id=None, view="")
