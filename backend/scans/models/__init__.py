from backend.scans.models.installed import InstalledModel
from backend.scans.models.jobs import Analysis, Comparison, Job
from backend.scans.models.request import CtRequest
from backend.scans.models.scan import (
    STROKES,
    Correction,
    OriginalSeries,
    Scan,
    counting,
    counting_once,
    key_slices,
    labelled_time,
    not_withdrawn,
    with_results,
)
from backend.scans.models.states import BaselineFate, Failure, JobState
from backend.scans.models.upload import Chunk, Upload
from backend.scans.validity import IdentityCheck, Status

__all__ = [
    "STROKES",
    "Analysis",
    "BaselineFate",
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
    "counting",
    "counting_once",
    "key_slices",
    "labelled_time",
    "not_withdrawn",
    "with_results",
]
