"""The team's meeting: its agenda, the screen that everyone follows, and its decisions."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import Team, User
from backend.audit.trail import record
from backend.core import live
from backend.core.errors import Conflict, require
from backend.inbox.models import Notification
from backend.inbox.services import mark_read, notify_about
from backend.inbox.wording import Notice
from backend.patients.changes import changing
from backend.patients.models import Episode, Grant
from backend.patients.todos import give
from backend.referrals.events import CaseDecided, CaseListed, CaseRemoved
from backend.referrals.models import Case, Meeting


def teams_to_list_with(actor: User, episode: Episode) -> list[Team]:
    """Their own, that see the patient and have not listed them yet."""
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


def may_start(actor: User, team: Team) -> bool:
    return team.takes_referrals and team.pk in actor.team_ids


def may_attend(actor: User, meeting: Meeting) -> bool:
    return meeting.ended_at is None and meeting.team_id in actor.team_ids


def may_take_the_screen(actor: User, meeting: Meeting) -> bool:
    return may_attend(actor, meeting) and meeting.presenter_id != actor.pk


def presents(actor: User, meeting: Meeting) -> bool:
    return may_attend(actor, meeting) and meeting.presenter_id == actor.pk


def sitting_of(team_id: UUID) -> Meeting | None:
    return Meeting.objects.filter(team=team_id, ended_at=None).first()


def may_show(actor: User, case: Case) -> bool:
    meeting = sitting_of(case.team_id) if case.closed_at is None else None
    return meeting is not None and presents(actor, meeting)


def may_decide(actor: User, case: Case) -> bool:
    return may_remove(actor, case) and sitting_of(case.team_id) is not None


def case_list(actor: User, episode: Episode, *, team: Team, question: str) -> Case:
    with changing(episode, actor) as change:
        if team not in teams_to_list_with(actor, episode):
            raise Conflict(_("This patient is already on the agenda."))
        case = episode.cases.create(team=team, listed_by=actor, question=question)
        change.happened(CaseListed(case))
    return case


def case_remove(actor: User, case: Case) -> Case:
    with changing(case, actor) as change:
        require(may_remove(actor, case))
        case.update(closed_at=timezone.now())
        change.happened(CaseRemoved(case))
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


@transaction.atomic
def meeting_start(actor: User, team: Team) -> Meeting:
    """Of two who start one at once, the second joins the first's."""
    require(may_start(actor, team))
    team.lock()
    if (meeting := sitting_of(team.pk)) is None:
        first = Case.agenda(actor, team).values_list("pk", flat=True).first()
        meeting = Meeting.objects.create(team=team, presenter=actor, case_id=first)
        others = set(team.call_order()) - {actor}
        notify_about(others, Notice.MEETING_STARTED, meeting)
    return meeting_join(actor, meeting)


def meeting_join(actor: User, meeting: Meeting) -> Meeting:
    with _sitting(actor, meeting, "meeting_join"):
        meeting.attendees.add(actor)
    return meeting


def meeting_take_the_screen(actor: User, meeting: Meeting) -> Meeting:
    with _sitting(actor, meeting, "meeting_present"):
        meeting.attendees.add(actor)
        meeting.update(presenter=actor)
    return meeting


def case_show(actor: User, case: Case) -> Meeting:
    meeting = sitting_of(case.team_id)
    require(meeting is not None)
    assert meeting is not None
    with _sitting(actor, meeting, "meeting_show"):
        require(may_show(actor, case))
        meeting.update(case_id=case.pk, view="")
    return meeting


def meeting_look(actor: User, meeting: Meeting, *, case_id: UUID, view: str) -> None:
    """Many times a second, so it is not audited. A view of the last patient's CT is dropped."""
    require(presents(actor, meeting))
    if Meeting.objects.filter(pk=meeting.pk, case_id=case_id).update(view=view):
        live.announce([live.team_group(meeting.team_id)], live.SLICE)


def meeting_end(actor: User, meeting: Meeting) -> Meeting:
    with _sitting(actor, meeting, "meeting_end"):
        meeting.update(ended_at=timezone.now(), case_id=None, view="")
        mark_read(Notification.objects.filter(about=meeting.pk))
    return meeting


@contextmanager
def _sitting(actor: User, meeting: Meeting, action: str) -> Iterator[None]:
    with transaction.atomic():
        meeting.lock()
        if meeting.ended_at:
            raise Conflict(_("The meeting has ended."))
        require(may_attend(actor, meeting))
        yield
        record(actor, action, meeting)
        live.announce([live.team_group(meeting.team_id)], meeting.pk)
