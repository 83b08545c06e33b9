from backend.patients.models.entries import LabResult, Observation
from backend.patients.models.episode import (
    Ceiling,
    Episode,
    EpisodeRecord,
    Grant,
    Isolation,
    Outcome,
)
from backend.patients.models.event import Event
from backend.patients.models.patient import Merge, Patient, Sex
from backend.patients.models.task import Task, TaskKind

__all__ = [
    "Ceiling",
    "Episode",
    "EpisodeRecord",
    "Event",
    "Grant",
    "Isolation",
    "LabResult",
    "Merge",
    "Observation",
    "Outcome",
    "Patient",
    "Sex",
    "Task",
    "TaskKind",
]
