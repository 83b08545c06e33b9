from datetime import timedelta
from functools import partial
from typing import Any

from django import forms
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.actions import Action, Question
from backend.core.errors import Conflict
from backend.core.fields import PastMoment, field_of
from backend.patients.access import may_chart
from backend.patients.actions.chart import Charting
from backend.patients.actions.identity import OtherChart
from backend.patients.models import Patient
from backend.patients.severity import Urgency, raised_urgency
from backend.scans import claims, requesting, services
from backend.scans.modality import Modality
from backend.scans.models import CtRequest, Scan

OLDEST = timedelta(days=365 * 60)


class DeskAction(Action):
    @classmethod
    def may_be_late(cls, actor: User, subject: Scan) -> bool:
        return subject.is_handled_by(actor)


class ConfirmScan(DeskAction):
    model, slug, title = Scan, "confirm", _("It is this patient's scan")
    button = _("It is this patient's scan")
    service, permitted = services.scan_confirm, services.may_confirm

    taken_at = PastMoment(
        label=_("When the X-ray was taken"),
        help_text=_("This starts as the time of the upload. Change it if the film is older."),
        within=OLDEST,
        required=False,
    )

    def prepare(self) -> None:
        if self.subject.is_photograph and self.subject.acquired_at is None:
            self.initial = {"taken_at": self.subject.created_at}
        else:
            del self.fields["taken_at"]

    def api_defaults(self) -> dict[str, Any]:
        """An API call gets no suggested time, because nobody has seen it and checked it."""
        return dict.fromkeys(self.fields)


class RetractScan(OtherChart, DeskAction):
    model, slug, title, button = Scan, "retract", _("Wrong patient"), _("Retract the scan")
    intro = _("The scan, its result and its report are withdrawn, and all who saw them are told.")
    service, permitted = services.scan_retract, services.may_retract
    reason = field_of(Scan, "retraction_reason", required=True)
    record_number = field_of(
        Patient,
        "record_number",
        required=False,
        label=_("The right patient's record number"),
        help_text=_("If you know it, the scan is moved to their chart."),
    )
    field_order = ["reason", "record_number"]

    def prepare(self) -> None:
        """Entering a record number shows that patient's name, so only the desk is offered it."""
        if not self.subject.patient.is_at_desk_of(self.actor):
            del self.fields["record_number"]


class DateScan(DeskAction):
    model, slug, title = Scan, "date", _("Say when it was taken")
    intro = _("Until it has a date, this scan does not replace a dated scan as the latest.")
    service, permitted = services.scan_date, services.may_date

    taken_at = PastMoment(label=_("When it was taken"), within=OLDEST)


class ChooseSeries(Action):
    model, slug, title, button = Scan, "series", _("Choose another series"), _("Analyse it")
    intro = _("Its result replaces this one. A report that is already signed stands.")
    service, permitted = services.scan_choose_series, services.may_choose_series
    series = forms.TypedChoiceField(label=_("Series"), coerce=int, widget=forms.RadioSelect)

    def prepare(self) -> None:
        self.fields["series"].choices = [  # type: ignore[attr-defined]
            (other["number"], f"{other['description'] or '—'} ({_slices(other['slices'])})")
            for other in services.other_series(self.subject)
        ]


def _slices(count: int) -> str:
    return _("Slices: %(count)s") % {"count": count}


class RetryScan(Action):
    model, slug, title, button = Scan, "retry", _("Try again"), _("Try again")
    service, permitted = services.scan_retry, services.may_retry


class ClaimScan(Action):
    model, slug, title, button = Scan, "claim", _("I will read this"), _("I will read this")
    service, permitted = claims.scan_claim, claims.may_claim

    takes_over = Question(label=_("Take it over, and go on"))

    def clean(self) -> dict[str, Any]:
        if (reader := self.subject.reader) not in (None, self.actor):
            question = _("%(name)s is reading this scan.") % {"name": reader}
            if self.confirms("takes_over", question):
                self.cleaned_data["taking_over"] = True
            else:
                self.conflict = Conflict(question)
        return self.cleaned_data

    @classmethod
    def may_be_late(cls, actor: User, subject: Scan) -> bool:
        return claims.may_read(actor, subject)


class GiveUpClaim(Action):
    model, slug, title = Scan, "unclaim", _("Leave it to a colleague")
    button = _("Leave it to a colleague")
    service, permitted = claims.claim_give_up, claims.has_claimed

    def next_url(self, result: Scan) -> str:
        return reverse("reading-list")


class RequestCt(Charting):
    slug, title, button = "ct-requests", _("Request a CT"), _("Request a CT")
    service, permitted = requesting.ct_request, requesting.may_request

    question = field_of(CtRequest, "question")
    priority = field_of(
        CtRequest,
        "priority",
        initial=Urgency.ROUTINE,
        help_text=_("It is due within 1 hour in an emergency, 4 if urgent, and otherwise 24."),
    )

    def prepare(self) -> None:
        urgency = raised_urgency(Urgency.ROUTINE, self.subject.severity().urgency)
        self.initial = {"priority": urgency}


class RequestXray(RequestCt):
    slug, title, button = "xray-requests", _("Request an X-ray"), _("Request an X-ray")
    service = partial(requesting.ct_request, modality=Modality.XR)
    permitted = partial(requesting.may_request, modality=Modality.XR)


class CancelRequest(Action):
    model, slug, title = CtRequest, "cancel", _("Cancel the request")
    button = _("Cancel the request")
    service, permitted = requesting.request_cancel, requesting.may_cancel

    cancellation_reason = field_of(CtRequest, "cancellation_reason", required=True)

    @classmethod
    def may_be_late(cls, actor: User, subject: CtRequest) -> bool:
        return may_chart(actor, subject.episode)


class MatchScan(Action):
    model, slug, title = Scan, "match", _("This is the requested scan")
    button = _("This is the requested scan")
    service, permitted = requesting.scan_match, requesting.may_match
