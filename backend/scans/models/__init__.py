from backend.scans.models.installed import InstalledModel
from backend.scans.models.jobs import Analysis, Comparison, Job
from backend.scans.models.request import CtRequest
from backend.scans.models.scan import (
    STROKES,
    Correction,
    OriginalSeries,
    Scan,
    key_slices,
    labelled_time,
    with_results,
)
from backend.scans.models.states import IS_THEIRS, Failure, IdentityCheck, JobState, Status
from backend.scans.models.upload import Chunk, Upload

__all__ = [
    "IS_THEIRS",
    "STROKES",
    "Analysis",
    "Chunk",
    "Comparison",
    "Correction",
    "CtRequest",
    "Failure",
    "IdentityCheck",
    "InstalledModel",
    "Job",
    "JobState",
    "OriginalSeries",
    "Scan",
    "Status",
    "Upload",
    "key_slices",
    "labelled_time",
    "with_results",
]
