from typing import Any

from django import forms
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.services import administers
from backend.core.actions import Chore
from backend.core.text import without_direction_controls
from backend.operations.importing import plan
from backend.operations.importing.sheets import MARKS, MOST_ENTRIES, Entry, entries_in


class Importing(Chore):
    topic, permitted = "import", administers

    def back_url(self) -> str:
        return reverse("network")


class PreviewImport(Importing):
    slug, title, button = "preview", _("Import a spreadsheet"), _("Preview")
    intro = _("Nothing is saved until you have seen the preview.")
    template, result_template = "operations/import.html", "operations/import_preview.html"
    service, changes_nothing = plan.import_preview, True

    file = forms.FileField(label=_("CSV or xlsx file"))

    def clean_file(self) -> tuple[list[Entry], list[str]]:
        entries, unread = entries_in(self.cleaned_data["file"].read())
        return list(map(_plain, entries)), unread


class ApplyImport(Importing):
    slug, title, button = "apply", _("Import a spreadsheet"), _("Import")
    service, result_template = plan.import_apply, "operations/imported.html"

    entries = forms.JSONField(widget=forms.HiddenInput, help_text="As the preview gave them.")

    def clean_entries(self) -> list[Entry]:
        entries = self.cleaned_data["entries"]
        if not (
            isinstance(entries, list)
            and len(entries) <= MOST_ENTRIES
            and all(map(_is_entry, entries))
        ):
            raise forms.ValidationError("Send the entries of a preview.")
        return list(map(_plain, entries))


def _is_entry(entry: Any) -> bool:
    if not (isinstance(entry, dict) and all(isinstance(cell, str) for cell in entry.values())):
        return False
    return "where" in entry and MARKS.get(entry.get("kind", "")) in entry


def _plain(entry: Entry) -> Entry:
    return {name: without_direction_controls(cell) for name, cell in entry.items()}
