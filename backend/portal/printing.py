"""The patient's result and discharge letter on paper. They say no more than the page does."""

from datetime import date, datetime
from html import unescape

from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.formats import localize
from django.utils.html import strip_tags
from django.utils.translation import gettext as _

from backend.core.printing import Document, Figure, Section
from backend.core.text import lines_of
from backend.home.models import Letter, MonitoringPlan
from backend.patients.allergies import real_allergies
from backend.patients.models import Episode, Patient
from backend.patients.responsibility import responsible_for
from backend.portal.letter_language import in_readers_language
from backend.portal.overview import Overview
from backend.portal.results import Result, result_of
from backend.portal.situation import Setting
from backend.reports.loose_ends import has_result_to_come
from backend.reports.printing import footer, moment, patient_line
from backend.reports.recalls import dates_for_patient
from backend.reports.selectors import released_reports


def result_document(patient: Patient, overview: Overview) -> Document:
    sections = [_result_section(overview, result) for result in overview.results]
    return Document(_("Scan result"), patient_line(patient), footer(patient), sections)


def _result_section(overview: Overview, result: Result) -> Section:
    facts = [
        (result.scan_title, result.scan_when),
        (_("Since the last scan"), result.headline),
        (_("What the scan shows"), result.explanation),
        (_("From the doctor"), result.message),
        (_("What happens next"), result.next_step),
        (_("Checked by"), f"{result.doctor}, {moment(result.signed_at)}"),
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
    return Section(
        result.title,
        alert=amended if result.is_amended else "",
        facts=[(label, text) for label, text in facts if text],
        figures=figures,
        notes=notes,
    )


def letter_document(letter: Letter) -> Document:
    """The letter, with the plan, follow-ups and released results as they are now.

    One that is no longer in force says so at its top. Its dates are by the patient's clock.
    """
    patient = letter.patient
    with timezone.override(patient.facility.zone):
        sections = [_stay_section(in_readers_language(letter))]
        plans = MonitoringPlan.running().filter(episode=letter.episode)
        if letter.is_in_force and (plan := plans.first()):
            sections.append(_plan_section(plan))
        sections.append(_getting_worse_section(letter.episode))
        title = _("Discharge letter")
        return Document(title, patient_line(patient), footer(patient), sections, is_large=True)


def _stay_section(letter: Letter) -> Section:
    episode, patient = letter.episode, letter.patient
    names = ("summary", "medicines", "instructions")
    came, left = _day(episode.created_at), _day(episode.closed_at or letter.created_at)
    facts = [(_("In our care"), f"{came} \N{EN DASH} {left}")]
    facts += [letter.labelled(name) for name in names if getattr(letter, name)]
    facts += [patient.labelled("allergies")] if patient.allergies else []
    if letter.medicines and real_allergies(patient.allergies):
        warning = _("If you think that you are allergic to one of these medicines, ring us first.")
        facts.append((_("Before you take them"), warning))
    for report in released_reports(episode).current:
        result = result_of(report, "")
        facts.append(
            (result.scan_title, f"{result.scan_when}: {result.title}. {result.explanation}")
        )
    facts += [(_("Still to come"), words) for words in still_to_come(episode)]
    facts += [(_("Follow-up"), follow_up_in_words(on)) for on in dates_for_patient(patient)]
    facts.append((_("Written by"), f"{letter.author}, {episode.stay.place.name}"))
    return Section(alert=letter.caveat, facts=facts)


def _plan_section(plan: MonitoringPlan) -> Section:
    facts = [plan.labelled("team"), (_("Send a reading at"), plan.hours), plan.labelled("until")]
    pressure = {
        "low_systolic": _("Get medical help today if the upper number is %(limit)s or less."),
        "high_systolic": _("Get medical help today if the upper number is %(limit)s or more."),
    }
    weight = {
        "low_weight_kg": _("Get medical help today if you weigh %(limit)s kg or less."),
        "high_weight_kg": _("Get medical help today if you weigh %(limit)s kg or more."),
    }
    for label, sentences in ((_("Blood pressure"), pressure), (_("Weight"), weight)):
        said = [
            sentence % {"limit": localize(limit)}
            for name, sentence in sentences.items()
            if (limit := getattr(plan, name))
        ]
        if said:
            facts.append((label, "\n".join(said)))
    return Section(_("Monitoring at home"), facts=facts)


def _getting_worse_section(episode: Episode) -> Section:
    kit = {
        "place": Setting.HOME,
        "emergency_number": episode.patient.facility.emergency_number,
        "emergency_spo2": episode.home_emergency_spo2,
    }
    danger = strip_tags(render_to_string("portal/danger_signs.html", {"kit": kit}))
    seek_help = _(
        "Get medical help today if you feel worse, or at an oxygen level of %(limit)s%% or less."
    )
    worse = [
        (_("When to get help"), seek_help % {"limit": episode.home_seek_help_spo2}),
        (_("Worried?"), responsible_for(episode).phone),
    ]
    alert = unescape("\n".join(lines_of(danger)))
    return Section(_("If you get worse"), alert=alert, facts=worse)


def still_to_come(episode: Episode | None) -> list[str]:
    """A sentence for a patient who left with a scan unread or a result held back, if so."""
    if not (episode and episode.closed_at and has_result_to_come(episode)):
        return []
    return [_("A scan result is still to come. Ring us if you hear nothing within 3 days.")]


def follow_up_in_words(on: date) -> str:
    sentence = _(
        "Something on the scan should be checked again by %(day)s. Ring us if you hear nothing."
    )
    return sentence % {"day": localize(on)}


def _day(at: datetime) -> str:
    return str(localize(timezone.localdate(at)))
