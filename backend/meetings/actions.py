from typing import Any

from django import forms
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Team, User
from backend.core.actions import Action
from backend.core.fields import field_of
from backend.core.text import lines_of
from backend.meetings import cases, sittings
from backend.meetings.models import LONGEST_VIEW, Case, Meeting
from backend.patients.actions.tasks import TaskFields
from backend.patients.models import Episode, Task

MOST_TASKS = 10


class ListCase(Action):
    model, slug, title = Episode, "cases", _("List for the meeting")
    button = _("List for the meeting")
    service, permitted = cases.case_list, cases.may_list

    team = field_of(Case, "team", label=_("Team"), widget=forms.RadioSelect)
    question = field_of(Case, "question")

    def prepare(self) -> None:
        teams = [team.pk for team in cases.teams_to_list_with(self.actor, self.subject)]
        self.choose_among(
            "team", Team.objects.filter(pk__in=self.actor.team_ids, takes_referrals=True)
        )
        self.initial = {"team": teams[0] if teams else None}

    @classmethod
    def may_be_late(cls, actor: User, subject: Episode) -> bool:
        return subject.cases.filter(team__in=actor.team_ids, closed_at=None).exists()


class OnAgenda(Action):
    model = Case

    def page_context(self) -> dict[str, Any]:
        return super().page_context() | {"about": self.subject.question}

    def back_url(self) -> str:
        meeting = sittings.sitting_of(self.subject.team_id)
        return meeting.get_absolute_url() if meeting else reverse("meetings")

    def next_url(self, result: Any) -> str:
        return self.back_url()


class RemoveCase(OnAgenda):
    slug, title, button = "remove", _("Take off the agenda"), _("Take off the agenda")
    service, permitted = cases.case_remove, cases.may_remove


class ShowCase(OnAgenda):
    slug, title, button = "show", _("Show to everyone"), _("Show to everyone")
    service, permitted = sittings.case_show, sittings.may_show


class DecideCase(OnAgenda, TaskFields):
    slug, title = "decide", _("Record the decision")
    intro = _("It goes on the chart, and back to whoever referred the patient.")
    service, permitted = cases.case_decide, cases.may_decide

    decision = field_of(Case, "decision", required=True)
    present = field_of(Case, "present")
    tasks = forms.CharField(
        label=_("Tasks, one to a line"), required=False, widget=forms.Textarea({"rows": 2})
    )
    field_order = ["decision", "present", "tasks"]

    def prepare(self) -> None:
        super().prepare()
        team = self.subject.team_id
        self.fields["owner"].required = self.fields["due_at"].required = False
        self.choose_among("present", User.objects.filter(memberships__team=team))
        meeting = sittings.sitting_of(team)
        joined = meeting.attendees.filter(memberships__team=team) if meeting else []
        self.initial = {
            **self.initial,
            "present": list({self.actor.pk, *(one.pk for one in joined)}),
        }

    def clean_tasks(self) -> list[str]:
        lines, longest = (
            lines_of(self.cleaned_data["tasks"]),
            Task._meta.get_field("what").max_length,
        )
        if len(lines) > MOST_TASKS or any(len(line) > (longest or 0) for line in lines):
            raise forms.ValidationError(_("Write up to 10 tasks, of up to 300 characters each."))
        return lines

    @classmethod
    def may_be_late(cls, actor: User, subject: Case) -> bool:
        return subject.team_id in actor.team_ids


class StartMeeting(Action):
    model, slug, title, button = Team, "meetings", _("Start the meeting"), _("Start the meeting")
    intro = _("You present, and the rest of the team is told.")
    service, permitted = sittings.meeting_start, sittings.may_start


class InMeeting(Action):
    model, permitted = Meeting, sittings.may_attend

    @classmethod
    def may_be_late(cls, actor: User, subject: Meeting) -> bool:
        return subject.ended_at is not None


class JoinMeeting(InMeeting):
    slug, title, button = "join", _("Join the meeting"), _("Join the meeting")
    service = sittings.meeting_join


class Present(InMeeting):
    slug, title, button = "present", _("Present"), _("Present")
    intro = _("Everyone's screen will follow yours.")
    service, permitted = sittings.meeting_take_the_screen, sittings.may_take_the_screen


class Look(Action):
    model, slug, title = Meeting, "look", _("Show to everyone")
    service, permitted = sittings.meeting_look, sittings.presents

    case_id = forms.UUIDField(help_text="The case that is on the screen.")
    view = forms.RegexField(
        r"^#[a-z0-9=,.&-]*\Z", max_length=LONGEST_VIEW, help_text="The end of a viewer's link."
    )


class EndMeeting(InMeeting):
    slug, title, button = "end", _("End the meeting"), _("End the meeting")
    intro = _("Patients with no decision stay on the agenda for the next one.")
    service = sittings.meeting_end


ON_CASES = (ListCase, RemoveCase, DecideCase)
ON_MEETINGS = (StartMeeting, JoinMeeting, Present, ShowCase, EndMeeting)
