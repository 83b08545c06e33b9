"""Forms for notes, attachments and beds."""

from functools import partial
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Team
from backend.accounts.services import administers
from backend.audit.trail import record_reads
from backend.core.actions import Action
from backend.core.editing import Edit
from backend.core.fields import field_of
from backend.core.outbox import Words
from backend.patients.actions.chart import Writing
from backend.patients.actions.entries import StrikeOutObservation
from backend.patients.models import Episode
from backend.ward import attachments, beds, notes
from backend.ward.models import Attachment, Bed, Note


class WriteNote(Writing, Words):
    slug, title = "notes", _("Write a note")
    service = notes.note_write

    text = field_of(Note, "text", widget=forms.Textarea({"rows": 6}))


class UpdateFamily(Writing, Words):
    slug, title, button = "family-update", _("Update the family"), _("Post")
    intro = _("The patient and their carers see this at once. For bad news, phone.")
    service = partial(notes.note_write, is_for_family=True)

    text = field_of(Note, "text", label=_("In plain words"))


class StrikeOutNote(StrikeOutObservation):
    model = Note


class FileOrCamera(forms.FileInput):
    template_name = "forms/file_or_camera.html"


class Attaching(Words):
    words = "name"

    file = forms.FileField(
        label=_("PDF or photograph"),
        help_text=_("A PDF, JPEG or PNG of up to 20 MB."),
        widget=FileOrCamera({"accept": ",".join(attachments.SIGNATURES)}),
    )
    name = field_of(Attachment, "name", help_text=_("Such as ECG, or X-ray report."))


class Attach(Attaching, Writing):
    slug, title, button = "attachments", _("Attach a photograph or PDF"), _("Attach")
    service = attachments.attachment_add


class StrikeOutAttachment(StrikeOutObservation):
    model = Attachment


class BedFields(forms.Form):
    name = field_of(Bed, "name")
    kind = field_of(Bed, "kind")
    in_service = field_of(Bed, "in_service")


class AddBed(BedFields, Action):
    model, slug, title = Team, "beds", _("Add a bed")
    service, permitted = beds.bed_add, administers


class EditBed(BedFields, Edit):
    model, slug, title = Bed, "edit", _("Edit")
    service, permitted = beds.bed_edit, beds.keeps


class BedByName(forms.ModelChoiceField):
    def label_from_instance(self, bed: Any) -> str:
        return f"{bed.name} · {bed.get_kind_display()}"


class MoveBed(Action):
    model, slug, title, button = Episode, "bed", _("Move to another bed"), _("Move")
    intro = _("Only free beds are listed.")
    service, permitted = beds.bed_move, beds.may_move

    bed = BedByName(Bed.objects.none(), label=_("Bed"), widget=forms.RadioSelect)

    def prepare(self) -> None:
        """A posted form also accepts a bed that was taken meanwhile, to say why it is refused."""
        among = Bed.objects.all() if self.is_bound else Bed.free()
        self.choose_among("bed", among.filter(team=self.subject.stay.team_id))

    def next_url(self, result: Bed) -> str:
        return self.back_url()


class VacateBed(Action):
    model, slug, title, button = Bed, "vacate", _("Free the bed"), _("Free the bed")
    intro = _(
        "This patient stays on your list, with no bed. If they have left the ward, "
        "refer or discharge them instead."
    )
    service, permitted = beds.bed_vacate, beds.may_vacate

    occupant = forms.UUIDField(
        required=False, widget=forms.HiddenInput, help_text="The stay that was seen in the bed."
    )

    def prepare(self) -> None:
        self.initial = {"occupant": self.subject.stay_id}

    def page_context(self) -> dict[str, Any]:
        if (stay := self.subject.stay) is None:
            return super().page_context()
        record_reads(self.actor, [stay])
        about = f"{self.subject.name}: {stay.patient.label}"
        return super().page_context() | {"patient": stay.patient, "about": about}


ON_NOTES = (WriteNote, UpdateFamily, StrikeOutNote)
ON_ATTACHMENTS = (Attach, StrikeOutAttachment)
ON_BEDS = (AddBed, EditBed, MoveBed, VacateBed)
