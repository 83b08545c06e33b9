from django import template
from django.utils.translation import gettext, gettext_lazy

from backend.patients.models import Patient
from backend.reports.annotations import measurements_in_words
from backend.reports.drafting import measured_headline
from backend.reports.loose_ends import loose_ends
from backend.reports.models import Report
from backend.reports.selectors import critical_findings, current_report, graver_first, last_before
from backend.reports.stages import SignedStage, if_viral
from backend.reports.wording import LOBE_NAMES, not_looked_for, percent
from inference.codes.limits import ChangeLimit
from inference.follow_up import Verdict
from inference.follow_up.pairing import Course

register = template.Library()
register.filter(current_report)
register.simple_tag(last_before)
register.simple_tag(graver_first)
register.filter(percent)
register.filter(if_viral)
register.filter(measured_headline)
register.filter(loose_ends)
register.filter(not_looked_for)
register.filter(measurements_in_words)

CHANGE_NAMES = {
    Verdict.BETTER: gettext_lazy("Better"),
    Verdict.WORSE: gettext_lazy("Worse"),
    Verdict.NO_CLEAR_CHANGE: gettext_lazy("No clear change"),
    Verdict.NOT_COMPARABLE: gettext_lazy("Not comparable"),
    Course.NEW: gettext_lazy("Newly seen"),
    Course.GROWN: gettext_lazy("Grown"),
    Course.STABLE: gettext_lazy("Stable"),
    Course.SHRUNK: gettext_lazy("Shrunk"),
    Course.RESOLVED: gettext_lazy("Resolved"),
}
SCORE_FILLS = ("#eef6fb", "#e4d7f0", "#c9aee0", "#a87fcb", "#7a4fa3", "#4d2a70")


@register.filter
def alarms(patient: Patient) -> list[tuple[Report, bool]]:
    """Each critical finding that waits, and whether an amendment has since left it out."""
    raised = critical_findings(patient).prefetch_related("signed_by", "scan__reports")
    return [(one, (current_report(one.scan) or one).alarm_of_id != one.pk) for one in raised]


@register.filter
def stage_name(stage: str) -> str:
    return str(SignedStage(stage).label)


@register.filter
def lobe_name(lobe: str) -> str:
    return str(LOBE_NAMES[lobe])


@register.filter
def change_name(change: Verdict | Course) -> str:
    return str(CHANGE_NAMES[change])


@register.filter
def signed(number: float) -> str:
    return f"{round(number):+}".replace("-", "\N{MINUS SIGN}") if round(number) else "0"


@register.filter
def chance(probability: float) -> str:
    """A probability as a percentage. It never shows 0% or 100%, as no model is that certain."""
    whole = round(100 * probability)
    return "<1%" if whole < 1 else ">99%" if whole > 99 else f"{whole}%"


@register.filter
def score_fill(score: int) -> str:
    return SCORE_FILLS[score]


@register.filter
def place_link(place_zyx: list[int]) -> str:
    return "#plane=axial&at={},{},{}&mark=1".format(*place_zyx)


@register.filter
def change_limit(code: str) -> str:
    return gettext(ChangeLimit(code).sentence)
