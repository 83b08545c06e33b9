import re
from typing import Any

from django import forms
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.core.actions import Action, Question
from backend.core.fields import FutureDate, field_of
from backend.core.models import NOTE_LENGTH
from backend.core.text import united
from backend.patients.responsibility import answers_for
from backend.reports import recalls, services
from backend.reports.annotations import (
    MOST_DISTANCES,
    DistanceSerializer,
    KeyImageSerializer,
    Structured,
)
from backend.reports.course import drafted_course
from backend.reports.models import OTHER_FINDINGS, Course, Recall, Report
from backend.reports.result_page import scan_context
from backend.reports.selectors import current_report
from backend.reports.stages import SignedStage
from backend.reports.wording import LOBE_NAMES, measured_scores
from backend.scans.claims import may_read
from backend.scans.images import Cut
from backend.scans.models import Scan
from inference.measuring.severity import MOST_SCORE

CARRIED = (
    *("stage", "rsna_category", "co_rads", "findings", "critical_finding", "patient_message"),
    *("distances", "key_image", *OTHER_FINDINGS, "follow_up", "follow_up_on"),
)
MOST_VERSIONS = 10_000
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
SCORE_FIELDS = {f"score_{lobe.lower()}": lobe for lobe in LOBE_NAMES}


def score_of(lobe: str) -> forms.TypedChoiceField:
    choices = [("", _("As measured")), *((n, str(n)) for n in range(MOST_SCORE + 1))]
    return forms.TypedChoiceField(
        label=LOBE_NAMES[lobe], choices=choices, coerce=int, empty_value=None, required=False
    )


class SignReport(Action):
    model, slug, title, button = Scan, "sign", _("Amend the report"), _("Sign")
    service, permitted = services.report_sign, may_read
    template = "scans/scan.html"
    overtaken_by: Report | None = None  # What a colleague signed while this was being written
    amends = forms.IntegerField(
        widget=forms.HiddenInput, initial=0, help_text="The version that this replaces, or 0."
    )
    correction = forms.IntegerField(
        widget=forms.HiddenInput, required=False, help_text="The `correction_version` as read."
    )
    drafted_stage = forms.CharField(
        widget=forms.HiddenInput, required=False, help_text="The stage that the form suggested."
    )
    stage = field_of(Report, "stage")
    course = field_of(
        Report,
        "course",
        widget=forms.RadioSelect,
        choices=[*Course.choices, ("", _("Not stated"))],
        help_text=_("The patient's report begins with this."),
    )
    drafted_course = forms.CharField(
        widget=forms.HiddenInput, required=False, help_text="The course that the form suggested."
    )
    distances = Structured(
        DistanceSerializer, "A list: see the API's guide.", many=True, max_length=MOST_DISTANCES
    )
    key_image = Structured(KeyImageSerializer, "An object: see the API's guide.")
    score_rul, score_rml, score_rll, score_lul, score_lll = map(score_of, LOBE_NAMES)
    rsna_category = field_of(Report, "rsna_category", widget=forms.Select)
    co_rads = field_of(Report, "co_rads", widget=forms.Select)
    embolism = field_of(Report, "embolism")
    pneumothorax = field_of(Report, "pneumothorax")
    nodule = field_of(Report, "nodule")
    findings = field_of(Report, "findings")
    follow_up = field_of(Report, "follow_up", help_text=_("Such as a CT for the 7 mm nodule."))
    follow_up_on = FutureDate(
        label=_("Follow up by"), required=False, help_text=_("The patient is shown this date.")
    )
    critical_finding = field_of(
        Report,
        "critical_finding",
        help_text=_("Someone in charge of the patient must acknowledge it within 15 minutes."),
    )
    patient_message = field_of(
        Report,
        "patient_message",
        help_text=_("In plain words. It appears under the standard explanation of the stage."),
    )
    amendment_reason = field_of(Report, "amendment_reason")
    release = forms.BooleanField(label=_("Release it to the patient now"), required=False)

    keeps_stage = Question(label=_("Yes, sign this stage"))
    needs_no_follow_up = Question(label=_("Yes, it needs no follow-up"))
    removes_finding = Question(label=_("Yes, take it out"))

    def prepare(self) -> None:
        scan, last = self.subject, current_report(self.subject)
        drafted = scan.drafted_stage
        self.initial = {"correction": scan.correction_version, "drafted_stage": drafted}
        course = drafted_course(scan)
        self.initial |= {"course": course, "drafted_course": course, "distances": []}
        if not hasattr(scan, "comparison") or scan.comparison.is_withheld:
            self.fields["course"].widget = forms.HiddenInput()
        if scan.result["severity_score"] is None:
            for name in SCORE_FIELDS:
                del self.fields[name]
        if last is None:
            del self.fields["amendment_reason"]
            self.initial |= {"stage": drafted or None, "release": True}
            return
        self.initial |= {name: getattr(last, name) for name in CARRIED}
        self.initial |= {"course": last.standing_course, "drafted_course": ""}
        # If it went by the marks, it still does.
        if drafted and last.stage == last.result["stage"]:
            self.initial["stage"] = drafted
        signed, measured = last.lobe_scores or {}, measured_scores(last.result) or {}
        for name, lobe in SCORE_FIELDS.items():
            self.initial[name] = signed[lobe] if signed.get(lobe) != measured.get(lobe) else None
        self.initial |= {"amends": last.version, "release": bool(last.released_at)}

    def page_context(self) -> dict[str, Any]:
        """Nothing is signed away from the images."""
        return scan_context(self.actor, self.subject, is_reporting=True)

    def clean_key_image(self) -> Any:
        if (key := self.cleaned_data["key_image"]) and not Cut.of(key).exists_in(self.subject):
            raise forms.ValidationError(
                _("The key image is of a slice that this scan does not have.")
            )
        return key

    def folded_fields(self) -> list[Any]:
        """Those that most reports leave alone."""
        return [
            self[name]
            for name in (*SCORE_FIELDS, "rsna_category", "co_rads")
            if name in self.fields
        ]

    def clean(self) -> dict[str, Any]:
        values, last = self.cleaned_data, current_report(self.subject)
        chosen = {lobe: values.pop(name, None) for name, lobe in SCORE_FIELDS.items()}
        values["lobe_scores"] = {lobe: score for lobe, score in chosen.items() if score is not None}
        # A suggestion that was left as it stood is not signed once the marks no longer give it.
        if (suggested := values.pop("drafted_course", "")) == values.get("course"):
            values["course"] = suggested if suggested == drafted_course(self.subject) else ""
        offered, drafted = values.pop("drafted_stage", ""), self.subject.drafted_stage
        if drafted and offered != drafted and offered == values.get("stage"):
            question = _("The corrected marks now give “%(now)s”. Sign “%(then)s” all the same?")
            names = {"now": SignedStage(drafted).label, "then": SignedStage(offered).label}
            self.confirms("keeps_stage", question % names)
        is_new_nodule = values.get("nodule") and not (last and last.nodule)
        if is_new_nodule and not (values.get("follow_up_on") or self.has_error("follow_up_on")):
            self.confirms(
                "needs_no_follow_up", str(_("The nodule has no follow-up. Is that meant?"))
            )
        if last and values.get("amends") == last.version:
            kept = values.get("critical_finding", last.critical_finding)
            if removed := united(last.critical_finding, without=[kept]):
                question = _("This takes out the critical finding “%(finding)s”. Is that meant?")
                self.confirms("removes_finding", question % {"finding": removed})
        return values

    def perform(self) -> Any:
        report = super().perform()
        if not self.conflict:
            return report
        # What was typed stays. It can then be signed as it is, amending whatever came first.
        self.subject.refresh_from_db()
        self.data = self.data.copy()  # type: ignore[attr-defined]
        self.data["correction"] = str(self.subject.correction_version)
        last = current_report(self.subject)
        if last and self.data.get("amends") != str(last.version):
            self.overtaken_by, self.data["amends"] = last, str(last.version)
            for name in ("findings", "critical_finding"):
                self.data[name] = united(getattr(last, name), self.data.get(name, ""))
            for name in (
                "rsna_category",
                "co_rads",
                "patient_message",
                "follow_up",
                "follow_up_on",
                *last.seen,
            ):
                if self.data.get(name, "") in ("", "False") and getattr(last, name) is not None:
                    self.data[name] = str(getattr(last, name))
        return report

    def next_url(self, result: Report) -> str:
        return reverse("reading-next") if self.data.get("then") else super().next_url(result)

    def api_defaults(self) -> dict[str, object]:
        """A signature states its own stage, versions and release. A finding left out is kept."""
        stated = {"amends": 0, "correction": None, "stage": None, "release": False}
        return super().api_defaults() | stated | {"drafted_stage": None, "removes_finding": True}


class SaveDraftReport(Action):
    model, slug, title = Scan, "draft-report", _("Save as a draft")
    service, permitted = services.draft_report_save, may_read
    amends = forms.IntegerField(min_value=0, max_value=MOST_VERSIONS, help_text="As for `sign/`.")
    typed = forms.JSONField(required=False, help_text="Any of the fields of `sign/`, as text.")

    def clean_typed(self) -> dict[str, Any]:
        typed = self.cleaned_data["typed"] or {}
        is_form = isinstance(typed, dict) and typed.keys() <= SignReport.base_fields.keys()
        if not (is_form and all(_can_be_typed(value) for value in typed.values())):
            raise forms.ValidationError(_("This draft is too long, or is not of a report."))
        return dict(typed)


def _can_be_typed(value: object) -> bool:
    is_text = isinstance(value, str) and len(value) <= 2 * NOTE_LENGTH
    return isinstance(value, bool) or (is_text and not UNSTORABLE.search(str(value)))


class ReleaseReport(Action):
    model, slug, title = Report, "release", _("Release to the patient")
    button = _("Release to the patient")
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
