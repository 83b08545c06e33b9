"""Check the fields of a report against each other, and ask about what looks like a slip."""

from django.utils.translation import gettext_lazy as _

from backend.core.text import united
from backend.reports import diagnoses, services
from backend.reports.diagnoses import Diagnosis
from backend.reports.drafting import Text
from backend.reports.models import Report
from backend.reports.signing import mismatches
from backend.reports.signing.form import ReportForm
from backend.reports.signing.signed_values import SCORE_FIELDS
from backend.reports.signing.suggestions import update_stale_suggestions
from backend.reports.stages import SignedStage

SWITCHES = (Diagnosis.EMBOLISM, Diagnosis.PNEUMOTHORAX, Diagnosis.NODULE)  # Each is a field too.


def check_report(form: ReportForm) -> None:
    """Turn `cleaned_data` into the arguments of `report_sign`, or add errors and questions.

    The page always sends diagnoses. A program may send a stage alone, which then gives them.
    """
    values = form.cleaned_data
    chosen = {lobe: values.pop(name, None) for name, lobe in SCORE_FIELDS.items()}
    values["lobe_scores"] = {lobe: score for lobe, score in chosen.items() if score is not None}
    is_by_stage = not (values.pop("asks_diagnosis", False) or values.get("diagnoses"))
    _check_diagnoses(form, is_by_stage=is_by_stage)
    update_stale_suggestions(form)
    _check_normal_findings(form)
    _check_nodule(form, is_by_stage=is_by_stage)
    _check_release(form)
    _ask_about_words(form)
    _ask_about_removed_finding(form)


def _check_diagnoses(form: ReportForm, *, is_by_stage: bool) -> None:
    """Work out the diagnoses. Only a viral pneumonia on CT, or a stage alone, keeps its stage."""
    values, stage = form.cleaned_data, form.cleaned_data.get("stage", "")
    chosen = set(values.get("diagnoses", ()))
    if is_by_stage and stage:
        chosen = _diagnoses_from_stage(stage, form.last)
    for one in SWITCHES:
        if (is_on := values.pop(one, None)) is not None:
            chosen = (chosen - {Diagnosis.NORMAL}) | {one} if is_on else chosen - {one}
    if is_by_stage and stage and not chosen:
        chosen = {diagnoses.diagnosis_of(stage)}

    if is_by_stage and not stage:
        form.refuse("stage", _("Give the diagnoses, or a stage."))
    elif not chosen:
        form.refuse("diagnoses", _("Choose a diagnosis."))
    elif contradiction := diagnoses.contradiction_in(chosen):
        form.refuse("diagnoses", contradiction)
    elif form.subject.is_xray:  # The stages describe a pattern on CT.
        values["stage"], is_by_stage = "", False
    elif Diagnosis.VIRAL_PNEUMONIA in chosen and not diagnoses.is_viral_stage(stage):
        form.refuse("stage", _("Choose the stage of the viral pneumonia."))
    elif not (Diagnosis.VIRAL_PNEUMONIA in chosen or is_by_stage):
        values |= {"lobe_scores": None, "rsna_category": "", "co_rads": None}
        values["stage"] = diagnoses.stage_beside(chosen)
    values |= {"diagnoses": list(chosen), "is_by_stage": is_by_stage}


def _diagnoses_from_stage(stage: str, last: Report | None) -> set[str]:
    """An amendment keeps the diagnoses that a stage cannot express, such as a nodule."""
    had = set(last.diagnoses) if last else set()
    if last and last.stage == stage:
        return had
    expressible = {*map(diagnoses.diagnosis_of, SignedStage), Diagnosis.NORMAL}
    return had - expressible | {diagnoses.diagnosis_of(stage)}


def _check_normal_findings(form: ReportForm) -> None:
    """A normal report cannot keep drafted findings that describe an abnormality."""
    values, drafted = form.cleaned_data, form.drafted_text
    is_normal = values["diagnoses"] == [Diagnosis.NORMAL]
    if is_normal and drafted.impression and values.get("findings") == drafted.findings:
        form.refuse("findings", _("These describe an abnormality, but the diagnosis is normal."))


def _check_nodule(form: ReportForm, *, is_by_stage: bool) -> None:
    """A nodule needs a follow-up, or a reason for none. With a stage alone, it is a question."""
    values, had = form.cleaned_data, form.last.diagnoses if form.last else ()
    is_answered = values.get("follow_up_on") or values.get("why_no_follow_up")
    is_answered = is_answered or any(one in diagnoses.SUSPECTED for one in values["diagnoses"])
    if Diagnosis.NODULE not in values["diagnoses"] or is_answered or form.has_error("follow_up_on"):
        return
    if not is_by_stage:
        form.refuse("why_no_follow_up", _("Ask for a follow-up of the nodule, or say why not."))
    elif Diagnosis.NODULE not in had:
        form.confirms("needs_no_follow_up", str(_("The nodule has no follow-up. Is that meant?")))


def _check_release(form: ReportForm) -> None:
    """Require an answer on release, and ask again if the one that was sent cannot be trusted.

    A preselected answer counts only for a plain result. No answer counts if the form has gained a
    colleague's words since it was given.
    """
    values = form.cleaned_data
    is_plain = (
        not any(one in diagnoses.TOLD_IN_PERSON for one in values["diagnoses"])
        and not (values.get("critical_finding") or values.get("follow_up"))
        and services.is_as_drafted(form.subject, _typed_text(form))
        and not (form.is_held() or form.subject.other_body_parts)
        and not (diagnoses.is_clear(values["diagnoses"]) and form.has_concerns)
    )
    is_unfounded = values.pop("is_release_preselected", False) and not is_plain
    if is_unfounded or form.must_be_seen() or values.get("release") is None:
        form.retype(release="", is_release_preselected="")
        if values["diagnoses"]:
            form.refuse("release", _("Say whether the patient may read this now."))


def _ask_about_words(form: ReportForm) -> None:
    said = (_typed_text(form), form.cleaned_data["diagnoses"], form.last)
    if question := mismatches.unticked_cancer(*said):
        form.confirms("suspects_no_cancer", question)
    if question := mismatches.untouched_denial(*said, form.subject):
        form.confirms("keeps_findings", question)


def _ask_about_removed_finding(form: ReportForm) -> None:
    values, last = form.cleaned_data, form.last
    if last and values.get("amends") == last.version:
        typed = values.get("critical_finding", last.critical_finding)
        kept = services.critical_lines(typed, values["diagnoses"], last)
        if removed := united(last.critical_finding, without=[kept]):
            question = _("This takes out the critical finding “%(finding)s”. Is that meant?")
            form.confirms("removes_finding", question % {"finding": removed})


def _typed_text(form: ReportForm) -> Text:
    return Text(*(form.cleaned_data.get(name, "") for name in Text._fields))
