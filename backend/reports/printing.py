"""A report on paper. It shows the masks as they were when it was signed."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.template.defaultfilters import floatformat
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.formats import localize
from django.utils.translation import gettext as _

from backend.core.printing import Document, Figure, Section
from backend.core.storage import Lost
from backend.patients.models import Patient
from backend.reports.annotations import key_picture, measurements_in_words
from backend.reports.models import Report
from backend.reports.selectors import current_report
from backend.reports.wording import LOBE_NAMES, caveats, lobes_of, percent
from backend.reports.xray_printing import xray_comparison, xray_pictures, xray_technique
from backend.scans import images
from backend.scans.key_slices import key_slices
from backend.scans.models import Correction, Scan, Status
from inference.codes.limits import Limit
from inference.result import SHARES, Part, Result, limits_of
from inference.writing.rendering import jpeg, render

KEY_IMAGES = 3


def report_document(report: Report) -> Document:
    """The diagnosis and the impression come first."""
    scan = report.scan
    warnings = [str(scan.status.label)] if scan.status == Status.HELD else []
    if report != current_report(scan):
        warnings.append(_("This version has been replaced. Do not rely on it."))
    name, version = _("Chest X-ray report") if scan.is_xray else _("Chest CT report"), _("Version")
    signed = f"{report.signed_by}, {moment(report.created_at)} · {version} {report.version}"
    about = [
        (_("Question"), "\n".join(one.question for one in scan.requests.all()) or _("None given")),
        (_("Technique"), xray_technique(scan) if scan.is_xray else _technique(report)),
        (_("Comparison"), xray_comparison(report) if scan.is_xray else _comparison(report)),
        (_("Signed by"), signed),
        *report.written("amendment_reason"),
    ]
    said, *pictures = signed_sections(report)
    sections = [Section(alert="\n".join(warnings)), said, Section(facts=about), *pictures]
    title = f"{name}, {scan.when}"
    return Document(title, patient_line(scan.patient), footer(scan.patient), sections)


def signed_sections(report: Report) -> list[Section]:
    """What it says, and then its pictures. The lobes and their scores are for a viral pneumonia."""
    facts = [*report.conclusions(), *report.details()]
    alerts = [": ".join(said) for said in report.written("critical_finding")]
    if not report.released_at and report == current_report(report.scan):
        alerts.append(_("Held from the patient when this was printed. They may not know it yet."))
    if measured := [words for words, _link in measurements_in_words(report)]:
        facts.append((_("Measured on the images"), "\n".join(measured)))
    said, key = Section(report.headline, alert="\n".join(alerts), facts=facts), []
    with suppress(Lost):  # The section of pictures reports the loss.
        key = [Figure(key_picture(report), "jpg", _("Key image"))] if report.key_image else []
    if report.scan.is_xray:
        return [said, Section(figures=key), *xray_pictures(report.scan)]
    shown = evidence(report.scan, report.correction, report.lobe_scores)
    if not report.lobe_scores:
        shown = replace(shown, heading="", table=[], figures=[] if key else shown.figures)
    if report.is_of_the_unmeasured:
        shown = replace(shown, figures=[], notes=caveats(report.result))
    return [said, Section(figures=key), shown]


def _technique(report: Report) -> str:
    series = report.result["series"]
    thickness = f"{floatformat(series['slice_mm'])} mm" if series["slice_mm"] else ""
    slices = _("Slices: %(count)s") % {"count": series["slices"]}
    parts = (_("Chest CT"), series["description"], thickness, slices, series["scanner"])
    return " · ".join(filter(None, parts))


def _comparison(report: Report) -> str:
    comparison = getattr(report.scan, "comparison", None)
    if comparison is None or report.compared_with_id is None:
        return _("No earlier scan")
    if comparison.is_withheld:
        return str(comparison.baseline_fate.label)
    return f"{_('Chest CT')}, {comparison.earlier.when}"


def evidence(scan: Scan, correction: Correction | None, scores: dict[str, int] | None) -> Section:
    """The section that shows the lobes, the key slices and the result's limits."""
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
    air = (
        " " + _("Air with no lung markings is orange.")
        if Limit.FREE_AIR in limits_of(result)
        else ""
    )
    notes = [
        sides + _("Ground glass is yellow, consolidation purple and fluid green.") + air,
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
    """The line that warns of a critical finding which nobody has acknowledged."""
    line = f"{': '.join(report.labelled('critical_finding'))} ({_('Not acknowledged')})"
    return f"{line} · {doubt.label}" if (doubt := report.scan.doubt) else line


def patient_line(patient: Patient) -> str:
    born = localize(patient.birth_date) if patient.birth_date else "?"
    known_by = _("Born %(born)s · Record %(number)s")
    return f"{patient.name} · {known_by % {'born': born, 'number': patient.record_number}}"


def particulars(patient: Patient) -> list[tuple[str, str]]:
    """The identifiers, address and family doctor, by which others recognise the patient."""
    facts = [(one.issuer, one.value) for one in patient.identifiers]
    names = ("address", "family_doctor")
    return facts + [patient.labelled(name) for name in names if getattr(patient, name)]


def footer(patient: Patient) -> str:
    zone = _("Times are in %(zone)s") % {"zone": timezone.get_current_timezone_name()}
    return f"{patient.facility} · {printed_now()} · {zone}"


def printed_now() -> str:
    return _("Printed %(when)s") % {"when": moment(timezone.now())}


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
