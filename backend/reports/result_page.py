"""What the result page shows: the scan, the model's draft and the report, side by side."""

from datetime import date
from typing import Any

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.patients.models import Sex
from backend.reports.course import drafted_course
from backend.reports.display import for_display
from backend.reports.drafting import drafted_text
from backend.reports.models import Report
from backend.reports.selectors import current_report
from backend.reports.stages import disagrees_with_onset
from backend.reports.wording import measured_scores
from backend.scans import identity
from backend.scans.acquisitions import on_other_charts
from backend.scans.models import Scan, Status
from backend.scans.uploads import may_upload


def scan_context(user: User, scan: Scan, *, is_reporting: bool) -> dict[str, Any]:
    """Someone who `is_reporting` gets the latest strokes. Everyone else gets what was signed."""
    report, is_handler = current_report(scan), scan.is_handled_by(user)
    context: dict[str, Any] = {
        "scan": scan,
        "report": report,
        "earlier": Report.visible_to(user).filter(scan=scan)[1:],
        "problem": scan.problem_for(user),
        "is_at_desk": scan.patient.is_at_desk_of(user),
        "may_upload": may_upload(user, scan.episode),
        "requests": scan.requests.select_related("requested_by"),
        "is_reporting": is_reporting,
        "marks": scan.draft if is_reporting else scan.correction,
    }
    if scan.status == Status.HELD and is_handler:
        context["agrees"] = _identities_side_by_side(scan)
    if result := scan.draft_result if is_reporting else scan.result:
        onset, made = scan.episode.onset_date, timezone.localdate(scan.taken_at, scan.facility.zone)
        days = (made - onset).days if onset and onset <= made else None
        stage = report.stage if report else result["stage"]
        context |= {"days": days, "days_disagree": disagrees_with_onset(stage, days)}
        measured = measured_scores(result)
        scores = report.lobe_scores if report and not is_reporting else measured
        context |= for_display(result, scores) | {"draft": drafted_text(result)}
        context |= {
            "drafted_course": drafted_course(scan),
            "earlier_scan": _aligned_earlier_scan(scan),
        }
    if scan.counts:
        context["annotations"] = report and {
            "distances": report.distances,
            "regions": report.regions,
        }
        context["is_on_other_chart"] = on_other_charts(scan, scan.series_uid).exists()
    return context


def _aligned_earlier_scan(scan: Scan) -> dict[str, Any] | None:
    """What the viewer needs to show the earlier scan at the level of each of this one's slices."""
    comparison = getattr(scan, "comparison", None)
    levels = comparison and comparison.change and comparison.change.get("earlier_slices")
    if not (comparison and levels and comparison.earlier.result):
        return None
    url = reverse("api:scan-detail", args=[comparison.earlier_id])
    return {"url": url, "when": comparison.earlier.when, "levels": levels}


def _identities_side_by_side(scan: Scan) -> list[tuple[str, object, object, bool | None]]:
    patient, shown = scan.patient, scan.identity
    born = shown["birth_date"] and date.fromisoformat(shown["birth_date"])
    rows = {
        "name": (_("Name"), shown["name"], patient.name),
        "record_number": (_("Record number"), shown["record_number"], patient.record_number),
        "birth_date": (_("Date of birth"), born, patient.birth_date),
        "sex": (_("Sex"), shown["sex"] and Sex(shown["sex"]).label, patient.get_sex_display()),
    }
    return [(*rows[part], agrees) for part, agrees in identity.agreement(shown, patient).items()]
