"""Forms for tasks."""

from datetime import timedelta
from typing import Any

from django import forms
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.actions import Action
from backend.core.editing import Edit
from backend.core.fields import FutureMoment, YesNo, field_of
from backend.patients import tasks
from backend.patients.actions.chart import Writing
from backend.patients.models import Episode, Task
from backend.patients.responsibility import answers_for
from backend.patients.task_kinds import TaskKind

USUALLY_DUE_IN = timedelta(hours=4)


class TaskFields(Action):
    owner = forms.ModelChoiceField(User.objects.none(), label=_("Who will do it"))
    due_at = FutureMoment(label=_("By when"))

    def prepare(self) -> None:
        """A posted form also accepts someone who went off duty meanwhile, to say why not."""
        people = self.subject.episode.patient.clinicians()
        at_work = Q(off_duty_since=None) | Q(pk=self.actor.pk)
        self.choose_among("owner", people if self.is_bound else people.filter(at_work))
        self.initial = {"owner": self.actor.pk, "due_at": timezone.now() + USUALLY_DUE_IN}


class FromTheChart(Action):
    """Leads back to the current chart, which also lists what an earlier episode left open."""

    def back_url(self) -> str:
        return Episode.current_of(self.subject.patient).get_absolute_url()

    def next_url(self, result: object) -> str:
        return self.back_url()


class Call(FromTheChart):
    """Records a phone call. A page never takes it for granted that the call was answered."""

    reached = YesNo(
        label=_("Did you reach them?"),
        answers=(_("Yes"), _("No")),
        help_text=_("If not, the task and any advice stand, and you are reminded to try again."),
    )

    def is_call(self) -> bool:
        return True

    def prepare(self) -> None:
        super().prepare()
        if not self.is_call():
            self.fields["reached"].widget = forms.HiddenInput()

    def clean_reached(self) -> bool:
        if self.cleaned_data["reached"] is None and self.is_call():
            raise forms.ValidationError(_("Say whether you reached them."))
        return self.cleaned_data["reached"] is not False

    def api_defaults(self) -> dict[str, Any]:
        return super().api_defaults() | {"reached": True}


class AddTask(TaskFields, Writing):
    slug, title = "tasks", _("Add a task")
    service = tasks.task_add

    what = field_of(Task, "what", required=True)
    field_order = ["what"]


class OnTask(FromTheChart):
    model = Task

    def page_context(self) -> dict[str, Any]:
        return super().page_context() | {"about": self.subject.title}

    @classmethod
    def may_be_late(cls, actor: User, subject: Task) -> bool:
        return tasks.is_theirs_to_change(actor, subject)


class EditTask(OnTask, TaskFields, Edit):
    slug, title = "edit", _("Change or reassign")
    service, permitted = tasks.task_edit, tasks.may_change

    what = field_of(Task, "what", required=True)
    field_order = ["what"]

    def prepare(self) -> None:
        super().prepare()
        self.initial = {}

    def full_clean(self) -> None:
        """Accept a due time that was not changed, even if it has passed."""
        if self.data.get("due_at") in (self.theirs["due_at"], str(self.subject.due_at)):
            self.fields["due_at"] = forms.DateTimeField(
                label=_("By when"), widget=FutureMoment.widget
            )
        super().full_clean()

    def clean_due_at(self) -> Any:
        is_unchanged = not isinstance(self.fields["due_at"], FutureMoment)
        return self.subject.due_at if is_unchanged else self.cleaned_data["due_at"]


class TickOffTask(OnTask, Call):
    slug, title, button = "done", _("Record what was done"), _("Save")
    service, permitted = tasks.task_tick_off, tasks.may_tick_off

    review = field_of(Task, "review", label=_("What was done"))

    def is_call(self) -> bool:
        return bool(self.subject.rules.is_call)

    def prepare(self) -> None:
        super().prepare()
        self.fields["review"].required = self.subject.kind != TaskKind.TODO

    @classmethod
    def may_be_late(cls, actor: User, subject: Task) -> bool:
        return tasks.is_theirs_to_tick(actor, subject)


class CancelTask(OnTask):
    slug, title, button = "cancel", _("Cancel the task"), _("Cancel the task")
    service, permitted = tasks.task_cancel, tasks.may_change

    reason = field_of(Task, "review", label=_("Reason"), required=True)


class ReopenTask(OnTask):
    slug, title, button = "reopen", _("Reopen the task"), _("Reopen the task")
    service, permitted = tasks.task_reopen, tasks.may_reopen


class RecordReview(Action):
    model, slug, title = Task, "review", _("Record a review")
    service, permitted = tasks.review_record, tasks.may_review

    review = field_of(Task, "review", required=True)

    @classmethod
    def may_be_late(cls, actor: User, subject: Task) -> bool:
        return subject.kind == TaskKind.REVIEW and answers_for(actor, subject.episode)


ON_TASKS: tuple[type[Action], ...] = (
    AddTask,
    EditTask,
    TickOffTask,
    CancelTask,
    ReopenTask,
    RecordReview,
)
