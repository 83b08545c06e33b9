from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.patients.happenings import Happening
from backend.patients.models import Episode, Grant, LabResult, Observation, Patient, Task

if TYPE_CHECKING:
    from backend.patients.responsibility import Party


class EpisodeOpened(Happening):
    code = "episode_open"


class EpisodeClosed(Happening):
    subject: Episode
    code, headline = "episode_close", _("The episode has ended. The outcome is on the chart.")

    def values(self) -> dict[str, Any]:
        return {"text": self.subject.get_outcome_display()}


class PatientDied(Happening):
    code = "patient_death"


@dataclass(frozen=True, eq=False)
class ChartEdited(Happening):
    changed: list[tuple[str, str]]  # Each field's label and new value
    code, headline = "episode_edit", _("The chart was changed.")

    def values(self) -> dict[str, Any]:
        return {"text": "\n".join(f"{label}: {value}" for label, value in self.changed)}


class ObservationsRecorded(Happening):
    subject: Observation
    code = "observation_record"

    def values(self) -> dict[str, Any]:
        standing = self.subject.episode.severity().news2
        return {"total": standing.total, "complete": standing.complete} if standing else {}

    @classmethod
    def worded(cls, values: dict[str, Any]) -> str:
        if values.get("total") is None:
            return gettext("New observations.")
        if values["complete"]:
            return gettext("New observations: NEWS2 %(total)s.") % values
        return gettext("New observations: NEWS2 incomplete, at least %(total)s.") % values


class LabRecorded(Happening):
    subject: LabResult
    code, headline = "lab_record", _("Laboratory result: %(test)s, %(result)s.")

    def values(self) -> dict[str, Any]:
        return {"test": self.subject.test, "result": self.subject.result}


class NoteWritten(Happening):
    code = "note_write"


class FamilyUpdated(Happening):
    code = "family_update"


class Attached(Happening):
    code = "attachment_add"


class EntryStruckOut(Happening):
    code, headline = "entry_strike_out", _("An entry in the chart was struck out as a mistake.")


@dataclass(frozen=True, eq=False)
class IdentityCorrected(Happening):
    subject: Patient
    before: Patient
    code, headline = "patient_edit", _("The patient's details were corrected.")


class ChartsMerged(Happening):
    code, headline = "episode_merge", _("The chart was merged with another of the same patient.")


class ChartsParted(Happening):
    code, headline = "episode_unmerge", _("A merge of two charts was undone. Check the chart.")


class EmergencyAccessUsed(Happening):
    subject: Grant
    code = "emergency_access"


@dataclass(frozen=True, eq=False)
class StaffChanged(Happening):
    user: User
    code, is_automatic = "staff_change", True


@dataclass(frozen=True, eq=False)
class HandedOver(Happening):
    giver: User
    taker: User

    code, headline = "handover", _("%(taker)s took over from %(giver)s.")

    def values(self) -> dict[str, Any]:
        return {"giver": self.giver.name, "taker": self.taker.name}


class GotWorse(Happening):
    code, headline, is_automatic = "patient_worse", _("The patient is getting worse."), True


class Reviewed(Happening):
    subject: Task
    code, headline = "patient_review", _("The patient was reviewed.")

    def values(self) -> dict[str, Any]:
        return {"text": self.subject.review}


class AboutTask(Happening):
    subject: Task
    is_automatic = True

    def values(self) -> dict[str, Any]:
        return {"kind": self.subject.kind, "owner": str(self.subject.owner_id or "")}


class TaskGiven(AboutTask):
    code, headline, is_automatic = "task_give", _("A task was set."), False

    def values(self) -> dict[str, Any]:
        return super().values() | {"text": f"{self.subject.what} ({self.subject.owner})"}


class TaskDone(AboutTask):
    code, headline, is_automatic = "task_done", _("A task was done."), False

    def values(self) -> dict[str, Any]:
        return super().values() | {"text": f"{self.subject.title}\n{self.subject.review}".strip()}


@dataclass(frozen=True, eq=False)
class TaskOpened(AboutTask):
    subject: Task
    party: "Party"  # Whose duty it is

    code = "task_open"


@dataclass(frozen=True, eq=False)
class TaskMoved(AboutTask):
    subject: Task
    party: "Party"
    former: User | None
    code = "task_move"


@dataclass(frozen=True, eq=False)
class TaskMissed(AboutTask):
    subject: Task
    party: "Party"
    former: User | None
    code = "task_escalate"


class TaskClosed(AboutTask):
    code = "task_close"
