"""Put what the rules have to say into inboxes."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from uuid import UUID

from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from backend.accounts.models import Facility, Membership, Team, User
from backend.inbox.models import Notification
from backend.inbox.services import deliver, mark_read, renew
from backend.inbox.wording import Notice
from backend.pathway import notices
from backend.pathway.rules.access import follows_now
from backend.pathway.rules.wanted import Line, Shortfall, Wanted


def deliver_news(
    all_wanted: Collection[Wanted], parted_with: Collection[UUID] = (), *, sums_up: bool = False
) -> None:
    """Write the notices that the rules ask for, and mark as read those that are answered.

    `parted_with` are the users who have already been told why they lost a task or a patient. With
    `sums_up`, a person gets one notice for all that a change of staff moved, except emergencies.
    """
    _mark_answered(all_wanted)
    rows = []
    summaries: dict[tuple[UUID, Notice], bool] = defaultdict(bool)  # Whether each is urgent
    for wanted in all_wanted:
        for line in _one_parting_each(wanted.news.lines, set(parted_with)):
            if sums_up and line.is_from_staffing:
                summary = Notice.TASKS_GAINED if line.page else Notice.TASKS_LOST
                summaries[line.recipient_id, summary] |= line.is_urgent
            elif not (line.is_renewal and _renews(line)):
                rows.append(_notification(wanted, line))
        if notice := wanted.news.for_home:
            state = wanted.snapshot
            following = [one.id for one in state.followers if follows_now(state, one)]
            notices.send_home(state.patient.id, User.objects.filter(pk__in=following), notice)
    deliver(rows)
    for (user_id, summary), urgent in summaries.items():
        reader = User.objects.filter(pk=user_id)
        user = reader.get()
        notices.send_once(reader, summary, user, user.name, reverse("tasks"), urgent=urgent)
    for shortfall in {one for wanted in all_wanted for one in wanted.news.shortfalls}:
        _report(shortfall)


def _mark_answered(all_wanted: Collection[Wanted]) -> None:
    tasks = defaultdict(list)
    for one in (one for wanted in all_wanted for one in wanted.news.answered):
        tasks[one.recipient_id, one.loses_link].append(one.task_id)
    for (recipient_id, loses_link), task_ids in tasks.items():
        whose = Q(recipient=recipient_id) if recipient_id else Q()
        mark_read(Notification.objects.filter(whose, task_id__in=task_ids), unlink=loses_link)


def _one_parting_each(lines: list[Line], parted_with: set[UUID]) -> Iterator[Line]:
    """Leave out a notice that someone has lost a task or a patient, if they have had one."""
    for line in lines:
        if line.page or line.recipient_id not in parted_with:
            yield line
        if line.page is None:
            parted_with.add(line.recipient_id)


def _notification(wanted: Wanted, line: Line) -> Notification:
    patient, page = wanted.snapshot.patient, line.page
    return Notification(
        recipient_id=line.recipient_id,
        code=line.notice,
        values=line.values,
        label=patient.label,
        about=patient.id,
        episode_id=line.episode_id,
        subject_id=page.id if page else None,
        url=reverse(page.route, args=[page.id]) if page else "",
        task_id=line.task_id,
        urgent=line.is_urgent,
        relay_after=timezone.now() if line.is_pushed else None,
    )


def _renews(line: Line) -> bool:
    """Show the reader's last notice of this task as new. False if they have none."""
    theirs = Notification.objects.filter(task_id=line.task_id, recipient=line.recipient_id)
    if last := theirs.filter(code=line.notice).exclude(url="").first():
        renew(last, is_pushed=line.is_pushed)
    return last is not None


def _report(shortfall: Shortfall) -> None:
    """Tell the administrators of a shortfall. If nobody answers, tell the facility's leads too."""
    party, notice = shortfall.party, shortfall.notice
    place = (
        Team.objects.get(pk=party.team_id)
        if party.team_id
        else Facility.objects.get(pk=party.facility_id)
    )
    name, urgent = str(place), shortfall.is_urgent
    notices.send_to_administrators(notice, place, name, "network", urgent=urgent, party=name)
    if notice == Notice.NOBODY_ANSWERS:
        leading = Membership.objects.filter(is_lead=True, team__facility=party.facility_id)
        leads = User.objects.filter(pk__in=leading.values("user"), off_duty_since=None)
        url = place.get_absolute_url() if party.team_id else ""
        notices.send_once(leads, notice, place, name, url, urgent=urgent, party=name)
