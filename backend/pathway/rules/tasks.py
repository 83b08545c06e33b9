"""Keep one open task for each duty, with an owner who is at work. Pass it on when it is late."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from backend.accounts.roster import Colleague, Party, Radiology
from backend.inbox.wording import Notice
from backend.pathway.rules import telling
from backend.pathway.rules.deadlines import deadline, renewal
from backend.pathway.rules.duties import Duty, has_ended
from backend.pathway.rules.parties import first_among, relief_of, responsible_for, sees_patient
from backend.pathway.rules.snapshot import Snapshot, Task
from backend.pathway.rules.wanted import Answered, News, Shortfall
from backend.patients.severity import outranks
from backend.patients.task_kinds import KINDS, Fate, TaskKind, TaskOutcome


class Pool(NamedTuple):
    """Those to whom a duty's task may be given."""

    party: Party  # Whose work it is, as the task stores it
    people: list[Colleague]  # In turn
    meant: Party | None  # The party that has nobody left, if there is one


def keep_tasks(state: Snapshot, duties: list[Duty], now: datetime, news: News) -> Snapshot:
    """Open a task for each duty that has none, and close each task that has no duty.

    If a merge leaves two tasks for one duty, the one that was due first goes on.
    """
    unmet = {(duty.kind, duty.subject or duty.episode.id): duty for duty in duties}
    tasks = []
    for task in sorted(state.open_tasks, key=lambda task: (task.due_at, task.id)):
        if duty := unmet.pop((task.kind, task.subject or task.episode_id), None):
            tasks.append(_kept(state, task, duty, now, news))
        else:
            tasks.append(_closed(state, task, now, news))
    tasks += (_opened(state, duty, now, news) for duty in unmet.values())
    return replace(state, tasks=tuple(tasks))


def _pool(state: Snapshot, duty: Duty) -> Pool:
    """If the task's team has nobody left, whoever is responsible for the patient takes it.

    Only a radiologist can take a radiologist's task.
    """
    party, lead_id, meant = responsible_for(state, duty.episode)
    if KINDS[duty.kind].on_move is Fate.STAYS:
        assert duty.party is not None
        meant = duty.party
        if isinstance(meant, Radiology) or state.roster.is_staffed(meant):
            party = meant
    people = state.roster.at_work(party, lead_id)
    people.sort(key=lambda person: person.id != duty.first_id)
    is_short = party != meant or not people
    return Pool(Party(party.facility_id, party.team_id), people, meant if is_short else None)


def _opened(state: Snapshot, duty: Duty, now: datetime, news: News) -> Task:
    pool = _pool(state, duty)
    allowed = deadline(KINDS[duty.kind], duty.urgency, now, state.patient.zone)
    task = Task(
        state.new_id(duty.kind, duty.subject, duty.episode.id),
        duty.episode.id,
        created_at=now,
        kind=duty.kind,
        subject=duty.subject,
        urgency=duty.urgency,
        facility_id=pool.party.facility_id,
        team_id=pool.party.team_id,
        missed_at={str(pool.party.facility_id): False},
        owner_id=first_among(pool.people, duty.holder_id),
        due_at=duty.due_at or allowed,
        escalates_at=duty.due_at if duty.due_at and duty.due_at > now else allowed,
    )
    _report_shortfall(pool, news)
    telling.of_opening(state, task, duty, now, news)
    return task


def _closed(state: Snapshot, task: Task, now: datetime, news: News) -> Task:
    """It is done or cancelled only if someone has just done that. Otherwise it is moot."""
    kind, codes = KINDS[task.kind], list(state.cause.subjects)
    outcome, closed_with = TaskOutcome.MOOT, next(iter(codes), "")
    if not has_ended(state, task.kind, state.episode(task.episode_id)):
        endings = dict.fromkeys(kind.cancelled_by, TaskOutcome.CANCELLED)
        endings |= dict.fromkeys(kind.done_by, TaskOutcome.DONE)
        if code := next((code for code in codes if code in endings), None):
            outcome, closed_with = endings[code], code
    task = replace(
        task,
        closed_at=now,
        closed_by_id=state.cause.actor_id,
        closed_with=closed_with,
        outcome=outcome,
    )
    news.occurrences.append(telling.occurrence("task_close", task))
    news.answered.append(Answered(task.id))
    return task


def _kept(state: Snapshot, before: Task, duty: Duty, now: datetime, news: News) -> Task:
    pool = _pool(state, duty)
    task = _owned(state, replace(before, episode_id=duty.episode.id), duty, pool, now)
    task = _dated(state, task, duty, now)
    if task.owner_id != before.owner_id:
        task = _given_time(state, task, before, now)
        _report_shortfall(pool, news)
        telling.of_move(state, before, task, duty, now, news)
    elif task.escalates_at <= now:
        task = _late(state, task, duty, pool, now, news)
    return task


def _dated(state: Snapshot, task: Task, duty: Duty, now: datetime) -> Task:
    """No deadline lies further ahead than its allowance.

    So a patient who becomes more urgent brings it forward, as does a fast clock that is put right.
    """
    if duty.due_at and duty.due_at != task.due_at:
        task = _untried(replace(task, due_at=duty.due_at, escalates_at=duty.due_at, times_missed=0))
    if outranks(duty.urgency, task.urgency):
        task = _untried(task)
    latest = _next_time(state, replace(task, urgency=duty.urgency), now)
    if duty.due_at:
        latest, due_at = max(latest, duty.due_at), duty.due_at
    else:
        due_at = min(task.due_at, deadline(KINDS[task.kind], duty.urgency, now, state.patient.zone))
    return replace(
        task, urgency=duty.urgency, due_at=due_at, escalates_at=min(task.escalates_at, latest)
    )


def _owned(state: Snapshot, task: Task, duty: Duty, pool: Pool, now: datetime) -> Task:
    """It stays with its owner for as long as they are one of those who can do it."""
    people = list(pool.people)
    relief = relief_of(state, task.owner_id) if KINDS[task.kind].on_handover is Fate.MOVES else None
    if task.party != pool.party:
        task = _untried(
            replace(task, facility_id=pool.party.facility_id, team_id=pool.party.team_id)
        )
    elif task.kind == TaskKind.TODO:  # It can be given to anyone who sees the patient.
        outsiders = (state.roster.people.get(task.owner_id) if task.owner_id else None, relief)
        people += (
            one
            for one in outsiders
            if one and sees_patient(state, one, now) and (one.is_on_duty or not pool.people)
        )
    return replace(
        task,
        owner_id=first_among(people, duty.holder_id, task.owner_id, relief),
        missed_at={str(task.facility_id): False, **task.missed_at},
    )


def _given_time(state: Snapshot, task: Task, before: Task, now: datetime) -> Task:
    """A task that changes hands just as it falls due was missed by those who had it."""
    if task.escalates_at > now:
        return task
    if not (task.awaits_retry or task.is_exhausted):
        task = _counted_as_missed(task, before)
    return replace(task, awaits_retry=False, escalates_at=_next_time(state, task, now))


def _late(state: Snapshot, before: Task, duty: Duty, pool: Pool, now: datetime, news: News) -> Task:
    """Pass a missed task to the next person who has not had it.

    When all have missed it, the leads are told once and it goes back to the first person. A
    radiologist who is reading the scan keeps it.
    """
    task = replace(before, awaits_retry=False)
    tried = tuple(dict.fromkeys([*task.tried, str(task.owner_id)]))
    untried = [person for person in pool.people if str(person.id) not in tried]
    if before.awaits_retry:
        telling.of_retry(state, task, duty, now, news)
    elif task.is_exhausted and not untried:
        telling.of_renewal(state, task, duty, now, news)
    else:
        task = _counted_as_missed(task, before)
        if not (task.kind == TaskKind.READ and duty.holder_id):
            owner_id = first_among(untried or pool.people) or task.owner_id
            task = replace(
                task, tried=tried, owner_id=owner_id, is_exhausted=task.is_exhausted or not untried
            )
        _report_shortfall(pool, news)
        telling.of_miss(state, before, task, duty, now, news)
    return replace(task, escalates_at=_next_time(state, task, now))


def _next_time(state: Snapshot, task: Task, now: datetime) -> datetime:
    rule = renewal if task.is_exhausted else deadline
    return rule(KINDS[task.kind], task.urgency, now, state.patient.zone)


def _counted_as_missed(task: Task, before: Task) -> Task:
    missed_at = {**task.missed_at, str(before.facility_id): True}
    return replace(task, times_missed=task.times_missed + 1, missed_at=missed_at)


def _untried(task: Task) -> Task:
    return replace(task, tried=(), is_exhausted=False)


def _report_shortfall(pool: Pool, news: News) -> None:
    if pool.meant:
        news.shortfalls.append(
            Shortfall(Notice.NOBODY_LEFT, Party(pool.meant.facility_id, pool.meant.team_id))
        )
