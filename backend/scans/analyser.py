"""Run jobs, in a process apart from the web server."""

import logging
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import TypeVar
from uuid import UUID

from django.conf import settings
from django.db import Error, connections
from django.utils import timezone

from backend.core.errors import is_outage
from backend.core.queues import WORK, Queue, Work
from backend.core.storage import Lost
from backend.scans import jobs
from backend.scans.models import Failure, Job, JobState
from inference import Refusal

logger = logging.getLogger(__name__)


J = TypeVar("J", bound=Job)

identity: UUID | None = None  # Of this process, by which its supervisor finds what it was doing


def does(kind: type[J]) -> Callable[[Callable[[J], None]], Callable[[J], None]]:
    """Register the function for this kind of job. It must end with `jobs.commit`, or raise."""
    WORK[kind] = Work(partial(jobs.due, kind), _attempt, Queue.SCANS)
    return lambda work: jobs.KINDS.setdefault(kind, work)


def run_next() -> bool:
    """Run one job to its end. False if none was waiting."""
    if job := jobs.claim(identity):
        _run(job)
    return job is not None


def _attempt(job: Job) -> datetime | None:
    return _run(job) if jobs.take(job, identity) else None


def _run(job: Job) -> datetime | None:
    """Make one attempt. Returns when to try again, or None if the job has ended."""
    with _leased(job):
        try:
            jobs.KINDS[type(job)](job)
        except Refusal as refusal:
            problem = jobs.Problem(code=refusal.code, values=refusal.values)
            jobs.finish(job, JobState.REFUSED, problem=problem)
        except Lost:
            jobs.fail(job, Failure.FILE_LOST)
        except Exception as error:
            logger.exception("Job %s failed.", job.pk)
            again_at = timezone.now() + jobs.LEASE
            if is_outage(error):
                jobs.give_back(job, again_at, analyser=None)
            else:
                jobs.count_failure(job, again_at)
            return again_at
    return None


def clear_scratch() -> None:
    """Remove the scans that a killed process left behind."""
    for path in settings.SCRATCH_DIR.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > 2 * settings.JOB_SECONDS:
                shutil.rmtree(path, ignore_errors=True)
                path.unlink()


@contextmanager
def _leased(job: Job) -> Iterator[None]:
    """Renew the lease from a thread, and end the process if the job runs past `JOB_SECONDS`."""
    done, began = threading.Event(), time.monotonic()

    def keep_renewing() -> None:
        while not done.wait(jobs.LEASE.total_seconds() / 5):
            try:
                if time.monotonic() - began > settings.JOB_SECONDS:
                    jobs.fail(job, Failure.TOO_SLOW)
                    os._exit(1)  # Native code cannot be interrupted. The supervisor starts another.
                jobs.renew(job)
            except Error:
                logger.exception("The lease on job %s was not renewed.", job.pk)
                connections.close_all()
        connections.close_all()

    renewer = threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        done.set()
        renewer.join()
