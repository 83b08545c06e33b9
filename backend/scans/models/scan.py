from datetime import datetime, timedelta
from typing import Any, cast
from uuid import uuid4

from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Facility, User
from backend.core.storage import is_lost
from backend.patients.access import is_at_desk
from backend.patients.models import EpisodeRecord
from backend.patients.responsibility import reads_for
from backend.scans import time_order, validity
from backend.scans.gist import LargeFinding, gist_of, large_finding_in
from backend.scans.key_slices import key_slices
from backend.scans.modality import Modality
from backend.scans.models.correction import STROKES, Correction
from backend.scans.models.states import Failure, JobState, StatusField
from backend.scans.models.upload import Upload, modality_field
from backend.scans.radiograph import PHOTOGRAPH, Radiograph
from backend.scans.validity import IS_THEIRS, WITHDRAWN, IdentityCheck, Status
from inference.codes.refusals import Cause, Refusal
from inference.image.slices import Plane
from inference.result import Result, SeriesResult

# Changing any of these fields of a `Scan` can change the ones that `restate` writes.
RESTATED_AFTER = frozenset(
    ("identity_check", "retracted_at", "retraction_reason", "draft", "correction")
)
RECENT_WITHIN = timedelta(days=30)  # A scan that is older than this at admission is pointed out.


class Scan(EpisodeRecord):
    """A complete upload, filed under one episode."""

    upload = models.ForeignKey(Upload, models.PROTECT, related_name="scans")
    modality = modality_field()  # Its upload's, until the files have been read
    # The facility that sent it, or where the patient then was. The files' times are read in its
    # zone, and reading the scan counts as its work.
    facility = models.ForeignKey(Facility, models.PROTECT, related_name="+")
    # None when a scanner sent it, and it matched the chart.
    filed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    identity = models.JSONField(default=dict)  # Whom the files say they show
    identity_check = models.CharField(
        max_length=10, choices=IdentityCheck.choices, default=IdentityCheck.PENDING
    )
    retracted_at = models.DateTimeField(null=True)
    retraction_reason = models.CharField(_("reason"), max_length=300, blank=True)
    # When it was taken. None if the files do not say, or say a time still to come.
    acquired_at = models.DateTimeField(null=True)
    series_uid = models.CharField(max_length=200, blank=True, db_index=True)
    digest = models.CharField(max_length=64, blank=True)  # Of its voxels
    # `draft` has the latest strokes, and `correction` those that everyone is shown. They are the
    # same until the scan is signed. After that, only an amendment moves `correction` on.
    correction = models.ForeignKey(Correction, models.PROTECT, null=True, related_name="+")
    draft = models.ForeignKey(Correction, models.PROTECT, null=True, related_name="+")
    is_signed = models.BooleanField(default=False)

    # Late images, or the choice of another series, make a new scan of the same family. The newest
    # with a result replaces the rest, and those that nobody has signed are then retracted too.
    family = models.UUIDField(default=uuid4, db_index=True)
    replaced_by = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")

    # The radiologist who is reading it, and when that claim lapses
    claimed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    claimed_until = models.DateTimeField(null=True)

    # Only `restate` writes these. The stage is empty if it is withheld, or the scan does not count.
    status: "models.Field[Status, Status]" = StatusField(
        max_length=10, choices=Status.choices, default=Status.QUEUED
    )
    drafted_stage = models.CharField(max_length=12, blank=True)
    gist = models.JSONField(null=True)  # This and `large_finding` come from `draft_result`.
    large_finding = models.CharField(max_length=10, choices=LargeFinding, blank=True)

    class Meta(EpisodeRecord.Meta):
        indexes = [
            models.Index(
                fields=["status"], condition=models.Q(is_signed=False), name="unsigned_scans"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("scan", args=[self.pk])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Scan"]:
        return with_results(super().visible_to(user))

    @classmethod
    def counted(cls) -> models.QuerySet["Scan"]:
        """The scans that count: each can be read, and is its patient's."""
        return cls._default_manager.filter(counting())

    @classmethod
    def counted_once(cls) -> models.QuerySet["Scan"]:
        """Of the analyses of one CT that count, only the last."""
        return cls._default_manager.filter(counting_once())

    @classmethod
    def unread(cls) -> models.QuerySet["Scan"]:
        return cls.counted().filter(is_signed=False)

    def update(self, **values: Any) -> None:
        super().update(**values)
        if not RESTATED_AFTER.isdisjoint(values):
            self.restate()

    def restate(self) -> None:
        """Work out `status`, and what lists show of the draft, from what is stored.

        A worker takes a job without locking the patient, so this locks and reads the row itself.
        """
        row = Scan.objects.filter(pk=self.pk)
        with transaction.atomic(savepoint=False):
            stored = with_results(row).select_for_update(of=["self"], no_key=True).get()
            self.status = stored.status = _status_of(stored)
            result = stored.draft_result
            # The stage of a few pictures is not the patient's.
            stage = result["stage"] if result and result["input"] == "volume" else None
            self.drafted_stage = stage or ""
            self.gist = gist_of(result) if result else None
            self.large_finding = large_finding_in(result) if result else ""
            names = ("status", "drafted_stage", "gist", "large_finding")
            row.update(**{name: getattr(self, name) for name in names})

    @property
    def is_withdrawn(self) -> bool:
        return validity.is_withdrawn(self)

    @property
    def status_in_words(self) -> str:
        """The status's label. A scan sent twice is `REPLACED` too, but has its own words."""
        kept = self.replaced_by if self.status == Status.REPLACED else None
        is_repeat = kept and kept.created_at < self.created_at
        return gettext("Sent twice: already on the chart") if is_repeat else str(self.status.label)

    @property
    def reader(self) -> User | None:
        """The radiologist who has claimed it, until the claim lapses or the scan is signed."""
        is_held = self.claimed_until and self.claimed_until > timezone.now()
        return self.claimed_by if is_held and not self.is_signed else None

    def is_handled_by(self, user: User) -> bool:
        """Whether the user is at the patient's desk, in their ward's team, or one of its readers.

        These people may see the identity in its files, even if that is another patient's.
        """
        episode = self.episode
        is_near = is_at_desk(user, episode) or episode.stay.team_id in user.team_ids
        return is_near or reads_for(user, episode)

    @property
    def has_lost_slices(self) -> bool:
        """Whether its slices or masks are missing. It asks the file store, so avoid it in lists."""
        if not self.counts:
            return False
        files = [self.analysis.archive, *([self.draft.masks] if self.draft else [])]
        return any(not file or is_lost(file) for file in files)

    @property
    def successor(self) -> "Scan | None":
        """The newest later analysis, even if unfinished, or else the scan that this one repeats."""
        later = Scan.objects.filter(family=self.family, created_at__gt=self.created_at)
        return later.filter(not_withdrawn()).first() or self.replaced_by

    @property
    def doubt(self) -> Status | None:
        """`HELD` or `RETRACTED`, if it or the analysis that replaced it has that status."""
        if self.status in (Status.HELD, Status.RETRACTED):
            return self.status
        return self.replaced_by.doubt if self.replaced_by else None

    @property
    def result(self) -> Result | None:
        """The findings to show. None for an X-ray, and while the scan may be someone else's."""
        return self.result_with(self.correction) if self.counts and not self.is_xray else None

    @property
    def radiograph(self) -> Radiograph | None:
        """What an X-ray that counts has in place of a `result`."""
        return cast("Radiograph", self.analysis.result) if self.counts and self.is_xray else None

    @property
    def is_xray(self) -> bool:
        return self.modality == Modality.XR

    @property
    def is_photograph(self) -> bool:
        return self.is_xray and bool(self.analysis.result) and self.series["format"] == PHOTOGRAPH

    @property
    def other_body_parts(self) -> list[str]:
        """What an X-ray's files say that it shows, other than a chest."""
        record = self.analysis.result if self.is_xray else None
        return list(record["series"].get("other_body_parts", ())) if record else []

    @property
    def counts(self) -> bool:
        return validity.counts(self)

    @property
    def series(self) -> SeriesResult:
        """What the files that were read say of themselves. An X-ray's have no geometry."""
        return self.result_with(None)["series"]

    @property
    def title(self) -> str:
        return str(Modality(self.modality).of_the_chest)

    def result_with(self, correction: Correction | None) -> Result:
        """The result with these marks, or the model's own, whether or not the scan counts."""
        return cast("Result", (correction or self.analysis).result)

    @property
    def draft_result(self) -> Result | None:
        """With the latest strokes, signed or not."""
        return self.result_with(self.draft) if self.draft and self.result else self.result

    @property
    def correction_version(self) -> int:
        return self.draft.version if self.draft else 0

    @property
    def taken_at(self) -> datetime:
        """When it was taken or, failing that, uploaded."""
        return time_order.taken_at(self)

    @property
    def when(self) -> str:
        """When it was taken, or else uploaded, as lists and PDFs word it."""
        at = date_format(timezone.localtime(self.taken_at), "DATETIME_FORMAT")
        return at if self.acquired_at else gettext("uploaded %(at)s") % {"at": at}

    @property
    def age_warning(self) -> str:
        """Empty unless it was taken long before its episode began."""
        if self.episode.created_at - self.taken_at <= RECENT_WITHIN:
            return ""
        words = gettext(
            "This scan is from %(day)s, over a month before this episode began. "
            "It may not show this illness."
        )
        return words % {"day": date_format(timezone.localdate(self.taken_at))}

    @property
    def slice_counts(self) -> dict[Plane, int]:
        result = self.result_with(None)
        shape = result["series"]["shape_zyx"] or [len(result["slices"])]
        return dict(zip(Plane, shape, strict=False))

    @property
    def key_slice(self) -> int:
        return key_slices(self.result_with(None), 1)[0]

    def problem_for(self, user: User) -> str:
        """Why there is no result. It can name other patients, so only its handlers are told."""
        problem = self.analysis.problem
        if not (problem and self.is_handled_by(user)) or self.is_withdrawn:
            return ""
        if problem["code"] in list(Failure):
            return gettext(Failure(problem["code"]).sentence)
        return Refusal(Cause(problem["code"]), **problem["values"]).message(gettext)


def _status_of(scan: Scan) -> Status:
    if scan.retracted_at:
        return Status.RETRACTED if scan.retraction_reason else Status.REPLACED
    if scan.analysis.state != JobState.DONE:
        return Status(scan.analysis.state)
    return Status.READY if scan.identity_check in IS_THEIRS else Status.HELD


def counting(path: str = "") -> models.Q:
    """The rule of `Scan.counted`, for rows that reach their scan by `path`, such as "scan__"."""
    return models.Q(**{f"{path}status": Status.READY})


def counting_once(path: str = "") -> models.Q:
    """The rule of `Scan.counted_once`."""
    return counting(path) & models.Q(**{f"{path}replaced_by": None})


def not_withdrawn(path: str = "") -> models.Q:
    """The scan counts, or still might. Alarms and work on the scan itself go by this."""
    return models.Q(**{f"{path}status__in": [one for one in Status if one not in WITHDRAWN]})


def with_results(scans: models.QuerySet[Scan]) -> models.QuerySet[Scan]:
    """Joined to all that `result` needs. Strokes can be megabytes, and are read when wanted."""
    unread = (f"{marks}__{name}" for marks in ("correction", "draft") for name in STROKES)
    return scans.select_related("analysis", "correction", "draft").defer(*unread)
