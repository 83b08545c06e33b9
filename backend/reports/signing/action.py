"""The action that signs: what its form starts from, how that merges, and what its page needs."""

from contextlib import suppress
from typing import Any

from django import forms
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.editing import Values
from backend.core.typed_values import NOTHING, Typed, as_typed
from backend.reports import diagnoses, services
from backend.reports.annotations import (
    marks_in_words,
)
from backend.reports.drafting import Text, normal_text
from backend.reports.drafts import draft_of
from backend.reports.models import Report
from backend.reports.result_page import scan_context
from backend.reports.signing.checks import check_report
from backend.reports.signing.form import ReportForm
from backend.reports.signing.signed_values import ON_THE_IMAGES, SCORE_FIELDS, signed_values
from backend.reports.signing.suggestions import SUGGESTED, suggested_values
from backend.scans.claims import may_read
from backend.scans.models import Scan


class SignReport(ReportForm):
    """It starts from the report in force, with its author's own draft laid over that."""

    model, slug, title, button = Scan, "sign", _("Amend the report"), _("Sign")
    service, permitted = services.report_sign, services.may_sign
    template, pins = "scans/scan.html", ("amends",)
    overtaken_by: Report | None = None  # What a colleague signed while this was being written

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.is_bound and self.has_old_draft():
            self.reopen_with(self._typed_on(self.unsigned.amends))

    @classmethod
    def may_be_late(cls, actor: User, subject: Scan) -> bool:
        return may_read(actor, subject)

    def prepare(self) -> None:
        super().prepare()
        self.version = self.last.version if self.last else 0
        self.unsigned = draft_of(self.actor, self.subject)
        self.signed, self.suggested = self._signed_values(self.last), suggested_values(self)
        typed = self._typed_on(self.version)
        self.initial = {name: value for name, value in self.suggested.items() if name not in typed}

    def stored(self) -> dict[str, Any]:
        return self.signed | self._typed_on(self.version) | {"amends": self.version}

    def _signed_values(self, report: Report | None) -> dict[str, Any]:
        return {name: value for name, value in signed_values(report).items() if name in self.fields}

    def _typed_on(self, version: int) -> Values:
        typed = self.unsigned.typed_on(version)
        return {
            name: as_typed(self.fields[name], typed[name]) for name in self.signed if name in typed
        }

    def merge(self, opened: Values) -> None:
        """If a colleague signed meanwhile, merge against the version that this one started from."""
        amends = {str(version): version for version in range(self.version)}.get(
            self.data.get("amends", "")
        )
        if amends is None:
            super().merge(opened)
            return
        self.overtaken_by = self.last
        for name, typed in self._typed_on(amends).items():  # Perhaps on another device
            if self.is_left_alone(name, opened.get(name)):
                self.retype(**{name: typed})
        then = self._signed_values(self.subject.reports.filter(version=amends).first())
        super().merge(
            {name: as_typed(self.fields[name], then[name]) for name in then.keys() & opened}
        )
        self.retype(drafted_course="")

    def is_left_alone(self, name: str, opened: Typed | None) -> bool:
        is_as_suggested = name in SUGGESTED and self.mine(name) == self.mine(f"drafted_{name}")
        return super().is_left_alone(name, opened) or (is_as_suggested and bool(self.mine(name)))

    def must_be_seen(self) -> bool:
        return bool(self.overtaken_by or self.taken)

    def in_words(self, name: str, value: Typed) -> str:
        if name not in ON_THE_IMAGES:
            return super().in_words(name, value)
        with suppress(forms.ValidationError):
            if marks := self.fields[name].to_python(value):
                return marks_in_words(self.subject, name, marks)
        return NOTHING

    def has_old_draft(self) -> bool:
        """Whether the actor has a draft that was typed before the report in force was signed."""
        return bool(self.unsigned.typed) and self.unsigned.amends < self.version

    def drafted_labels(self) -> list[Any]:
        """The labels of the fields in which the actor's draft differs from what is signed."""
        typed = self._typed_on(self.version)
        return [
            self.fields[name].label
            for name, value in typed.items()
            if value != as_typed(self.fields[name], self.signed[name])
        ]

    def page_context(self) -> dict[str, Any]:
        """The form is always shown on the scan's page, beside the images."""
        return scan_context(self.actor, self.subject, is_reporting=True)

    def for_the_browser(self) -> dict[str, Any]:
        return {
            "normal": normal_text()._asdict(),
            "signed": {name: self.signed[name] for name in Text._fields},
            "toldInPerson": diagnoses.TOLD_IN_PERSON,
            "tooCalm": diagnoses.CLEAR if self.has_concerns else (),
            "isAlwaysAsked": self.is_held() or bool(self.subject.other_body_parts),
        }

    def speaks_of_follow_up(self) -> bool:
        fields = (self[name] for name in ("follow_up", "follow_up_on", "why_no_follow_up"))
        return any(field.value() or field.errors for field in fields)

    def folded_fields(self) -> list[Any]:
        """The fields that most reports leave alone, which the page folds away."""
        names = (*SCORE_FIELDS, "rsna_category", "co_rads")
        return [self[name] for name in names if name in self.fields]

    def has_folded_values(self) -> bool:
        return any(field.value() not in (None, "") for field in self.folded_fields())

    def clean(self) -> dict[str, Any]:
        check_report(self)
        return self.cleaned_data

    def perform(self) -> Any:
        """After a conflict the page shows the latest marks, so those are what is signed next."""
        report = super().perform()
        if self.conflict:
            self.subject.refresh_from_db()
            self.retype(correction=str(self.subject.correction_version))
        return report

    def next_url(self, result: Report) -> str:
        return reverse("reading-next") if self.data.get("then") else super().next_url(result)

    def api_defaults(self) -> dict[str, object]:
        """An API call must give its own diagnosis, versions and release. Other fields are kept."""
        self.initial = self.signed | self.suggested  # A draft is signed only from its page.
        stated = {"amends": 0, "correction": None, "release": False}
        stated |= {"removes_finding": True, "suspects_no_cancer": True, "keeps_findings": True}
        unsaid = ["diagnoses", "stage", "asks_diagnosis", "drafted_stage"]
        unsaid += (f"drafted_{name}" for name in Text._fields)
        text = {name: getattr(self.last, name, "") for name in Text._fields}
        return super().api_defaults() | stated | dict.fromkeys(unsaid) | text
