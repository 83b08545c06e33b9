"""What the form fills in from the marks: the stage, the course and the words."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from backend.core.text import lines_of
from backend.reports import diagnoses
from backend.reports.course import drafted_course
from backend.reports.diagnoses import Diagnosis
from backend.reports.drafting import Text, drafted_text
from backend.reports.signing.form import ReportForm
from backend.reports.stages import SignedStage

# Each has a hidden `drafted_` field, which posts back what the form suggested for it.
SUGGESTED = ("stage", "course", *Text._fields)


def suggested_values(form: ReportForm) -> dict[str, Any]:
    """The values that a blank form starts with, by field.

    In an amendment, a field is suggested again only if it was signed as it was then suggested.
    The course stays as it was signed.
    """
    scan, last = form.subject, form.last
    stage = scan.drafted_stage if diagnoses.is_viral_stage(scan.drafted_stage) else ""
    now = {"stage": stage, "course": "" if last else drafted_course(scan)}
    now |= form.drafted_text._asdict()
    values: dict[str, Any] = {f"drafted_{name}": value for name, value in now.items()}
    values |= {"correction": scan.correction_version, "asks_diagnosis": True}
    if not last:
        return values | now
    then = None if scan.is_xray else last.result
    was = {"stage": then and then["stage"], **drafted_text(then)._asdict()}
    return values | {
        name: now[name]
        for name, text in was.items()
        if now[name] and text and lines_of(getattr(last, name)) == lines_of(text)
    }


def update_stale_suggestions(form: ReportForm) -> None:
    """Deal with suggestions that were posted unchanged, but that the marks no longer give.

    Such words are drafted again, such a course is cleared, and such a stage must be confirmed.
    """
    values = form.cleaned_data
    if (offered := values.pop("drafted_course", "")) == values.get("course"):
        values["course"] = offered if offered == drafted_course(form.subject) else ""
    for name, now in form.drafted_text._asdict().items():
        offered = values.pop(f"drafted_{name}", "")
        if offered and lines_of(offered) == lines_of(values.get(name, "")):
            values[name] = now
    offered, drafted = values.pop("drafted_stage", ""), form.subject.drafted_stage
    is_viral = Diagnosis.VIRAL_PNEUMONIA in values["diagnoses"]
    if is_viral and drafted and offered != drafted and offered == values.get("stage"):
        question = _("The corrected marks now give “%(now)s”. Sign “%(then)s” all the same?")
        names = {"now": SignedStage(drafted).label, "then": SignedStage(offered).label}
        form.confirms("keeps_stage", question % names)
