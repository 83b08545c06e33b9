"""What is done as every change to an episode ends, in that change's own transaction."""

from backend.inbox.wording import Notice
from backend.pathway import notices
from backend.pathway.duties import duties_of
from backend.pathway.models import Standing
from backend.pathway.reactions import REACTIONS
from backend.pathway.reading import drop_void_claims, keep_readers
from backend.pathway.referring import keep_referrals_current, keep_referrals_owned
from backend.pathway.standing import keep_standing
from backend.pathway.tasks import keep_tasks
from backend.pathway.watching import keep_plans
from backend.patients.changes import Change
from backend.patients.models import Task
from backend.scans.requesting import keep_requests_matched


def settle(change: Change) -> None:
    """Each step works from what is stored, not from what just happened, so none is missed."""
    standing = Standing.objects.get_or_create(episode=change.episode)[0]
    standing.episode = change.episode
    is_upgrade = standing.version == 0 and not change.events  # Which alerts nobody
    keep_readers(change.episode)
    drop_void_claims(change.episode)
    keep_requests_matched(change)
    keep_plans(change)
    reacted_to = _react(change)

    severity = keep_standing(change, standing, alerts=not is_upgrade)
    keep_referrals_current(change, severity)
    tasks = list(Task.open().filter(episode=change.episode).select_related("owner"))
    duties = duties_of(change, standing, severity, tasks)
    keep_tasks(change, tasks, duties, escalates=not is_upgrade)
    keep_referrals_owned(change)

    if not is_upgrade:
        _react(change, start=reacted_to)
    for user in notices.withdraw_links_to(change.episode.patient):
        if not is_upgrade:
            notices.send_parting(change, user, Notice.ACCESS_ENDED)


def _react(change: Change, start: int = 0) -> int:
    """A reaction can make more happen. Returns how many events have then been dealt with."""
    while start < len(change.events):
        event = list(change.events)[start]
        for reaction in REACTIONS.get(type(event), ()):
            reaction(change, event)
        start += 1
    return start
