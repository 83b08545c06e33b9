"""The lease on a job.

A worker claims a job by a conditional update, and keeps renewing its lease. Every later write
names the attempt, so a worker that was frozen and has been replaced can change nothing.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from tempfile import TemporaryFile
from typing import IO, Any, TypedDict, Unpack
from uuid import UUID

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When
from django.utils import timezone

from backend.audit.trail import record
from backend.core.queues import has_come
from backend.patients.changes import changing, holding, publish
from backend.patients.ordering import most_urgent_first
from backend.patients.severity import Urgency
from backend.scans.acquisitions import on_other_charts
from backend.scans.modality import Modality
from backend.scans.models import Analysis, CtRequest, Failure, Job, JobState
from backend.scans.outcomes import note_analysis_ended

# Each kind of job, from the most pressing to the least, and the function that does one.
KINDS: dict[type[Job], Callable[[Any], None]] = {}
LEASE = timedelta(seconds=settings.LEASE_SECONDS)
MOST_FAILURES = 3
MOST_INTERRUPTIONS = 20  # Limits a job that crashes the whole machine, so that `blame` never runs
URGENCY = "scan__episode__standing__urgency"


class Problem(TypedDict):
    code: str
    values: dict[str, Any]  # For the blanks in its sentence


class Outcome(TypedDict, total=False):
    """What an attempt stores in its `Job`."""

    result: Any  # Each kind of job has its own.
    archive: str
    problem: Problem | None


def due(kind: type[Job]) -> QuerySet[Any]:
    """The most urgent first."""
    queued = kind._default_manager.filter(state=JobState.QUEUED).filter(_is_unleased())
    if kind is not Analysis:
        return queued.order_by(most_urgent_first(URGENCY), "created_at")
    pressing = (Urgency.URGENT, Urgency.EMERGENCY)
    requests = CtRequest.waiting().filter(episode=OuterRef("scan__episode"), priority__in=pressing)
    is_urgent = Q(**{f"{URGENCY}__in": pressing}) | Q(Exists(requests))
    marked = queued.annotate(is_urgent=Case(When(is_urgent, then=True), default=False))
    return marked.order_by("-is_urgent", most_urgent_first(URGENCY), "created_at")


def take(job: Job, analyser: UUID | None) -> bool:
    """Lease a queued job to this analyser. False if another worker was quicker."""
    same = type(job)._default_manager.filter(pk=job.pk, state=JobState.QUEUED, attempt=job.attempt)
    job.attempt += 1
    if analyser:  # It survived its earlier jobs, so they are not to blame if it dies now.
        for kind in KINDS:
            _unfinished(kind, analyser).update(analyser=None)
    lease = {"lease_until": timezone.now() + LEASE, "analyser": analyser}
    return _set_state(job, same, JobState.RUNNING, attempt=job.attempt, percent=0, **lease)


def claim(analyser: UUID | None = None) -> Job | None:
    """Take the next job that is due. Analyses come before every other kind."""
    for kind in KINDS:
        # An idle worker asks this ten times a second.
        if kind._default_manager.filter(state=JobState.QUEUED).exists():
            for job in due(kind)[:10]:
                if take(job, analyser):
                    return job
    return None


def renew(job: Job) -> bool:
    """False once the job is no longer this worker's."""
    return bool(_leased_row(job).update(lease_until=timezone.now() + LEASE))


def report_progress(job: Job, percent: int) -> None:
    if _leased_row(job).update(percent=percent):
        publish(job.episode)


def commit(
    job: Job,
    result: object,
    write: Callable[[IO[bytes]], None],
    *,
    shown: dict[str, Any] | None = None,
    digest: str = "",
    problem: Problem | None = None,
) -> bool:
    """Store what `write` writes, and finish the job. False if the lease was lost."""
    with TemporaryFile(dir=settings.SCRATCH_DIR) as archive:
        write(archive)
        stored = default_storage.save(f"jobs/{job.pk}/{job.attempt}.zip", File(archive))
    outcome = Outcome(result=result, archive=stored, problem=problem)
    if not (is_done := finish(job, JobState.DONE, shown, digest, **outcome)):
        default_storage.delete(stored)
    return is_done


def finish(
    job: Job,
    state: JobState,
    shown: dict[str, Any] | None = None,
    digest: str = "",
    **outcome: Unpack[Outcome],
) -> bool:
    """Commit the outcome, unless the lease was lost.

    An analysis also gives the identity that is `shown` in the files, and their `digest`.
    """
    if not _leased_row(job).exists():  # Its patient may have been erased.
        return False
    scan, uid = job.scan, outcome["result"]["series"]["uid"] if shown is not None else ""
    rivals = list(on_other_charts(scan, uid))
    with holding(scan, *rivals), changing(scan, None) as change:
        ended = {"finished_at": timezone.now(), "lease_until": None}
        if shown is not None:  # First, since it says how the outcome is to be read
            scan.update(modality=outcome["result"].get("modality", Modality.CT))
        if not _set_state(job, _leased_row(job), state, **ended, **outcome):
            return False
        if shown is not None:
            scan.update(identity=shown, series_uid=uid, digest=digest)
        if isinstance(job, Analysis):
            note_analysis_ended(change, scan, rivals)
        else:
            record(None, f"{job._meta.model_name}_{state}", job)
    return True


def fail(job: Job, why: Failure) -> None:
    finish(job, JobState.FAILED, problem={"code": why, "values": {}})


def give_back(job: Job, not_before: datetime | None, **counts: int | None) -> None:
    """Queue a running job again, to be tried no sooner than `not_before`."""
    if _set_state(job, _leased_row(job), JobState.QUEUED, lease_until=not_before, **counts):
        publish(job.episode)


def count_failure(job: Job, not_before: datetime | None = None) -> None:
    """Queue the job again after a failed attempt, or fail it for good at `MOST_FAILURES`."""
    if job.failures + 1 >= MOST_FAILURES:
        fail(job, Failure.GAVE_UP)
    else:
        give_back(job, not_before, failures=job.failures + 1, analyser=None)


def blame(analyser: UUID) -> None:
    """Count a failure against the job of an analyser that died or hung.

    The job may be queued by now, if `take_back_expired` found it first.
    """
    for kind in KINDS:
        for job in _unfinished(kind, analyser):
            if job.state == JobState.RUNNING or take(job, None):
                count_failure(job)


def take_back_expired() -> None:
    """Queue again the jobs whose leases have expired, up to `MOST_INTERRUPTIONS` times each."""
    for kind in KINDS:
        running = kind._default_manager.filter(state=JobState.RUNNING)
        for job in running.filter(_is_unleased()):
            if job.interruptions + 1 >= MOST_INTERRUPTIONS:
                fail(job, Failure.GAVE_UP)
            else:
                give_back(job, None, interruptions=job.interruptions + 1)


@transaction.atomic
def _set_state(job: Job, row: QuerySet[Any], state: JobState, **columns: object) -> bool:
    """Change the job's state, if `row` still finds it."""
    if is_moved := bool(row.update(state=state, **columns)):
        job.note_state()
    return is_moved


def _is_unleased() -> Q:
    return Q(lease_until=None) | has_come("lease_until", longest_wait=LEASE)


def _unfinished(kind: type[Job], analyser: UUID | None) -> QuerySet[Any]:
    theirs = kind._default_manager.filter(analyser=analyser)
    return theirs.filter(state__in=(JobState.RUNNING, JobState.QUEUED))


def _leased_row(job: Job) -> QuerySet[Any]:
    return type(job)._default_manager.filter(pk=job.pk, state=JobState.RUNNING, attempt=job.attempt)
