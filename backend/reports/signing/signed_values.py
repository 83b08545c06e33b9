"""A signed report as the values of the form's fields, from which an amendment starts."""

from typing import Any

from backend.reports.drafting import Text
from backend.reports.models import Report
from backend.reports.services import critical_lines
from backend.reports.wording import LOBE_NAMES, measured_scores

SCORE_FIELDS = {f"score_{lobe.lower()}": lobe for lobe in LOBE_NAMES}
ON_THE_IMAGES = ("distances", "regions", "key_image")
AS_THEY_ARE = (
    *("diagnoses", "stage", *Text._fields, "rsna_category", "co_rads", "patient_message"),
    *("follow_up", "follow_up_on", "why_no_follow_up", *ON_THE_IMAGES),
)


def signed_values(report: Report | None) -> dict[str, Any]:
    """With no report, each is empty. So is a score that was left as measured."""
    values = {name: getattr(report or Report(), name) for name in AS_THEY_ARE}
    values |= dict.fromkeys(SCORE_FIELDS)
    values |= {"course": "", "critical_finding": "", "amendment_reason": ""}
    if report is None:
        return values
    signed = report.lobe_scores or {}
    measured = (signed and measured_scores(report.result)) or {}
    for name, lobe in SCORE_FIELDS.items():
        values[name] = signed.get(lobe) if signed.get(lobe) != measured.get(lobe) else None
    values["course"] = report.standing_course
    values["critical_finding"] = critical_lines(report.critical_finding, [], report)
    return values
