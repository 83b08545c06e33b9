import re
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from backend.core.actions import Action
from backend.core.editing import both_changed, opened_field, read_opened
from backend.core.errors import Overtaken
from backend.core.fields import field_of
from backend.core.models import NOTE_LENGTH
from backend.core.typed_values import as_typed
from backend.patients.responsibility import answers_for
from backend.reports import drafts, recalls, services
from backend.reports.diagnoses import Diagnosis
from backend.reports.models import Recall, Report
from backend.reports.signing.action import SignReport
from backend.reports.signing.signed_values import signed_values
from backend.scans.claims import may_read
from backend.scans.models import Scan

MOST_VERSIONS = 10_000
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class SaveDraftReport(Action):
    model, slug, title = Scan, "draft-report", _("Save as a draft")
    service, permitted = drafts.draft_report_save, may_read
    amends = forms.IntegerField(min_value=0, max_value=MOST_VERSIONS, help_text="As for `sign/`.")
    typed = forms.JSONField(required=False, help_text="Any of the fields of `sign/`, as text.")
    opened = opened_field()

    def clean_typed(self) -> dict[str, Any]:
        typed = self.cleaned_data["typed"] or {}
        is_form = isinstance(typed, dict) and typed.keys() <= SignReport.base_fields.keys()
        if not (is_form and all(_can_be_typed(value) for value in typed.values())):
            raise forms.ValidationError(_("This draft is too long, or is not of a report."))
        return dict(typed)

    def clean(self) -> dict[str, Any]:
        """With `opened`, add these fields to the draft, unless another device changed them."""
        values, given = self.cleaned_data, self.cleaned_data.pop("opened", None)
        if given is not None and not self.errors:
            values["keeps_the_rest"] = True
            if self._would_overwrite(values["amends"], values["typed"], given):
                self.conflict = Overtaken()
                self.add_error(None, str(self.conflict))
        return values

    def _would_overwrite(self, amends: int, typed: dict[str, Any], given: Any) -> bool:
        scan, fields = self.subject, SignReport.base_fields
        draft, opened = drafts.draft_of(self.actor, scan), read_opened(fields, given)
        if draft.amends > amends or drafts.has_signed_since(self.actor, scan, amends):
            return True
        stored = signed_values(scan.reports.filter(version=amends).first()) | draft.typed_on(amends)
        return any(
            both_changed(
                opened.get(name), as_typed(fields[name], mine), as_typed(fields[name], stored[name])
            )
            for name, mine in typed.items()
            if name in stored
        )


class DiscardDraftReport(Action):
    model, slug, title = Scan, "discard-draft", _("Discard my draft")
    button = _("Discard my draft")
    intro = _("All that you have typed and not signed is deleted. Painted marks stay.")
    service, permitted = drafts.draft_report_discard, may_read


def _can_be_typed(value: object) -> bool:
    if isinstance(value, list):
        return len(value) <= len(Diagnosis) and all(one in Diagnosis.values for one in value)
    is_text = isinstance(value, str) and len(value) <= 2 * NOTE_LENGTH
    return isinstance(value, bool) or (is_text and not UNSTORABLE.search(str(value)))


class ReleaseReport(Action):
    model, slug, title = Report, "release", _("Release to the patient")
    button = _("Release to the patient")
    intro = _("They can then read it on their phone. Tell them first if it is bad news.")
    service, permitted = services.report_release, services.may_release


class AcknowledgeCritical(Action):
    model, slug, title = Report, "acknowledge", _("I have read it and will act")
    button = _("I have read it and will act")
    service, permitted = services.critical_acknowledge, services.may_acknowledge

    @classmethod
    def may_be_late(cls, actor: Any, subject: Report) -> bool:
        return answers_for(actor, subject.episode)


class CloseRecall(Action):
    model, slug, title = Recall, "close", _("Record the follow-up")
    service, permitted = recalls.recall_close, recalls.may_close

    outcome = field_of(
        Recall,
        "outcome",
        required=True,
        help_text=_("This closes the recall. Say what was found, or who has taken it on."),
    )

    def page_context(self) -> dict[str, Any]:
        return super().page_context() | {"about": self.subject.reason}

    @classmethod
    def may_be_late(cls, actor: Any, subject: Recall) -> bool:
        return answers_for(actor, subject.episode)
