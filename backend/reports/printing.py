"""A report on paper. It shows the masks as they were when it was signed."""

from contextlib import suppress
from typing import Any

from django.template.defaultfilters import floatformat
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.formats import localize
from django.utils.translation import gettext as _

from backend.core.printing import Document, Figure, Section
from backend.core.storage import Lost
from backend.patients.models import Patient
from backend.reports.annotations import distances_in_words, key_picture
from backend.reports.models import Report
from backend.reports.selectors import current_report
from backend.reports.wording import LOBE_NAMES, caveats, lobes_of, percent
from backend.scans import images
from backend.scans.models import Correction, Scan, Status, key_slices
from inference.codes.limits import Limit
from inference.result import SHARES, Part, Result, limits_of
from inference.writing.rendering import jpeg, render

KEY_IMAGES = 3


def report_document(report: Report) -> Document:
    scan = report.scan
    about = [
        (_("Scan made"), scan.when),
        (_("Signed by"), f"{report.signed_by}, {moment(report.created_at)}"),
        (_("Version"), str(report.version)),
    ]
    if report.amendment_reason:
        about.append(report.labelled("amendment_reason"))
    warnings = [str(scan.status.label)] if scan.status == Status.HELD else []
    if report != current_report(scan):
        warnings.append(_("This version has been replaced. Do not rely on it."))
    return Document(
        _("Chest CT report"),
        patient_line(scan.patient),
        footer(scan.patient),
        [Section(alert="\n".join(warnings), facts=about), *signed_sections(report)],
    )


def signed_sections(report: Report) -> list[Section]:
    names = ("stage", "rsna_category", "co_rads", "summary")
    facts = [report.labelled(name) for name in names if getattr(report, name) not in ("", None)]
    facts += report.other_findings()
    critical = report.critical_finding and ": ".join(report.labelled("critical_finding"))
    if report.standing_course:
        facts.insert(1, report.labelled("course"))
    if distances := [words for words, _link in distances_in_words(report)]:
        facts.append((_("Distances"), "\n".join(distances)))
    key = []
    with suppress(Lost):  # `evidence` says so.
        key = [Figure(key_picture(report), "jpg", _("Key image"))] if report.key_image else []
    return [
        Section(_("Findings"), alert=critical, facts=facts, figures=key),
        evidence(report.scan, report.correction, report.lobe_scores),
    ]


def evidence(scan: Scan, correction: Correction | None, scores: dict[str, int] | None) -> Section:
    """The lobes, the key images, and all that limits them."""
    result = scan.result_with(correction)
    numbers, figures, loss = key_slices(result, KEY_IMAGES), [], ""
    try:
        figures = [
            Figure(jpeg(render(plane, "overlay")), "jpg", f"{_('Slice')} {number + 1}")
            for number, plane in zip(
                numbers, images.slices_of(scan, correction, numbers), strict=True
            )
        ]
    except Lost:
        loss = _("The pictures of this scan are missing from storage.")
    if scores:
        diagram = render_to_string("scans/lobe_diagram.svg", {"scores": scores})
        figures.insert(
            0, Figure(diagram.strip().encode(), "svg", _("Scores of the estimated lobes"))
        )
    is_sided = Limit.SIDES_UNKNOWN not in limits_of(result)
    sides = _("The patient's right is on the left.") + " " if is_sided else ""
    notes = [
        sides + _("Ground glass is yellow, consolidation purple and fluid green."),
        *caveats(result),
        " · ".join(f"{name} {version}" for name, version in result["models"].items()),
    ]
    return Section(
        _("Measurements"),
        alert=loss,
        table=_lobe_table(result, scores),
        figures=figures,
        notes=notes,
    )


def alarm_line(report: Report) -> str:
    """A critical finding that nobody has acknowledged."""
    line = f"{': '.join(report.labelled('critical_finding'))} ({_('Not acknowledged')})"
    return f"{line} · {doubt.label}" if (doubt := report.scan.doubt) else line


def patient_line(patient: Patient) -> str:
    born = localize(patient.birth_date) if patient.birth_date else "?"
    return f"{patient.name} · {_('Born')} {born} · {_('Record')} {patient.record_number}"


def footer(patient: Patient) -> str:
    zone = _("Times are in %(zone)s") % {"zone": timezone.get_current_timezone_name()}
    return f"{patient.facility} · {_('Printed')} {moment(timezone.now())} · {zone}"


def moment(at: Any) -> str:
    return str(localize(timezone.localtime(at)))


def _lobe_table(result: Result, scores: dict[str, int] | None) -> list[list[str]]:
    def row(name: object, part: Part, score: object) -> list[str]:
        shares = (percent(part[key]) for key in SHARES.values())
        return [str(name), floatformat(part["lung_ml"], 0) or "—", *shares, str(score)]

    rows = [["", "mL", _("Opacity"), _("Ground glass"), _("Consolidation"), _("Score")]]
    for name, lobe in lobes_of(result).items():
        rows.append(row(LOBE_NAMES[name], lobe, scores[name] if scores else "—"))
    return [*rows, row(_("Both lungs"), result, sum(scores.values()) if scores else "—")]
