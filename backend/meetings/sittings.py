"""Start, join and end a meeting, and present in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import Team, User
from backend.accounts.rosters import call_order
from backend.audit.trail import record
from backend.core import live
from backend.core.errors import Conflict, require
from backend.inbox.models import Notification
from backend.inbox.services import mark_read, notify_about
from backend.inbox.wording import Notice
from backend.meetings.models import Case, Meeting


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


@transaction.atomic
def meeting_start(actor: User, team: Team) -> Meeting:
    """Of two who start one at once, the second joins the first's."""
    require(may_start(actor, team))
    team.lock()
    if (meeting := sitting_of(team.pk)) is None:
        first = Case.agenda(actor, team).values_list("pk", flat=True).first()
        meeting = Meeting.objects.create(team=team, presenter=actor, case_id=first)
        others = set(call_order(team)) - {actor}
        notify_about(others, Notice.MEETING_STARTED, meeting)
    return meeting_join(actor, meeting)


def meeting_join(actor: User, meeting: Meeting) -> Meeting:
    with _changing_meeting(actor, meeting, "meeting_join"):
        meeting.attendees.add(actor)
    return meeting


def meeting_take_the_screen(actor: User, meeting: Meeting) -> Meeting:
    with _changing_meeting(actor, meeting, "meeting_present"):
        meeting.attendees.add(actor)
        meeting.update(presenter=actor)
    return meeting


def case_show(actor: User, case: Case) -> Meeting:
    meeting = sitting_of(case.team_id)
    require(meeting is not None)
    assert meeting is not None
    with _changing_meeting(actor, meeting, "meeting_show"):
        require(may_show(actor, case))
        meeting.update(case_id=case.pk, view="")
    return meeting


def meeting_look(actor: User, meeting: Meeting, *, case_id: UUID, view: str) -> None:
    """Many times a second, so it is not audited. A view of the last patient's CT is dropped."""
    require(presents(actor, meeting))
    if Meeting.objects.filter(pk=meeting.pk, case_id=case_id).update(view=view):
        live.announce([live.team_group(meeting.team_id)], live.SLICE)


def meeting_end(actor: User, meeting: Meeting) -> Meeting:
    with _changing_meeting(actor, meeting, "meeting_end"):
        meeting.update(ended_at=timezone.now(), case_id=None, view="")
        mark_read(Notification.objects.filter(about=meeting.pk))
    return meeting


@contextmanager
def _changing_meeting(actor: User, meeting: Meeting, action: str) -> Iterator[None]:
    with transaction.atomic():
        meeting.lock()
        if meeting.ended_at:
            raise Conflict(_("The meeting has ended."))
        require(may_attend(actor, meeting))
        yield
        record(actor, action, meeting)
        live.announce([live.team_group(meeting.team_id)], meeting.pk)
