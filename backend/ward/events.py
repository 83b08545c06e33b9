from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from backend.patients.happenings import Happening


class NoteWritten(Happening):
    code = "note_write"


class FamilyUpdated(Happening):
    code = "family_update"


class Attached(Happening):
    code = "attachment_add"


@dataclass(frozen=True, eq=False)
class AboutBed(Happening):
    bed_name: str

    def values(self) -> dict[str, Any]:
        return {"bed": self.bed_name}


class BedChanged(AboutBed):
    code, headline = "bed_move", _("The patient was moved to bed %(bed)s.")


class BedFreed(AboutBed):
    code, headline = "bed_vacate", _("Bed %(bed)s was freed. The patient is now without a bed.")
