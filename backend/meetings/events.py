from typing import Any

from django.utils.translation import gettext_lazy as _

from backend.meetings.models import Case
from backend.patients.happenings import Happening


class CaseListed(Happening):
    subject: Case

    code, headline = "case_list", _("The patient was listed for the meeting of %(team)s.")

    def values(self) -> dict[str, Any]:
        return {"team": self.subject.team.name, "text": self.subject.question}


class CaseRemoved(Happening):
    code, headline = "case_remove", _("The patient was taken off the meeting's agenda.")


class CaseDecided(Happening):
    subject: Case

    code, headline = "case_decide", _("Decided in the meeting of %(team)s, by %(present)s.")

    def values(self) -> dict[str, Any]:
        case = self.subject
        present = ", ".join(map(str, case.present.all()))
        return {"team": case.team.name, "present": present, "text": case.decision}
