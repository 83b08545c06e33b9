from backend.scans.models.correction import Correction
from backend.scans.models.installed import InstalledModel
from backend.scans.models.jobs import Analysis, Comparison, Job
from backend.scans.models.original_series import OriginalSeries
from backend.scans.models.request import CtRequest
from backend.scans.models.scan import Scan, counting, counting_once, not_withdrawn, with_results
from backend.scans.models.states import BaselineFate, Failure, JobState
from backend.scans.models.upload import Chunk, Upload
from backend.scans.validity import IdentityCheck, Status

__all__ = [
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
    "not_withdrawn",
    "with_results",
]
