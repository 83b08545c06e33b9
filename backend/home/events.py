from datetime import date
from typing import Any

from django.utils.formats import localize
from django.utils.translation import gettext_lazy as _

from backend.home.models import Letter, MonitoringPlan
from backend.home.states import Ending
from backend.patients.happenings import Happening


class HomeReadingSent(Happening):
    code = "home_reading_send"


class HomeReadingAnswered(Happening):
    code = "home_reading_answer"


class LetterWritten(Happening):
    subject: Letter
    code = "letter_write"


class LetterCorrected(Happening):
    subject: Letter
    code, headline = "letter_correct", _("The discharge letter was corrected.")


class LetterWithdrawn(Happening):
    subject: Letter
    code, headline = "letter_withdraw", _("The discharge letter was withdrawn.")

    def values(self) -> dict[str, Any]:
        return {"text": self.subject.withdrawal_reason}


class PlanStarted(Happening):
    subject: MonitoringPlan

    code = "plan_start"
    headline = _("%(team)s watches the patient at home until %(until)s. Readings a day: %(times)s.")

    def values(self) -> dict[str, Any]:
        plan = self.subject
        return {"team": plan.team.name, "until": plan.until.isoformat(), "times": plan.times_a_day}

    @classmethod
    def worded(cls, values: dict[str, Any]) -> str:
        return super().worded(values | {"until": localize(date.fromisoformat(values["until"]))})


class PlanChanged(PlanStarted):
    code = "plan_edit"


class PlanEnded(Happening):
    subject: MonitoringPlan

    code = "plan_end"

    def values(self) -> dict[str, Any]:
        return {"ending": self.subject.ending}

    @classmethod
    def worded(cls, values: dict[str, Any]) -> str:
        return _("Monitoring at home has ended. %(why)s.") % {"why": Ending(values["ending"]).label}


class MessageReceived(Happening):
    code = "message_receive"


class MessageSent(Happening):
    code = "message_send"


class PassIssued(Happening):
    code = "pass_issue"


class PassRevoked(Happening):
    code = "pass_revoke"


class CarerConfirmed(Happening):
    code = "pass_confirm"


# The patient's page shows these events as news. Other news is a record, such as a message.
OF_A_PLAN = (PlanStarted.code, PlanChanged.code, PlanEnded.code)
ON_THE_PATIENTS_PAGE = (*OF_A_PLAN, LetterWithdrawn.code)
