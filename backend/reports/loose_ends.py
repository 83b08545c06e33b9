"""What is still open. It must not be forgotten when a patient leaves, or is given good news."""

from django.utils import timezone
from django.utils.formats import localize
from django.utils.translation import gettext as _

from backend.patients.models import Episode
from backend.patients.severity import is_urgent
from backend.reports.diagnoses import SUSPECTED, is_clear
from backend.reports.models import Recall, Report
from backend.reports.selectors import gravity_of, standing_scans
from backend.scans.modality import Modality
from backend.scans.models import Scan, Status

STILL_TO_BE_READ = (Status.QUEUED, Status.RUNNING, Status.HELD, Status.READY)


def loose_ends(episode: Episode) -> list[str]:
    """An urgent state, held or suspicious results, open recalls and unread scans, in words.

    They are shown to whoever ends the episode, and to the family doctor.
    """
    ends, urgency = [], episode.severity().urgency
    if is_urgent(urgency):
        ends.append(_("Urgency by the last observations: %(urgency)s") % {"urgency": urgency.label})
    reports = Report.in_force().filter(scan__episode=episode).select_related("scan")
    for report in sorted(reports, key=gravity_of):
        if report.released_at is None:
            words = _("%(diagnosis)s (%(when)s). The patient has not been given this result.")
        elif any(one in SUSPECTED for one in report.diagnoses):
            words = "%(diagnosis)s (%(when)s)"
        else:
            continue
        ends.append(words % {"diagnosis": report.headline, "when": report.scan.when})
    recalls = Recall.open().filter(episode__patient=episode.patient_id).select_related("report")
    for recall in recalls.filter(episode__created_at__lte=episode.closed_at or timezone.now()):
        due = {"day": localize(recall.due_on), "what": recall.reason}
        ends.append(_("Follow-up by %(day)s: %(what)s") % due)
    unread = _("A scan has not been read (%(when)s).")
    return ends + [unread % {"when": scan.when} for scan in _unread(episode)]


def has_result_to_come(episode: Episode) -> bool:
    """Whether a scan is unread, or its report is held back."""
    held = Report.in_force().filter(scan__episode=episode, released_at=None)
    return bool(_unread(episode)) or held.exists()


def has_concerns_beside(scan: Scan) -> bool:
    """Whether anything else that is known means that this scan's result must not reassure.

    That is a scan still to be read, a held report, an open recall, an alarm, or a finding in the
    other modality or on an undated scan that may be the later one. A later analysis of this same
    scan counts as another scan. For a scan of a past episode, only that episode is looked at.
    """
    episode = scan.episode
    theirs = Scan.objects.filter(episode__patient=episode.patient_id)
    theirs = theirs.exclude(family=scan.family, created_at__lte=scan.created_at)
    others = theirs if episode.is_current else theirs.filter(episode=episode)
    unsettled = (
        others.filter(is_signed=False, status__in=STILL_TO_BE_READ),
        others.filter(status=Status.HELD),
        Report.to_be_told().filter(scan__in=others),
        Report.alarms().filter(scan__in=others),
        Recall.open().filter(report__scan__in=others),
    )
    standing = [standing_scans(episode, one).report for one in Modality if one != scan.modality]
    undated = others.filter(episode=episode, acquired_at=None, created_at__gt=scan.created_at)
    standing += Report.in_force().filter(scan__in=undated)
    return any(rows.exists() for rows in unsettled) or any(
        report.critical_finding or not is_clear(report.diagnoses) for report in standing if report
    )


def _unread(episode: Episode) -> list[Scan]:
    return list(episode.scans.filter(is_signed=False, status__in=STILL_TO_BE_READ))
