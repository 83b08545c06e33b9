"""The patient's report on paper. It says what their page says, and no more."""

from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from backend.core.printing import Document, Figure, Section
from backend.patients.models import Patient
from backend.portal.overview import Overview, Result
from backend.reports.printing import footer, moment, patient_line


def result_document(patient: Patient, overview: Overview, result: Result) -> Document:
    facts = [
        (_("Chest CT"), result.scan_when),
        (_("Since the last scan"), result.headline),
        (_("What the scan shows"), result.explanation),
        (_("From the doctor"), result.message),
        (_("What happens next"), result.next_step),
        (_("Checked by"), f"{result.doctor}, {moment(result.released_at)}"),
    ]
    figures = []
    if result.right_percent is not None:
        picture = render_to_string("portal/lungs.svg", {"result": result}).strip().encode()
        shares = (
            f"{_('Right lung')} {result.right_percent}% · {_('Left lung')} {result.left_percent}%"
        )
        how = _("The shading shows about how much of each lung is affected, not where.")
        figures.append(Figure(picture, "svg", f"{shares}. {how}"))
    numbers = {"phone": overview.phone, "number": overview.emergency_number}
    notes = [
        _("Questions: %(phone)s. In an emergency: %(number)s.") % numbers,
        _(
            "The scan result alone does not say how ill someone is. "
            "Lungline is not a cleared medical device."
        ),
    ]
    amended = _("The doctor has corrected this result. It replaces any earlier one.")
    section = Section(
        alert=amended if result.is_amended else "",
        facts=[(label, text) for label, text in facts if text],
        figures=figures,
        notes=notes,
    )
    return Document(_("Scan result"), patient_line(patient), footer(patient), [section])
