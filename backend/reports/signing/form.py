"""The fields of a report, fitted to the scan that is being reported."""

from functools import cached_property
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from backend.core.actions import Question
from backend.core.editing import Merging
from backend.core.fields import FutureDate, field_of
from backend.reports import diagnoses, xray_marks
from backend.reports.annotations import (
    MOST_DISTANCES,
    MOST_REGIONS,
    DistanceSerializer,
    KeyImageSerializer,
    RegionSerializer,
    Structured,
    has_picture,
    measured_regions,
)
from backend.reports.course import has_baseline
from backend.reports.diagnoses import Diagnosis
from backend.reports.drafting import drafted_text
from backend.reports.loose_ends import has_concerns_beside
from backend.reports.models import Course, Report
from backend.reports.selectors import current_report
from backend.reports.signing.signed_values import SCORE_FIELDS
from backend.reports.stages import SignedStage
from backend.reports.wording import LOBE_NAMES
from inference.measuring.severity import MOST_SCORE

OF_A_CT = ("rsna_category", "co_rads", "regions")


def _score_of(lobe: str) -> forms.TypedChoiceField:
    choices = [("", _("As measured")), *((n, str(n)) for n in range(MOST_SCORE + 1))]
    return forms.TypedChoiceField(
        label=LOBE_NAMES[lobe], choices=choices, coerce=int, empty_value=None, required=False
    )


def _suggestion(what: str) -> forms.CharField:
    return forms.CharField(
        widget=forms.HiddenInput, required=False, help_text=f"The {what} that the form suggested."
    )


def _switch() -> forms.NullBooleanField:
    return forms.NullBooleanField(help_text="Adds this diagnosis, or takes it out.")


class ReportForm(Merging):
    """The fields, and the checks of each alone. `checks` compares them with each other."""

    amends = forms.IntegerField(
        widget=forms.HiddenInput, initial=0, help_text="The version that this replaces, or 0."
    )
    correction = forms.IntegerField(
        widget=forms.HiddenInput, required=False, help_text="The `correction_version` as read."
    )
    drafted_stage, drafted_course = _suggestion("stage"), _suggestion("course")
    drafted_impression, drafted_findings = _suggestion("impression"), _suggestion("findings")
    asks_diagnosis = forms.BooleanField(
        widget=forms.HiddenInput, required=False, help_text="If so, a stage alone will not do."
    )
    diagnoses = forms.MultipleChoiceField(
        label=_("Diagnosis"),
        choices=Diagnosis.choices,
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    embolism, pneumothorax, nodule = _switch(), _switch(), _switch()
    stage = field_of(Report, "stage", required=False)
    impression = field_of(Report, "impression", widget=forms.Textarea({"rows": 2}))
    findings = field_of(Report, "findings", widget=forms.Textarea({"rows": 5}))
    course = field_of(
        Report,
        "course",
        widget=forms.RadioSelect,
        choices=[*Course.choices, ("", _("Not stated"))],
        help_text=_("The patient is told this."),
    )
    distances = Structured(
        DistanceSerializer,
        _("Distances"),
        "A list: see the API's guide.",
        many=True,
        max_length=MOST_DISTANCES,
    )
    regions = Structured(
        RegionSerializer,
        _("Regions"),
        "A list: see the API's guide.",
        many=True,
        max_length=MOST_REGIONS,
    )
    key_image = Structured(KeyImageSerializer, _("Key image"), "An object: see the API's guide.")
    score_rul, score_rml, score_rll, score_lul, score_lll = map(_score_of, LOBE_NAMES)
    rsna_category = field_of(Report, "rsna_category", widget=forms.Select)
    co_rads = field_of(Report, "co_rads", widget=forms.Select)
    follow_up = field_of(Report, "follow_up", help_text=_("Such as a CT for the 7 mm nodule."))
    follow_up_on = FutureDate(
        label=_("Follow up by"), required=False, help_text=_("The patient is shown this date.")
    )
    why_no_follow_up = field_of(Report, "why_no_follow_up")
    critical_finding = field_of(
        Report,
        "critical_finding",
        help_text=_(
            "Someone in charge of the patient must acknowledge it within 15 minutes. "
            "A ticked embolism or pneumothorax is added automatically."
        ),
    )
    patient_message = field_of(
        Report,
        "patient_message",
        help_text=_("In plain words. It appears under the standard explanation of the diagnosis."),
    )
    amendment_reason = field_of(Report, "amendment_reason")
    release = forms.NullBooleanField(
        label=_("Release it to the patient now?"),
        widget=forms.RadioSelect(
            choices=[(True, _("Release now")), (False, _("Hold: someone tells them first"))]
        ),
    )
    is_release_preselected = forms.BooleanField(
        widget=forms.HiddenInput,
        required=False,
        help_text="If so, only a plain result is released.",
    )

    keeps_stage = Question(label=_("Yes, sign this stage"))
    needs_no_follow_up = Question(label=_("Yes, it needs no follow-up"))
    suspects_no_cancer = Question(label=_("Yes, no cancer is suspected"))
    keeps_findings = Question(label=_("Yes, sign these findings"))
    removes_finding = Question(label=_("Yes, take it out"))

    def prepare(self) -> None:
        scan = self.subject
        self.last = current_report(scan)  # The report that this one amends
        self.drafted_text = drafted_text(scan.draft_result)  # From the latest marks
        self.fields["stage"].widget.choices = [
            (one, one.label) for one in SignedStage if diagnoses.is_viral_stage(one)
        ]
        if not has_baseline(scan):
            self.fields["course"].widget = forms.HiddenInput()
        if not scan.result or scan.result["severity_score"] is None:
            for name in SCORE_FIELDS:
                del self.fields[name]
        if scan.is_xray:
            self.fields["stage"].widget = forms.HiddenInput()
            for name in OF_A_CT:
                del self.fields[name]
        if not self.last:
            del self.fields["amendment_reason"]
        if self.is_held():
            self.fields["release"].help_text = _("It is on hold: the patient has not read it.")

    def is_held(self) -> bool:
        """Whether this amends a report that has not been released to the patient."""
        return bool(self.last and not self.last.released_at)

    @cached_property
    def has_concerns(self) -> bool:
        return has_concerns_beside(self.subject)

    def refuse(self, name: str, why: object) -> None:
        """Add an error to a field, unless it has one already."""
        if not self.has_error(name):
            self.add_error(name, str(why))

    def clean_regions(self) -> Any:
        return measured_regions(self.subject, self.cleaned_data["regions"])

    def clean_distances(self) -> Any:
        if self.subject.is_xray:
            xray_marks.check_distances(self.subject, self.cleaned_data["distances"])
        return self.cleaned_data["distances"]

    def clean_key_image(self) -> Any:
        if (key := self.cleaned_data["key_image"]) and not has_picture(self.subject, key):
            raise forms.ValidationError(
                _("The key image is of a slice that this scan does not have.")
            )
        return key
