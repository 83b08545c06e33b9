from typing import Any
from uuid import UUID

from django.db import models
from django.urls import reverse

from backend.accounts.models import User
from backend.core.dispatching import dispatch
from backend.core.models import Record
from backend.core.storage import discard
from backend.patients.models import Episode, Patient
from backend.scans.models.scan import Scan, counting
from backend.scans.models.states import BaselineFate, JobState
from backend.scans.validity import is_superseded
from inference.codes.limits import ChangeLimit


class Job(Record):
    """Work for the analyser, and its outcome. These rows are the queue: see `jobs`."""

    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED)
    attempt = models.PositiveIntegerField(default=0)
    failures = models.PositiveSmallIntegerField(default=0)  # Attempts that the job made fail
    interruptions = models.PositiveSmallIntegerField(default=0)  # Attempts whose worker vanished
    analyser = models.UUIDField(null=True)  # The process that last took it
    lease_until = models.DateTimeField(null=True)
    percent = models.PositiveSmallIntegerField(default=0)
    finished_at = models.DateTimeField(null=True)

    result = models.JSONField(null=True)
    archive = models.FileField(max_length=200)
    problem = models.JSONField(null=True)  # {"code", "values"}

    scan: Any  # Each kind has its own relation to one.

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["state", "created_at"])]

    def start_afresh(self) -> None:
        """Queue it as if new. A worker that is still on an earlier attempt cannot commit."""
        counts = {"attempt": models.F("attempt") + 1, "failures": 0, "interruptions": 0}
        waiting = {"state": JobState.QUEUED, "lease_until": None, "percent": 0, "problem": None}
        self.update(**counts, **waiting, analyser=None)
        dispatch(self)

    def discard_outcome(self) -> None:
        if self.archive:
            discard(str(self.archive.name))
        self.update(result=None, archive="")

    def note_state(self) -> None:
        """Called in the transaction that has changed `state`, for what follows from that."""

    @property
    def episode(self) -> Episode:
        scan: Scan = self.scan
        return scan.episode

    @property
    def patient_pk(self) -> UUID:
        scan: Scan = self.scan
        return scan.patient_pk

    @property
    def patient(self) -> Patient:
        scan: Scan = self.scan
        return scan.patient


class Analysis(Job):
    """`result` is the model's own `Result`, and `archive` a slice archive."""

    scan = models.OneToOneField(Scan, models.PROTECT, related_name="analysis")
    series = models.PositiveSmallIntegerField(null=True)  # Its number, if staff chose one
    visit = models.PositiveSmallIntegerField(null=True)  # Of an upload's earlier visit

    def save(self, *arguments: Any, **options: Any) -> None:
        super().save(*arguments, **options)
        self.note_state()

    def note_state(self) -> None:
        self.scan.restate()


class Comparison(Job):
    """`scan` against the one before. `result` is change.json, and `archive` a zip of heat maps."""

    scan = models.OneToOneField(Scan, models.PROTECT, related_name="comparison")
    # None once that scan has been erased
    earlier = models.ForeignKey(Scan, models.PROTECT, null=True, related_name="+")
    basis = models.CharField(max_length=60)  # `earlier`'s id, and both scans' mark versions

    def get_absolute_url(self) -> str:
        return reverse("comparison", args=[self.pk])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Comparison"]:
        joined = cls._default_manager.select_related("scan__episode", "earlier__episode")
        theirs = joined.filter(counting("scan__"), scan__in=Scan.visible_to(user))
        return theirs.order_by("-created_at")

    @property
    def baseline_fate(self) -> BaselineFate | None:
        """What has since happened to `earlier`, or None. An unsigned scan is compared anew."""
        if (earlier := self.earlier) is None:
            return BaselineFate.ERASED
        if earlier.patient_pk != self.patient_pk:
            return BaselineFate.MOVED
        if doubt := earlier.doubt:
            return BaselineFate(doubt)
        if earlier.taken_at > self.scan.taken_at:
            return BaselineFate.LATER
        return BaselineFate.REPLACED if is_superseded(earlier) else None

    @property
    def is_withheld(self) -> bool:
        """Whether to hide its result, because `earlier` may be another patient's, or the later."""
        return self.baseline_fate not in (None, BaselineFate.REPLACED)

    @property
    def change(self) -> dict[str, Any] | None:
        """`result`, unless it is withheld. Anything that shows a comparison must use this."""
        return None if self.is_withheld else self.result

    @property
    def is_misaligned(self) -> bool:
        """The lungs do not fit each other, so one of the scans may be another patient's."""
        codes = (self.result or {}).get("limit_codes", ())
        return ChangeLimit.MISALIGNED in codes and not self.is_withheld
