"""Sign a report, release it to the patient, and acknowledge its critical finding."""

from datetime import date
from typing import Required, TypedDict, Unpack

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, Overtaken, require
from backend.core.text import united
from backend.patients.changes import Change, changing, holding
from backend.patients.responsibility import answers_for
from backend.reports import events, recalls
from backend.reports.models import CRITICAL_FINDINGS, Report
from backend.reports.selectors import current_report
from backend.reports.wording import measured_scores, summary
from backend.scans.claims import claim_if_free, has_claimed, may_read, prolong_claim
from backend.scans.models import Scan


class ReportContent(TypedDict, total=False):
    """What the radiologist states. Each is the field of `Report` with that name."""

    stage: Required[str]
    course: str
    rsna_category: str
    co_rads: int | None
    embolism: bool
    pneumothorax: bool
    nodule: bool
    findings: str
    follow_up: str
    follow_up_on: date | None
    critical_finding: str
    patient_message: str
    amendment_reason: str
    distances: list[dict[str, object]]
    key_image: dict[str, object] | None


def may_release(actor: User, report: Report) -> bool:
    is_current = report == current_report(report.scan)
    return may_read(actor, report.scan) and is_current and report.released_at is None


def may_acknowledge(actor: User, report: Report) -> bool:
    is_waiting = report.awaits_acknowledgement and not report.scan.is_withdrawn
    return is_waiting and answers_for(actor, report.episode)


def report_sign(
    actor: User,
    scan: Scan,
    *,
    amends: int,
    correction: int | None,
    lobe_scores: dict[str, int],
    release: bool,
    **content: Unpack[ReportContent],
) -> Report:
    """`amends` and `correction` are the versions that the radiologist had before them, or 0.

    With no `correction`, they have seen no strokes that are not signed already.
    `lobe_scores` holds only those that they override.
    """
    with changing(scan, actor) as change:
        if scan.is_withdrawn:
            raise Conflict(scan.status.label)
        require(may_read(actor, scan))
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
        assert scan.result is not None
        scores = measured_scores(scan.result)
        scores = scores and scores | lobe_scores
        report = Report(
            scan=scan,
            version=amends + 1,
            signed_by=actor,
            correction=scan.correction,
            lobe_scores=scores,
            summary=summary(scan.result, scores),
            **content,
        )
        comparison = getattr(scan, "comparison", None)
        report.compared_with_id = comparison.earlier_id if comparison else None
        _check_follow_up(report, last)
        newly_seen = (name for name in report.seen if not (last and name in last.seen))
        if grave := [report.labelled(name)[0] for name in newly_seen if name in CRITICAL_FINDINGS]:
            report.critical_finding = united(report.critical_finding, *grave)
        _set_alarm(report)
        report.save()
        scan.draft_reports.filter(author=actor).delete()
        change.happened(events.ReportSigned(report))
        recalls.follow_report(change, report)
        if release:
            _release(change, report)
    return report


def draft_report_save(
    actor: User, scan: Scan, *, amends: int, typed: dict[str, str | bool]
) -> None:
    """A save that arrives after its own signature is dropped."""
    with holding(scan):
        require(may_read(actor, scan))
        if not scan.reports.filter(signed_by=actor, version__gt=amends).exists():
            kept = {"amends": amends, "typed": typed}
            scan.draft_reports.update_or_create(author=actor, defaults=kept)
        if has_claimed(actor, scan):  # As at nearly every save, which then wakes no page.
            prolong_claim(scan)
        elif not (scan.is_signed or scan.reader):
            with changing(scan, actor) as change:
                claim_if_free(change, scan)


def report_release(actor: User, report: Report) -> Report:
    with changing(report, actor) as change:
        require(may_release(actor, report))
        _release(change, report)
    return report


def critical_acknowledge(actor: User, report: Report) -> Report:
    """Of whichever version was read: those that repeat a finding share its acknowledgement."""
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
    """A finding is new unless the version before had it, or its alarm still rings."""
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
