"""The course of the disease over all of a patient's scans."""

from uuid import UUID

from django.utils.translation import gettext as _

from backend.core.trend import Trend, trends
from backend.patients.models import Patient
from backend.reports.models import Course
from backend.scans.comparisons import course_of
from backend.scans.models import Comparison, Scan
from backend.scans.xrays.showing import earlier_xray
from inference.follow_up import Verdict
from inference.follow_up.comparability import obstacles

COURSES = {
    Verdict.BETTER: Course.BETTER,
    Verdict.NO_CLEAR_CHANGE: Course.SAME,
    Verdict.WORSE: Course.WORSE,
}


def baseline_id(scan: Scan) -> UUID | None:
    """The id of the earlier scan, of the same modality, that this one is compared with."""
    if scan.is_xray:
        return earlier.pk if (earlier := earlier_xray(scan)) else None
    comparison = getattr(scan, "comparison", None)
    return comparison.earlier_id if comparison else None


def has_baseline(scan: Scan) -> bool:
    """Whether there is an earlier scan that the reader can compare this one with."""
    comparison = getattr(scan, "comparison", None)
    return baseline_id(scan) is not None and not (comparison and comparison.is_withheld)


def drafted_course(scan: Scan) -> str:
    """The course that the comparison suggests. Empty for unsigned strokes or an undated scan."""
    comparison = getattr(scan, "comparison", None)
    if not (comparison and comparison.change and scan.draft_id == scan.correction_id):
        return ""
    is_in_order = scan.acquired_at and comparison.earlier.acquired_at
    return str(COURSES.get(comparison.change["verdict"], "")) if is_in_order else ""


def course_trends(patient: Patient) -> list[Trend]:
    """Opacity, consolidation and score over time, for the CTs comparable with the latest."""
    whole = [(s, s.result) for s in course_of(patient) if s.result and s.result["whole_lungs"]]
    whole = whole[_last_misaligned_index([scan for scan, _result in whole]) :]
    alike = [(scan, result) for scan, result in whole if not obstacles(result, whole[-1][1])]
    results = [result for _scan, result in alike]
    return trends(
        [scan.taken_at for scan, _result in alike],
        {
            _("Opacity, % of the lungs"): [round(r["opacity_percent"] or 0) for r in results],
            _("Consolidation, % of the lungs"): [
                round(r["consolidation_percent"] or 0) for r in results
            ],
            _("Measured severity score"): [r["severity_score"] for r in results],
        },
    )


def _last_misaligned_index(course: list[Scan]) -> int:
    """Of the last scan whose lungs would not align with an earlier one's, or else 0."""
    pairs = Comparison.objects.filter(scan__in=course, earlier__in=course) if course[1:] else ()
    misaligned = {one.scan_id for one in pairs if one.is_misaligned}
    return max((n for n, scan in enumerate(course) if scan.pk in misaligned), default=0)
