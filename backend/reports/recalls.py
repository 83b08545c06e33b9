"""Keep a recall for each follow-up that a report in force asks for."""

from datetime import date

from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, require
from backend.patients.changes import Change, changing
from backend.patients.models import Patient
from backend.patients.responsibility import answers_for
from backend.reports.events import RecallClosed, RecallMade, RecallWithdrawn
from backend.reports.models import Recall, Report
from backend.scans.models import Scan


def may_close(actor: User, recall: Recall) -> bool:
    return recall.closed_at is None and answers_for(actor, recall.episode)


def recall_close(actor: User, recall: Recall, *, outcome: str) -> Recall:
    """Record what was done about an open recall. Whoever is responsible for the patient may."""
    with changing(recall, actor) as change:
        if recall.closed_at:
            raise Conflict(_("This task is no longer open."))
        require(may_close(actor, recall))
        recall.update(closed_at=timezone.now(), closed_by=actor, outcome=outcome)
        change.happened(RecallClosed(recall))
    return recall


def follow_report(change: Change, report: Report) -> None:
    """Make, move or withdraw the scan's recall to match a report that has just been signed.

    A follow-up that was done already, with the same words and date, makes no new recall.
    """
    if report.follow_up_on is None:
        withdraw(change, report.scan)
        return
    recalls = change.episode.recalls.filter(report__scan__family=report.scan.family)
    if recall := recalls.filter(closed_at=None).first():
        is_moved = recall.due_on != report.follow_up_on
        recall.update(report=report, due_on=report.follow_up_on)
        if is_moved:
            change.happened(RecallMade(recall))
    elif not recalls.filter(
        due_on=report.follow_up_on, report__follow_up=report.follow_up, closed_by__isnull=False
    ).exists():
        change.happened(
            RecallMade(
                recalls.create(episode=change.episode, report=report, due_on=report.follow_up_on)
            )
        )


def withdraw(change: Change, scan: Scan) -> None:
    """Close the open recall of this scan and its other analyses, with no outcome."""
    for recall in change.episode.recalls.filter(closed_at=None, report__scan__family=scan.family):
        recall.update(closed_at=timezone.now())
        change.happened(RecallWithdrawn(recall))


def dates_for_patient(patient: Patient) -> list[date]:
    """The dates of the open recalls, which is all that the patient is shown of them.

    The date from a held report shows only once the episode has ended, because it may then be the
    only thing that brings them back.
    """
    theirs = Recall.open().filter(episode__patient=patient)
    still_here = theirs.filter(report__released_at=None, episode__closed_at=None)
    return list(theirs.exclude(pk__in=still_here).values_list("due_on", flat=True))
