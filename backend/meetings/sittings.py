"""Start, join and end a meeting, and present in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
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

LONGEST_MEETING = timedelta(hours=8)


def may_start(actor: User, team: Team) -> bool:
    return team.takes_referrals and team.pk in actor.team_ids


def may_attend(actor: User, meeting: Meeting) -> bool:
    return meeting.ended_at is None and meeting.team_id in actor.team_ids


def may_take_the_screen(actor: User, meeting: Meeting) -> bool:
    return may_attend(actor, meeting) and meeting.presenter_id != actor.pk


def presents(actor: User, meeting: Meeting) -> bool:
    return may_attend(actor, meeting) and meeting.presenter_id == actor.pk


def sitting_of(team_id: UUID) -> Meeting | None:
    """The team's meeting that has not ended, if there is one."""
    return Meeting.objects.filter(team=team_id, ended_at=None).first()


def may_show(actor: User, case: Case) -> bool:
    meeting = sitting_of(case.team_id) if case.closed_at is None else None
    return meeting is not None and presents(actor, meeting)


@transaction.atomic
def meeting_start(actor: User, team: Team) -> Meeting:
    """Start the team's meeting with the actor presenting, and tell the rest of the team.

    Any member of a team that takes referrals may. If one is under way, the actor joins that.
    """
    require(may_start(actor, team))
    team.lock()
    if (meeting := sitting_of(team.pk)) is None:
        first = Case.agenda(actor, team).values_list("pk", flat=True).first()
        meeting = Meeting.objects.create(team=team, presenter=actor, case_id=first)
        others = set(call_order(team)) - {actor}
        notify_about(others, Notice.MEETING_STARTED, meeting)
    return meeting_join(actor, meeting)


def meeting_join(actor: User, meeting: Meeting) -> Meeting:
    """Record a member of the team as attending. Refuses a meeting that has ended."""
    with _changing_meeting(actor, meeting, "meeting_join"):
        meeting.attendees.add(actor)
    return meeting


def meeting_take_the_screen(actor: User, meeting: Meeting) -> Meeting:
    """Make the actor the presenter. Any member of the team may, until the meeting ends."""
    with _changing_meeting(actor, meeting, "meeting_present"):
        meeting.attendees.add(actor)
        meeting.update(presenter=actor)
    return meeting


def case_show(actor: User, case: Case) -> Meeting:
    """Show an undecided case on everyone's screen. Only the presenter may."""
    meeting = sitting_of(case.team_id)
    require(meeting is not None)
    assert meeting is not None
    with _changing_meeting(actor, meeting, "meeting_show"):
        require(may_show(actor, case))
        meeting.update(case_id=case.pk, view="")
    return meeting


def meeting_look(actor: User, meeting: Meeting, *, case_id: UUID, view: str) -> None:
    """Store the presenter's view of the CT, for the others to follow.

    It is ignored if `case_id` is no longer the case on screen. It is not audited, because it is
    called many times a second.
    """
    require(presents(actor, meeting))
    if Meeting.objects.filter(pk=meeting.pk, case_id=case_id).update(view=view):
        live.announce([live.team_group(meeting.team_id)], live.SLICE)


def meeting_end(actor: User, meeting: Meeting) -> Meeting:
    """End the meeting. Any member of the team may. Undecided cases stay on the agenda."""
    with _changing_meeting(actor, meeting, "meeting_end"):
        _end(meeting)
    return meeting


@transaction.atomic
def end_forgotten_meetings() -> None:
    """Or the next meeting would be joined to it, with those who came last time marked present."""
    began_before = timezone.now() - LONGEST_MEETING
    forgotten = Meeting.objects.filter(ended_at=None, created_at__lt=began_before)
    for meeting in forgotten.select_for_update():
        _end(meeting)
        record(None, "meeting_end", meeting)
        live.announce([live.team_group(meeting.team_id)], meeting.pk)


def _end(meeting: Meeting) -> None:
    meeting.update(ended_at=timezone.now(), case_id=None, view="")
    mark_read(Notification.objects.filter(about=meeting.pk))


@contextmanager
def _changing_meeting(actor: User, meeting: Meeting, action: str) -> Iterator[None]:
    """Lock a meeting that is under way. Afterwards, audit `action` and tell the team's pages."""
    with transaction.atomic():
        meeting.lock()
        if meeting.ended_at:
            raise Conflict(_("The meeting has ended."))
        require(may_attend(actor, meeting))
        yield
        record(actor, action, meeting)
        live.announce([live.team_group(meeting.team_id)], meeting.pk)
