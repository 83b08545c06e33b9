"""Request a CT or an X-ray, and match the scan that arrives to the request."""

from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, Overtaken, require
from backend.core.text import united
from backend.patients.access import may_chart
from backend.patients.changes import Change, changing
from backend.patients.models import Episode
from backend.patients.severity import most_urgent
from backend.scans.events import CtRequested, RequestCancelled, RequestMatched, XrayRequested
from backend.scans.modality import Modality
from backend.scans.models import CtRequest, Scan
from backend.scans.validity import counts, is_superseded

# A request can be typed in after the scan, and a scanner's clock can be in another zone. Anything
# older is taken for an earlier CT that was fetched for comparison.
TAKEN_BEFORE_AT_MOST = timedelta(hours=24)


def may_request(actor: User, episode: Episode, modality: str = Modality.CT) -> bool:
    waiting = CtRequest.waiting().filter(episode=episode, modality=modality)
    return may_chart(actor, episode) and not waiting.exists()


def may_cancel(actor: User, request: CtRequest) -> bool:
    return request.state == "waiting" and may_chart(actor, request.episode)


def may_match(actor: User, scan: Scan) -> bool:
    if not counts(scan) or is_superseded(scan) or not scan.is_handled_by(actor):
        return False
    is_awaited = (
        CtRequest.waiting().filter(episode=scan.episode_id, modality=scan.modality).exists()
    )
    return is_awaited and not scan.requests.exists()


def ct_request(
    actor: User, episode: Episode, *, question: str, priority: str, modality: str = Modality.CT
) -> CtRequest:
    """Request a CT or an X-ray. Whoever may chart for the patient may.

    Refuses a closed episode, and a second request while one of that modality is waiting.
    """
    with changing(episode, actor) as change:
        if episode.closed_at:
            raise Conflict(_("This episode has been closed."))
        require(may_chart(actor, episode))
        if not may_request(actor, episode, modality):
            raise Conflict(_("That scan has already been requested for this patient."))
        request = episode.ctrequests.create(
            requested_by=actor, question=question, priority=priority, modality=modality
        )
        change.happened((XrayRequested if modality == Modality.XR else CtRequested)(request))
    return request


def request_cancel(actor: User, request: CtRequest, *, cancellation_reason: str) -> CtRequest:
    """Cancel a request that is still waiting. Whoever may chart for the patient may."""
    with changing(request, actor) as change:
        if not may_cancel(actor, request):
            raise Overtaken
        _cancel(change, request, cancellation_reason)
    return request


def scan_match(actor: User, scan: Scan) -> Scan:
    """Answer the waiting request with a scan that its date or arrival kept from matching.

    Any of the scan's handlers may, if it counts and answers no other request.
    """
    with changing(scan, actor) as change:
        require(may_match(actor, scan))
        for request in CtRequest.waiting().filter(episode=change.episode, modality=scan.modality):
            _match(change, request, scan)
    return scan


def keep_requests_matched(change: Change) -> None:
    """Give each request its scan, take back one that no longer counts, and cancel on closing."""
    episode = change.episode
    for request in episode.ctrequests.filter(cancelled_at=None):
        if (scan := _answer_to(request)) and scan != request.scan:
            _match(change, request, scan)
        elif scan is None and request.scan:
            _wait_again(change, request)
        if scan is None and episode.closed_at and not request.cancelled_at:
            _cancel(change, request, episode.get_outcome_display())


def _wait_again(change: Change, request: CtRequest) -> None:
    """Its scan no longer counts. If another request is waiting, join this one to that."""
    other = (
        CtRequest.waiting().filter(episode=request.episode_id, modality=request.modality).first()
    )
    request.update(scan=None)
    if other:
        priority = most_urgent(other.priority, request.priority)
        other.update(question=united(other.question, request.question), priority=priority)
        _cancel(change, request, _("The same patient's other request goes on."))


def _answer_to(request: CtRequest) -> Scan | None:
    """The first acquisition that was new to the chart after the request, as last analysed."""
    scans, asked_at = request.episode.scans, request.created_at
    standing = Scan.counted_once().filter(episode=request.episode_id, modality=request.modality)
    if request.scan and (kept := standing.filter(family=request.scan.family).first()):
        return kept
    known = scans.filter(created_at__lt=asked_at).values("family")
    fresh = standing.exclude(family__in=known).exclude(
        acquired_at__lt=asked_at - TAKEN_BEFORE_AT_MOST
    )
    return fresh.order_by("created_at").first()


def _match(change: Change, request: CtRequest, scan: Scan) -> None:
    request.update(scan=scan)
    change.happened(RequestMatched(request))


def _cancel(change: Change, request: CtRequest, reason: str) -> None:
    request.update(cancelled_at=timezone.now(), cancellation_reason=reason)
    change.happened(RequestCancelled(request))
