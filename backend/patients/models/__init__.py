from backend.patients.models.entries import Attachment, ChartEntry, LabResult, Note, Observation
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
    "Attachment",
    "Ceiling",
    "ChartEntry",
    "Episode",
    "EpisodeRecord",
    "Event",
    "Grant",
    "Isolation",
    "LabResult",
    "Merge",
    "Note",
    "Observation",
    "Outcome",
    "Patient",
    "Sex",
    "Task",
    "TaskKind",
]
