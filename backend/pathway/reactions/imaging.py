from datetime import datetime

from backend.accounts.models import User
from backend.accounts.roles import CLINICAL_ROLES
from backend.audit.trail import SAME_READ_WITHIN
from backend.exchange import parcels
from backend.exchange.events import DeliveryStuck, PullFailed
from backend.inbox.models import Notification
from backend.inbox.services import mark_read
from backend.inbox.wording import Notice
from backend.pathway import notices
from backend.pathway.reactions.referrals import under_way
from backend.patients.changes import Change
from backend.patients.events import IdentityCorrected
from backend.patients.happenings import Happening
from backend.patients.responsibility import readers_of, responsible_for
from backend.reports import recalls
from backend.reports.events import CriticalAcknowledged, ReportSigned
from backend.reports.models import Report
from backend.scans import events, outcomes
from backend.scans.acquisitions import on_other_charts
from backend.scans.comparisons import queue_comparisons
from backend.scans.models import IdentityCheck, Scan, Status
from backend.scans.requesting import keep_requests_matched
from inference.checking.size import is_childs_age

OUTCOMES = {
    Status.READY: Notice.SCAN_READY,
    Status.HELD: Notice.SCAN_HELD,
    Status.REFUSED: Notice.SCAN_REFUSED,
    Status.FAILED: Notice.SCAN_FAILED,
    Status.REPLACED: Notice.SCAN_REPEATED,
}
ASK_FOR_A_PERSON = (Notice.SCAN_HELD, Notice.SCAN_DISPUTED, Notice.TO_READ, Notice.TO_READ_NOW)


def compare(change: Change, _event: object) -> None:
    queue_comparisons(change.episode.patient)


def recheck_identity(change: Change, event: IdentityCorrected) -> None:
    outcomes.recheck(change, event.before)
    outcomes.follow_age(change, was_child=is_childs_age(event.before.age_years))


def follow_age(change: Change, _event: Happening) -> None:
    outcomes.follow_age(change)


def match_requests(change: Change, _event: Happening) -> None:
    keep_requests_matched(change)


def send_to_pacs(_change: Change, event: ReportSigned) -> None:
    parcels.queue_report(event.subject)


def recall_from_pacs(change: Change, event: events.ScanRetracted) -> None:
    for member in change.episode.scans.filter(family=event.subject.family):
        parcels.queue_retraction(member)


def withdraw_recall(change: Change, event: events.ScanRetracted) -> None:
    recalls.withdraw(change, event.subject)


def tell_of_outcome(change: Change, event: events.ScanOutcome) -> None:
    """Tell the uploader how the analysis ended.

    Radiologists learn of a scan by its task. They are alerted at once only if the same upload had a
    critical finding on a scan that was retracted.
    """
    scan = event.subject
    if scan.status not in OUTCOMES or scan.identity_check == IdentityCheck.DISPUTED:
        return
    _mark_requests_read(scan)
    if scan.status == Status.HELD and scan.is_signed:  # People have acted on its report.
        people = _witnesses(scan, scan.created_at)
        _warn(change, people, Notice.SCAN_HELD, scan, even_to_actor=True)
        return
    notice = Notice.XRAY_READY if scan.radiograph else OUTCOMES[scan.status]
    notices.send(change, [_uploader(scan)], notice, scan, urgent=scan.status == Status.HELD)
    if scan.is_signed:
        return
    retracted = Report.objects.filter(scan__upload=scan.upload_id, scan__status=Status.RETRACTED)
    if scan.status != Status.REPLACED and retracted.exclude(critical_finding="").exists():
        readers = readers_of(change.episode)
        notices.send(change, readers, Notice.TO_READ_NOW, scan, urgent=True, even_to_actor=True)


def tell_of_dispute(change: Change, event: events.ScanDisputed) -> None:
    scan = event.subject
    people = [*_in_charge(change, scan), *(report.signed_by for report in scan.reports.all())]
    _warn(change, people, Notice.SCAN_DISPUTED, scan, even_to_actor=True)


def tell_of_retraction(change: Change, event: events.ScanRetracted) -> None:
    scan = event.subject
    _mark_requests_read(scan)
    rivals = on_other_charts(scan, scan.series_uid).values("pk")
    mark_read(Notification.objects.filter(code=Notice.SCAN_DISPUTED, subject_id__in=rivals))
    people = _witnesses(scan, event.first_of_family.created_at)
    _warn(change, people, Notice.SCAN_RETRACTED, scan, even_to_actor=False)


def tell_of_report(change: Change, event: ReportSigned) -> None:
    scan, is_first = event.subject.scan, event.subject.version == 1
    _mark_requests_read(scan)
    people = [*_in_charge(change, scan), change.episode.stay.lead]
    people += [request.requested_by for request in scan.requests.all()]
    people = [user for user in people if user and user.is_on_duty] or people
    if not is_first:
        people += _witnesses(scan, scan.reports.earliest("created_at").created_at)
    notices.send(change, people, Notice.REPORT_SIGNED if is_first else Notice.REPORT_AMENDED, scan)


def tell_signer(change: Change, event: CriticalAcknowledged) -> None:
    report, name = event.subject, str(change.actor)
    notices.send(change, [report.signed_by], Notice.CRITICAL_ACKNOWLEDGED, report.scan, name=name)


def tell_of_failed_pull(change: Change, event: PullFailed) -> None:
    pull = event.subject
    notice = Notice.PULL_INCOMPLETE if pull.done_at else Notice.PULL_FAILED
    count = str(pull.missing)
    notices.send(change, [pull.asked_by], notice, change.episode, even_to_actor=True, count=count)


def tell_of_stuck_delivery(change: Change, event: DeliveryStuck) -> None:
    scan, peer = event.subject.scan, event.peer
    signers = [report.signed_by for report in scan.reports.all()]
    notices.send(change, signers, Notice.PACS_BEHIND, scan, name=peer.name)
    notices.send_to_administrators(
        Notice.PACS_UNREACHED, peer, peer.name, "network", name=peer.name
    )


def _warn(
    change: Change, people: notices.People, notice: Notice, scan: Scan, *, even_to_actor: bool
) -> None:
    """Alert these people. Anyone who is off duty gets an ordinary notice, and then the first on
    call for the patient is alerted too.
    """
    people = set(people)
    away = {user for user in people if user and not user.is_on_duty}
    instead = responsible_for(change.episode).call_order()[:1] if away else []
    at_work = [*(people - away), *instead]
    alerted = notices.send(change, at_work, notice, scan, urgent=True, even_to_actor=even_to_actor)
    notices.send(change, away - alerted, notice, scan)


def _uploader(scan: Scan) -> User | None:
    if (user := scan.filed_by) and user.is_active and user.is_on_duty and scan.is_handled_by(user):
        return user
    return next(iter(responsible_for(scan.episode).call_order()), None)


def _in_charge(change: Change, scan: Scan) -> list[User | None]:
    first_on_call = responsible_for(change.episode).call_order()[:1]
    return [_uploader(scan), *first_on_call, *(referral.owner for referral in under_way(change))]


def _witnesses(scan: Scan, since: datetime) -> list[User]:
    """The clinicians who have opened or listed the patient since. Any may have seen the stage."""
    seen = scan.patient.audit_entries().filter(at__gte=since - SAME_READ_WITHIN)
    return list(User.objects.filter(pk__in=seen.values("actor_id"), role__in=CLINICAL_ROLES))


def _mark_requests_read(scan: Scan) -> None:
    about = Notification.objects.filter(about=scan.patient_pk, subject_id=scan.pk)
    mark_read(about.filter(code__in=ASK_FOR_A_PERSON, task_id=None))
