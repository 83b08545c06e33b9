"""Which laboratory results stand, which are critical, and which of those each task is for."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from backend.pathway.rules.snapshot import Result, Snapshot
from backend.patients.laboratory.judging import carbon_dioxide_beside, is_critical
from backend.patients.laboratory.series import in_panel_order, that_stand


def judge_results(state: Snapshot) -> Snapshot:
    """Mark each result as critical or not, and as outdated once it no longer matters.

    A result matters while it is its test's latest, or is critical and not acknowledged. So does the
    carbon dioxide beside a pH that matters, since the pH is judged with it.
    """
    judged: dict[UUID, Result] = {}
    for episode in state.episodes:
        own = [one for one in state.results if one.episode_id == episode.id and not one.is_outdated]
        own = [replace(one, is_critical=is_critical(one, own)) for one in own]
        needed = {*that_stand(own), *(one for one in own if one.is_waiting)}
        needed.update(filter(None, [carbon_dioxide_beside(one, own) for one in needed]))
        judged |= {one.id: one if one in needed else replace(one, is_outdated=True) for one in own}
    return replace(state, results=tuple(judged.get(one.id, one) for one in state.results))


def one_for_each_critical_sample(state: Snapshot) -> Iterator[Result]:
    """One unacknowledged critical result of each sample, so that a bad gas makes one task.

    If one of them has a task already, it is that one.
    """
    has_task = {task.subject.id for task in state.open_tasks if task.subject}
    samples: dict[tuple[UUID, datetime], list[Result]] = {}
    for one in in_panel_order(one for one in state.results if one.is_waiting):
        samples.setdefault((one.episode_id, one.taken_at), []).append(one)
    for waiting in samples.values():
        yield next((one for one in waiting if one.id in has_task), waiting[0])
