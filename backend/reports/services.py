"""Sign a report, release it to the patient, and acknowledge its critical finding."""

from collections.abc import Collection
from datetime import date, timedelta
from typing import Required, TypedDict, Unpack

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, Overtaken, require
from backend.core.text import lines_of, united
from backend.patients.changes import Change, changing
from backend.patients.responsibility import answers_for
from backend.reports import diagnoses, events, recalls
from backend.reports.course import baseline_id
from backend.reports.diagnoses import Diagnosis
from backend.reports.drafting import Text, drafted_text, normal_text
from backend.reports.models import DraftReport, Report
from backend.reports.selectors import current_report, has_later_report
from backend.reports.wording import measured_scores, summary
from backend.scans.claims import may_read
from backend.scans.models import Scan
from backend.scans.validity import counts


class ReportContent(TypedDict, total=False):
    """What the radiologist states. Each is the field of `Report` with that name."""

    diagnoses: Required[list[str]]
    stage: Required[str]
    is_by_stage: bool
    impression: str
    course: str
    rsna_category: str
    co_rads: int | None
    findings: str
    follow_up: str
    follow_up_on: date | None
    why_no_follow_up: str
    critical_finding: str
    patient_message: str
    amendment_reason: str
    distances: list[dict[str, object]]
    regions: list[dict[str, object]]
    key_image: dict[str, object] | None


def may_sign(actor: User, scan: Scan) -> bool:
    return may_read(actor, scan) and not has_later_report(scan)


def may_release(actor: User, report: Report) -> bool:
    """A reader of the scan, or whoever is responsible, may release its latest held report.

    Nobody may once a later analysis of the scan is signed, since that report replaces this one.
    """
    scan = report.scan
    if report.released_at or report != current_report(scan) or not counts(scan):
        return False
    is_theirs = may_read(actor, scan) or answers_for(actor, report.episode)
    return is_theirs and not has_later_report(scan)


def may_acknowledge(actor: User, report: Report) -> bool:
    is_waiting = report.awaits_acknowledgement and not report.scan.is_withdrawn
    return is_waiting and answers_for(actor, report.episode)


def report_sign(
    actor: User,
    scan: Scan,
    *,
    amends: int,
    correction: int | None,
    lobe_scores: dict[str, int] | None,
    release: bool,
    **content: Unpack[ReportContent],
) -> Report:
    """Sign the scan's first report or an amendment, with its alarm and recall. Its readers may.

    `amends` and `correction` are the versions of the report and the marks that the signer saw, or
    0. If either has changed, or a later analysis is signed, it raises `Conflict`. A `correction` of
    None means the marks as last signed. An amendment needs a reason.

    `lobe_scores` holds only the scores that the signer changed. With None, the report has none.
    """
    with changing(scan, actor) as change:
        if scan.is_withdrawn:
            raise Conflict(scan.status.label)
        require(may_read(actor, scan))
        if has_later_report(scan):
            raise Conflict(
                _("A later analysis of this scan has been signed. Amend that report instead.")
            )
        last = current_report(scan)
        if not last and scan.has_lost_slices:  # What was signed can still be put right.
            raise Conflict(_("This scan's stored slices are missing. Analyse it again first."))
        if amends != (last.version if last else 0):
            raise Conflict(
                _("Someone else has signed a report on this scan. Read it before amending.")
            )
        if correction is None:
            correction = last.correction.version if last and last.correction else 0
        if correction != scan.correction_version:
            raise Conflict(_("The marks were changed while you read. Check them, and sign again."))
        if last and not content.get("amendment_reason"):
            raise ValidationError({"amendment_reason": _("Say why the report is being amended.")})
        scan.update(correction=scan.draft, is_signed=True)
        report = Report(
            scan=scan,
            version=amends + 1,
            signed_by=actor,
            correction=scan.correction,
            **content,
        )
        if result := scan.result:
            scores = measured_scores(result)
            report.lobe_scores = (
                scores | lobe_scores if scores and lobe_scores is not None else None
            )
            report.summary = summary(result, report.lobe_scores)
        report.compared_with_id = baseline_id(scan)
        report.diagnoses = diagnoses.gravest_first(report.diagnoses)
        report.is_as_drafted = is_as_drafted(scan, Text(report.impression, report.findings))
        report.critical_finding = critical_lines(report.critical_finding, report.diagnoses, last)
        _follow_up_suspicion(report)
        _check_follow_up(report, last)
        _set_alarm(report)
        report.save()
        DraftReport.of(actor, scan).delete()
        change.happened(events.ReportSigned(report))
        recalls.follow_report(change, report)
        if release:
            _release(change, report)
    return report


def is_as_drafted(scan: Scan, text: Text) -> bool:
    return text.says_only(drafted_text(scan.draft_result), normal_text())


def critical_lines(typed: str, chosen: Collection[str], last: Report | None) -> str:
    """The typed critical finding, plus a line for each critical diagnosis that is `chosen`.

    The line of a diagnosis that has been taken out is removed. A line from the last version keeps
    its language, so that it does not raise a new alarm.
    """
    had, lines = lines_of(last.critical_finding) if last else [], []
    for one in diagnoses.CRITICAL:
        names = _in_every_language(one)
        if one in chosen or (last and one in last.diagnoses):
            typed = united(typed, without=names)
        if one in chosen:
            lines.append(next((line for line in had if line in names), str(one.label)))
    return united(typed, *lines) if lines else typed


def _in_every_language(diagnosis: Diagnosis) -> list[str]:
    names = []
    for code, _name in settings.LANGUAGES:
        with translation.override(code):
            names.append(str(diagnosis.label))
    return names


def report_release(actor: User, report: Report) -> Report:
    """Let the patient see a held report. `may_release` says who may."""
    with changing(report, actor) as change:
        require(may_release(actor, report))
        _release(change, report)
    return report


def critical_acknowledge(actor: User, report: Report) -> Report:
    """Acknowledge a critical finding, once. Whoever is responsible for the patient may.

    Every version of the report that shares its alarm is acknowledged with it.
    """
    with changing(report, actor) as change:
        require(answers_for(actor, change.episode))
        if report.acknowledged_by:
            name = report.acknowledged_by
            raise Conflict(_("%(name)s has already answered this.") % {"name": name})
        if not may_acknowledge(actor, report):
            raise Overtaken
        sharing = Report.objects.filter(alarm_of=report.alarm_of_id)
        sharing.update(acknowledged_by=actor, acknowledged_at=timezone.now())
        change.happened(events.CriticalAcknowledged(report))
    return report


def _follow_up_suspicion(report: Report) -> None:
    """A suspected cancer or tuberculosis always has a follow-up."""
    if suspected := [one for one in diagnoses.SUSPECTED if one in report.diagnoses]:
        today = timezone.localdate(timezone=report.patient.facility.zone)
        what = " · ".join(str(one.label) for one in suspected)
        report.follow_up = report.follow_up or _("Specialist review: %(what)s") % {"what": what}
        report.follow_up_on = report.follow_up_on or today + timedelta(
            days=diagnoses.SUSPECTED_WITHIN_DAYS
        )
    if report.follow_up or Diagnosis.NODULE not in report.diagnoses:
        report.why_no_follow_up = ""


def _check_follow_up(report: Report, last: Report | None) -> None:
    day, today = report.follow_up_on, timezone.localdate(timezone=report.patient.facility.zone)
    if report.follow_up and not day:
        raise ValidationError({"follow_up_on": _("Say by when it must be followed up.")})
    if day and not report.follow_up:
        raise ValidationError({"follow_up": _("Say what is to be done by that date.")})
    if day and day < today and not (last and last.follow_up_on == day):
        raise ValidationError({"follow_up_on": _("This date has passed.")})


def _release(change: Change, report: Report) -> None:
    report.update(released_at=timezone.now())
    change.happened(events.ReportReleased(report))


def _set_alarm(report: Report) -> None:
    """Raise a new alarm, or share an earlier one.

    It is shared if the previous version had the same finding, or if an older version had it and
    that is still unacknowledged.
    """
    if not report.critical_finding:
        return
    report.alarm_of_id = report.pk
    family = Report.objects.filter(scan__family=report.scan.family, scan__episode=report.episode)
    for age, earlier in enumerate(family):
        is_known = not united(report.critical_finding, without=[earlier.critical_finding])
        if is_known and earlier.alarm_of_id and (age == 0 or earlier.awaits_acknowledgement):
            report.alarm_of_id = earlier.alarm_of_id
            report.acknowledged_by = earlier.acknowledged_by
            report.acknowledged_at = earlier.acknowledged_at
            return
