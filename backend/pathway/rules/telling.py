"""Who is told what as a task opens, moves or is missed.

Nobody is told of what they did themselves, or of anything while they are off duty and a colleague
is at work.
"""

from dataclasses import replace
from datetime import datetime
from uuid import UUID

from backend.accounts.roles import Role
from backend.home.schedule import is_daytime
from backend.inbox.wording import Notice
from backend.pathway.rules.duties import Duty
from backend.pathway.rules.parties import at_work_for, radiology_of, relief_of, sees_patient
from backend.pathway.rules.snapshot import Referral, Snapshot, Subject, Task
from backend.pathway.rules.wanted import Answered, Line, News, Occurrence, Page, Shortfall
from backend.patients.severity import Urgency, is_urgent
from backend.patients.task_kinds import KINDS, Fate, Loudness, TaskKind
from backend.referrals.states import UNDER_WAY


def occurrence(code: str, task: Task) -> Occurrence:
    values = {"kind": task.kind, "owner": str(task.owner_id or "")}
    return Occurrence(code, task.episode_id, Subject("task", task.id), values)


def naming(kind: str, what: str) -> dict[str, str]:
    """The values by which a line of the inbox names its task."""
    return {"task_kind": kind, "task_what": what}


def of_opening(state: Snapshot, task: Task, duty: Duty, now: datetime, news: News) -> None:
    news.occurrences.append(occurrence("task_open", task))
    if task.owner_id != state.cause.actor_id:
        news.lines += _to_owner(state, task, duty, now, KINDS[task.kind].given)


def of_new_findings(before: Snapshot, state: Snapshot, news: News) -> None:
    """A team that is deciding on the patient must know of a critical finding or result too."""
    known = {task.id for task in before.tasks}
    scan_ids = {one.subject: one.scan_id for one in state.waiting if one.kind == TaskKind.CRITICAL}
    for task in (task for task in state.open_tasks if task.id not in known):
        if task.subject and (scan_id := scan_ids.get(task.subject)):
            notice, page = Notice.CRITICAL_REFERRED, Page("scan", scan_id)
        elif task.kind == TaskKind.CRITICAL_RESULT:
            notice, page = Notice.CRITICAL_RESULT_REFERRED, Page("episode", task.episode_id)
        else:
            continue
        referrals = (one for one in state.referrals if one.episode_id == task.episode_id)
        owners = {one.owner_id for one in referrals if one.state in UNDER_WAY}
        for owner_id in filter(None, owners - {task.owner_id, state.cause.actor_id}):
            news.lines.append(
                Line(owner_id, notice, task.episode_id, page, task.id, is_urgent=True)
            )


def of_move(
    state: Snapshot, before: Task, task: Task, duty: Duty, now: datetime, news: News
) -> None:
    """In a handover, only a task that is urgent has a line of its own."""
    news.occurrences.append(occurrence("task_move", task))
    if before.owner_id:
        news.answered.append(Answered(task.id, before.owner_id, loses_link=True))
    episode_id, actor_id = task.episode_id, state.cause.actor_id
    is_handed_over = note_handover(
        state, episode_id, before.owner_id, task.owner_id, news, task.created_at
    )
    is_taken_on = actor_id is not None and task.owner_id == duty.holder_id == actor_id
    if not is_taken_on:  # A claim shows in the queue, and a take-over has its own notice.
        has_moved_on = not state.cause.subjects and _has_left(state, before)
        why = Notice.LOST_TO_POST if has_moved_on else Notice.LOST_TO_MOVE
        part_with(state, episode_id, before.owner_id, why, news)
    # Someone who has just claimed a task needs no notice. Someone who took over the patient does.
    is_known = task.owner_id == actor_id and KINDS[task.kind].on_move is Fate.STAYS
    if is_known or (is_handed_over and not _is_loud(task)):
        return
    may_be_summed_up = not state.cause.subjects and task.urgency != Urgency.EMERGENCY
    lines = _to_owner(state, task, duty, now, KINDS[task.kind].given)
    news.lines += (replace(line, is_from_staffing=may_be_summed_up) for line in lines)


def of_miss(
    state: Snapshot, before: Task, task: Task, duty: Duty, now: datetime, news: News
) -> None:
    news.occurrences.append(occurrence("task_escalate", task))
    news.answered.append(Answered(task.id))
    if before.owner_id and task.owner_id and before.owner_id != task.owner_id:
        news.answered.append(Answered(task.id, before.owner_id, loses_link=True))
        name = {"name": state.roster.people[task.owner_id].name} | naming(task.kind, task.what)
        news.lines.append(
            Line(before.owner_id, Notice.LOST_TO_DEADLINE, task.episode_id, values=name)
        )
    news.lines += _to_owner(state, task, duty, now, KINDS[task.kind].overdue)
    if task.owner_id and task.is_exhausted and not before.is_exhausted:
        news.shortfalls.append(Shortfall(Notice.NOBODY_ANSWERS, task.party, _is_loud(task)))
    _tell_who_waits(state, task, duty, now, news)


def of_renewal(state: Snapshot, task: Task, duty: Duty, now: datetime, news: News) -> None:
    lines = _to_owner(state, task, duty, now, KINDS[task.kind].overdue)
    news.lines += (replace(line, is_renewal=True) for line in lines)


def of_retry(state: Snapshot, task: Task, duty: Duty, now: datetime, news: News) -> None:
    news.answered.append(Answered(task.id))
    news.lines += _to_owner(state, task, duty, now, Notice.TRY_AGAIN)


def note_handover(
    state: Snapshot,
    episode_id: UUID,
    former_id: UUID | None,
    owner_id: UUID | None,
    news: News,
    held_since: datetime | None = None,
) -> bool:
    """Whether the new owner is the colleague who took over from the former one.

    If so, the handover is noted on the chart, once.
    """
    relief = relief_of(state, former_id)
    if not (former_id and relief and relief.id == owner_id):
        return False
    giver = state.roster.people[former_id]
    if held_since and giver.off_duty_since and held_since > giver.off_duty_since:
        return False
    names = {"giver": giver.name, "taker": relief.name}
    noted = Occurrence("handover", episode_id, Subject("episode", episode_id), names)
    if noted not in news.occurrences:
        news.occurrences.append(noted)
    return True


def part_with(
    state: Snapshot, episode_id: UUID, user_id: UUID | None, why: Notice, news: News
) -> None:
    """Tell someone why they have lost a task or a patient, unless they gave it up themselves."""
    person = state.roster.people.get(user_id) if user_id else None
    if person and person.is_on_duty and person.id != state.cause.actor_id:
        news.lines.append(
            Line(person.id, why, episode_id, is_from_staffing=not state.cause.subjects)
        )


def _has_left(state: Snapshot, task: Task) -> bool:
    """Whether the task's owner has left the team or facility that had the task."""
    owner = state.roster.people.get(task.owner_id) if task.owner_id else None
    return not (owner and task.party.includes(owner))


def _to_owner(state: Snapshot, task: Task, duty: Duty, now: datetime, notice: Notice) -> list[Line]:
    if task.owner_id is None:
        return []
    values, referral = naming(task.kind, task.what) if task.what else {}, _referral_of(state, task)
    if referral and referral.receivers != task.party:  # They stand in for the team.
        notice, values = Notice.REFERRAL_UNANSWERED, {"phone": referral.phone}
    elif notice == Notice.HOME_CALL and task.urgency == Urgency.EMERGENCY:
        notice = Notice.HOME_DANGER
    is_by_day = KINDS[task.kind].loudness is Loudness.BY_DAY
    is_pushed = not is_by_day or is_daytime(now, state.patient.zone)
    page = _page(task, duty)
    return [
        Line(
            task.owner_id, notice, task.episode_id, page, task.id, _is_loud(task), is_pushed, values
        )
    ]


def _tell_who_waits(state: Snapshot, task: Task, duty: Duty, now: datetime, news: News) -> None:
    """Whoever waits on a referral, a critical finding or an urgent scan is told to phone."""
    responsible = at_work_for(state, duty.episode)
    people, values = responsible[:1], {}
    if referral := _referral_of(state, task):
        code = (
            "referral_escalate"
            if task.kind == TaskKind.ACKNOWLEDGE
            else "referral_escalate_decision"
        )
        news.occurrences.append(Occurrence(code, task.episode_id, Subject("referral", referral.id)))
        sender = state.roster.people.get(referral.sender_id)
        is_reporter = sender and sender.role == Role.RADIOLOGIST and sender.is_on_duty
        if sender and (sender in responsible or (is_reporter and sees_patient(state, sender, now))):
            people.append(sender)
        notice, values = Notice.REFERRAL_UNANSWERED, {"phone": referral.phone}
    elif duty.signer_id:
        notice, signer = Notice.CRITICAL_OVERDUE, state.roster.people.get(duty.signer_id)
        people = [signer] if signer and sees_patient(state, signer, now) else []
        if not (people and people[0].is_on_duty):
            people = state.roster.at_work(radiology_of(state, duty.episode))[:1]
            people = [one for one in people if sees_patient(state, one, now)]
    elif task.kind == TaskKind.READ and is_urgent(task.urgency):
        notice = Notice.UNREAD
    else:
        return
    for user_id in dict.fromkeys(one.id for one in people if one.id != task.owner_id):
        news.lines.append(replace(_urgent(user_id, notice, task, duty), values=values))


def _urgent(user_id: UUID, notice: Notice, task: Task, duty: Duty) -> Line:
    return Line(user_id, notice, task.episode_id, _page(task, duty), task.id, is_urgent=True)


def _page(task: Task, duty: Duty) -> Page:
    return Page(KINDS[task.kind].page, duty.page_id or task.episode_id)


def _is_loud(task: Task) -> bool:
    loudness = KINDS[task.kind].loudness
    return loudness is Loudness.ALWAYS or (
        loudness is Loudness.AS_THE_TASK and is_urgent(task.urgency)
    )


def _referral_of(state: Snapshot, task: Task) -> Referral | None:
    return next((one for one in state.referrals if task.subject == ("referral", one.id)), None)
