"""The lease on a job.

A worker claims a job by a conditional update, and keeps renewing its lease. Every later write
names the attempt, so a worker that was frozen and has been replaced can change nothing.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import F, QuerySet
from django.utils import timezone

from backend.audit.trail import record
from backend.patients.changes import changing, holding, publish
from backend.patients.severity import most_urgent_first
from backend.scans.acquisitions import on_other_charts
from backend.scans.models import Analysis, Failure, Job, JobState
from backend.scans.outcomes import note_ending

J = TypeVar("J", bound=Job)

# Each kind of job, from the most pressing to the least, and the function that does one.
KINDS: dict[type[Job], Callable[[Any], None]] = {}
LEASE = timedelta(seconds=settings.LEASE_SECONDS)
MOST_FAILURES = 3


def does(kind: type[J]) -> Callable[[Callable[[J], None]], Callable[[J], None]]:
    """Names the function that does this kind of job. It ends with `commit`, or by raising."""
    return lambda work: KINDS.setdefault(kind, work)


def claim() -> Job | None:
    """The next job: analyses before all else, and the most urgent patient first."""
    for kind in KINDS:
        queued = kind._default_manager.filter(state=JobState.QUEUED)
        if not queued.exists():  # An idle worker asks this ten times a second.
            continue
        queued = queued.exclude(lease_until__gt=timezone.now())
        by_urgency = most_urgent_first("scan__episode__standing__urgency")
        for job in queued.order_by(by_urgency, "created_at")[:10]:
            taken = {"state": JobState.RUNNING, "lease_until": timezone.now() + LEASE, "percent": 0}
            same = queued.filter(pk=job.pk, attempt=job.attempt)
            if same.update(attempt=F("attempt") + 1, **taken):
                job.attempt += 1
                return job
    return None


def renew(job: Job) -> bool:
    """False once the job is no longer this worker's."""
    return bool(_held(job).update(lease_until=timezone.now() + LEASE))


def report_progress(job: Job, percent: int) -> None:
    if _held(job).update(percent=percent):
        publish(job.episode)


def commit(job: Job, result: Any, write: Callable[[IO[bytes]], None], **found: Any) -> None:
    """Store what `write` writes, and finish the job."""
    with TemporaryFile(dir=settings.SCRATCH_DIR) as archive:
        write(archive)
        stored = default_storage.save(f"jobs/{job.pk}/{job.attempt}.zip", File(archive))
    if not finish(job, JobState.DONE, **found, result=result, archive=stored):
        default_storage.delete(stored)


def finish(
    job: Job, state: JobState, shown: dict[str, Any] | None = None, digest: str = "", **outcome: Any
) -> bool:
    """Commit the outcome, unless the lease was lost.

    An analysis also gives the identity that is `shown` in the files, and their `digest`.
    """
    if not _held(job).exists():  # Its patient may have been erased.
        return False
    scan, uid = job.scan, outcome["result"]["series"]["uid"] if shown is not None else ""
    rivals = list(on_other_charts(scan, uid))
    with holding(scan, *rivals), changing(scan, None) as change:
        ended = {"state": state, "finished_at": timezone.now(), "lease_until": None}
        if not _held(job).update(**ended, **outcome):
            return False
        if shown is not None:
            scan.update(identity=shown, series_uid=uid, digest=digest)
        if isinstance(job, Analysis):
            note_ending(change, scan, rivals)
        else:
            record(None, f"{job._meta.model_name}_{state}", job)
    return True


def fail(job: Job, why: Failure) -> None:
    finish(job, JobState.FAILED, problem={"code": why, "values": {}})


def give_back(job: Job, not_before: datetime | None = None) -> None:
    """Queue the job again after a failed attempt, or fail it for good after the last."""
    if job.failures + 1 >= MOST_FAILURES:
        fail(job, Failure.GAVE_UP)
    elif _held(job).update(
        state=JobState.QUEUED, failures=job.failures + 1, lease_until=not_before
    ):
        publish(job.episode)


def sweep() -> None:
    """Take back the jobs whose workers have died or frozen."""
    for kind in KINDS:
        running = kind._default_manager.filter(state=JobState.RUNNING)
        for job in running.filter(lease_until__lt=timezone.now()):
            give_back(job)


def _held(job: Job) -> QuerySet[Any]:
    return type(job)._default_manager.filter(pk=job.pk, state=JobState.RUNNING, attempt=job.attempt)
