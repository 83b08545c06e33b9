"""The referral sheet on paper: as it was sent, what has happened since, and the scans."""

from collections.abc import Iterable
from contextlib import suppress

from django.utils.translation import gettext as _

from backend.core.printing import Document, Figure, Section
from backend.core.storage import Lost
from backend.patients.models import Episode, LabResult
from backend.patients.oxygen import oxygen_in_words, usual_in_words
from backend.patients.severity import Severity
from backend.referrals.events import PatientArrived
from backend.referrals.models import SHEET_FIELDS, Entry, Referral
from backend.referrals.sheet import changed_since_sent
from backend.reports.drafting import measured_headline
from backend.reports.printing import (
    alarm_line,
    evidence,
    footer,
    moment,
    particulars,
    patient_line,
    signed_sections,
)
from backend.reports.selectors import (
    StandingScans,
    critical_findings,
    graver_first,
    standing_ct,
    standing_scans,
    standing_xray,
)
from backend.reports.stages import if_viral
from backend.reports.wording import measured_scores, summary
from backend.reports.xray_printing import xray_pictures
from backend.scans import images
from backend.scans.key_slices import key_slices
from backend.scans.modality import Modality
from inference.writing.rendering import jpeg, render


def referral_document(referral: Referral) -> Document:
    patient, sections = referral.patient, _sheet(referral) + _scans(referral)
    return Document(_("Referral sheet"), patient_line(patient), footer(patient), sections)


def admission_document(referral: Referral) -> Document:
    """The signed diagnosis, the fused image of a viral pneumonia, and then the referral sheet."""
    patient, episode, ct = referral.patient, referral.episode, standing_ct(referral.episode)
    arrival = referral.entry_set.filter(event__code=PatientArrived.code).first()
    facts = [
        (_("Arrived"), f"{moment(arrival.created_at) if arrival else '—'}, {referral.team}"),
        episode.labelled("diagnosis"),
        referral.labelled("reason"),
        (_("Allergies"), patient.allergies or _("not asked")),
        (_("Next of kin"), f"{patient.next_of_kin} {patient.next_of_kin_phone}".strip() or "—"),
    ]
    figures = []
    report = None if ct.is_withdrawn else ct.report
    facts.append((_("Chest CT"), report.headline if report else _("No signed report yet.")))
    if (xray := standing_xray(episode)).report and not xray.is_withdrawn:
        facts.append((xray.report.scan.title, xray.report.headline))
    if report and report.is_viral:
        caption = f"{_('Fused map')}, {report.scan.when}: {report.get_stage_display()}"
        with suppress(Lost):  # The CT's own section says so.
            (plane,) = images.slices_of(
                report.scan, report.correction, key_slices(report.result, 1)
            )
            figures.append(Figure(jpeg(render(plane, "fused")), "jpg", caption))
    about, *sheet = _sheet(referral)
    sections = [
        Section(alert=about.alert, facts=facts, figures=figures),
        Section(_("Referral"), facts=about.facts),
        *sheet,
        *_scans(referral),
    ]
    return Document(_("Admission sheet"), patient_line(patient), footer(patient), sections)


def _sheet(referral: Referral) -> list[Section]:
    patient, episode = referral.patient, referral.episode
    severity = episode.severity()
    about = [
        (_("Sender"), f"{referral.sender}, {referral.senders.name}"),
        (_("Team"), f"{referral.team} · {referral.team.phone}" if referral.team else "—"),
        (_("State"), referral.get_state_display()),
        (_("Urgency"), referral.get_urgency_display()),
        *particulars(patient),
        episode.labelled("onset_date"),
        (_("The patient now"), f"{severity.urgency.label}\n{vitals_in_words(severity)}".strip()),
        (_("SpO₂ target"), target_in_words(episode)),
    ]
    waiting = LabResult.unacknowledged().filter(episode__patient=patient)
    alert = "\n".join([*map(alarm_line, critical_findings(patient)), *result_alarms(waiting)])
    sections = [Section(alert=alert, facts=about)]
    if changes := changed_since_sent(referral):
        sections.append(Section(_("Changed since it was sent"), facts=changes))
    sheet = [referral.labelled(name) for name in SHEET_FIELDS]
    sent = referral.sent_at and f"{_('The sheet as sent')}, {moment(referral.sent_at)}"
    sections.append(Section(sent or _("Draft"), facts=sheet))
    entries = referral.entry_set.exclude(kind=Entry.Kind.COMMENT).select_related("event")
    events = [entry.event for entry in entries]
    if timeline := [(moment(e.created_at), f"{e.headline}\n{e.text}".strip()) for e in events]:
        sections.append(Section(_("Since then"), facts=timeline))
    return sections


def _scans(referral: Referral) -> list[Section]:
    stand = graver_first(*(standing_scans(referral.episode, modality) for modality in Modality))
    return [section for stands in stand for section in _of_one_modality(stands)]


def _of_one_modality(stands: StandingScans) -> list[Section]:
    sections, title = [], str(stands.modality.of_the_chest)
    earlier = _("Earlier chest CT") if stands.modality is Modality.CT else _("Earlier chest X-ray")
    name = earlier if stands.is_withdrawn else title
    if stands.is_withdrawn:
        sections.append(Section(title, alert=str(stands.modality.was_withdrawn)))
    if stands.scan and stands.scan.age_warning:
        sections.append(Section(alert=stands.scan.age_warning))
    if stands.pending:
        state = (_("State"), str(stands.pending.status.label))
        sections.append(Section(f"{title}, {stands.pending.when}", facts=[state]))
    if stands.draft and (result := stands.draft.result):
        scores, said = measured_scores(result), [measured_headline(stands.draft.gist)]
        said += filter(None, [if_viral(stands.draft.drafted_stage), summary(result, scores)])
        draft = (_("Draft by the model, not signed"), "\n".join(said))
        sections.append(Section(f"{name}, {stands.draft.when}", facts=[draft]))
        sections.append(evidence(stands.draft, stands.draft.correction, scores))
    elif stands.draft:
        unread = (_("State"), _("Not read yet"))
        sections += [
            Section(f"{name}, {stands.draft.when}", facts=[unread]),
            *xray_pictures(stands.draft),
        ]
    if report := stands.report:
        signed = (_("Signed by"), f"{report.signed_by}, {moment(report.created_at)}")
        sections += [
            Section(f"{name}, {report.scan.when}", facts=[signed]),
            *signed_sections(report),
        ]
    return sections


def result_alarms(critical: Iterable[LabResult]) -> list[str]:
    return [
        f"{one.in_words}, {moment(one.taken_at)} ({_('Not acknowledged')})"
        for one in critical
        if one.acknowledged_at is None
    ]


def target_in_words(episode: Episode) -> str:
    usual = usual_in_words(episode.patient.usual_support)
    usually = usual and _("Usually %(usual)s") % {"usual": usual}
    return " · ".join(filter(None, (episode.oxygen_target, usually)))


def vitals_in_words(severity: Severity) -> str:
    latest, score = severity.vitals, severity.news2
    if latest.newest_at is None:
        return ""
    total: object = score and score.total
    if score and not score.complete:
        total = _("incomplete, at least %(total)s") % {"total": score.total}
    breathing = {True: _("on oxygen"), False: _("on air"), None: ""}[latest.spo2_on_oxygen]
    parts = {
        "NEWS2": total,
        _("Breaths"): latest.respiration,
        "SpO2": latest.spo2 and f"{latest.spo2}% {breathing}".strip(),
        _("Oxygen"): oxygen_in_words(latest) if latest.on_oxygen else None,
        _("Pressure"): latest.systolic and f"{latest.systolic}/{latest.diastolic or '—'}",
        _("Pulse"): latest.pulse,
        "°C": latest.temperature,
        _("Awareness"): latest.get_consciousness_display() or None,
    }
    known = (f"{name} {value}" for name, value in parts.items() if value is not None)
    times = dict.fromkeys(map(moment, (latest.oldest_at, latest.newest_at)))
    return f"{' → '.join(times)}: {' · '.join(known)}"
