"""Forms for notes, attachments and tasks."""

from datetime import timedelta
from functools import partial
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.actions import Action
from backend.core.fields import FutureMoment, field_of
from backend.patients import access, attachments, episodes, todos
from backend.patients.actions.chart import Charting
from backend.patients.actions.entries import StrikeOutObservation
from backend.patients.models import Attachment, Note, Task, TaskKind

USUALLY_DUE_IN = timedelta(hours=4)


class Writing(Charting):
    permitted = access.may_write


class WriteNote(Writing):
    slug, title = "notes", _("Write a note")
    service = episodes.note_write

    text = field_of(Note, "text", widget=forms.Textarea({"rows": 6}))


class UpdateFamily(Writing):
    slug, title, button = "family-update", _("Update the family"), _("Post")
    intro = _("The patient and their carers see this at once. For bad news, phone.")
    service = partial(episodes.note_write, is_for_family=True)

    text = field_of(Note, "text", label=_("In plain words"))


class StrikeOutNote(StrikeOutObservation):
    model = Note


class Attach(Writing):
    slug, title, button = "attachments", _("Attach a file"), _("Attach")
    service = attachments.attachment_add

    file = forms.FileField(
        label=_("PDF or photograph"),
        help_text=_("A PDF, JPEG or PNG of up to 20 MB."),
        widget=forms.FileInput({"accept": ",".join(attachments.SIGNATURES)}),
    )
    name = field_of(Attachment, "name", help_text=_("Such as ECG, or X-ray report."))


class StrikeOutAttachment(StrikeOutObservation):
    model = Attachment


class TaskFields(Action):
    owner = forms.ModelChoiceField(User.objects.none(), label=_("Who will do it"))
    due_at = FutureMoment(label=_("By when"))

    def prepare(self) -> None:
        self.choose_among("owner", self.subject.episode.patient.clinicians())
        self.initial = {"owner": self.actor.pk, "due_at": timezone.now() + USUALLY_DUE_IN}


class AddTask(TaskFields, Writing):
    slug, title = "tasks", _("Add a task")
    service = todos.task_add

    what = field_of(Task, "what", required=True)
    field_order = ["what"]


class TickOffTask(Action):
    model, slug, title, button = Task, "done", _("Mark as done"), _("Mark as done")
    service, permitted = todos.task_tick_off, todos.may_tick_off

    review = field_of(Task, "review", label=_("What was done"))

    def prepare(self) -> None:
        self.fields["review"].required = self.subject.kind != TaskKind.TODO

    def page_context(self) -> dict[str, Any]:
        return super().page_context() | {"about": self.subject.title}

    @classmethod
    def may_be_late(cls, actor: User, subject: Task) -> bool:
        return todos.is_theirs_to_tick(actor, subject)
