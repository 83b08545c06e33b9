"""Run jobs, in a process apart from the web server."""

import logging
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import Error, connections
from django.utils import timezone

from backend.scans import jobs
from backend.scans.models import Failure, Job, JobState
from inference import Refusal

logger = logging.getLogger(__name__)


def run_next() -> bool:
    """Run one job to its end. False if none was waiting."""
    job = jobs.claim()
    if job is None:
        return False
    with _leased(job):
        try:
            jobs.KINDS[type(job)](job)
        except Refusal as refusal:
            problem = {"code": refusal.code, "values": refusal.values}
            jobs.finish(job, JobState.REFUSED, problem=problem)
        except Exception:
            logger.exception("Job %s failed.", job.pk)
            jobs.give_back(job, timezone.now() + jobs.LEASE)  # A full disk or lost store may mend.
    return True


def clear_scratch() -> None:
    """Remove the scans that a killed process left behind."""
    for path in settings.SCRATCH_DIR.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > 2 * settings.JOB_SECONDS:
                shutil.rmtree(path, ignore_errors=True)
                path.unlink()


@contextmanager
def _leased(job: Job) -> Iterator[None]:
    """Renew the lease from a thread. A hung model would renew for ever, hence the deadline."""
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
