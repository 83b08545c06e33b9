from datetime import timedelta

from django import forms
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.actions import Action
from backend.core.fields import PastMoment, field_of
from backend.patients.actions.identity import OtherChart
from backend.patients.models import Patient
from backend.scans import services
from backend.scans.models import Scan


class DeskAction(Action):
    @classmethod
    def may_be_late(cls, actor: User, subject: Scan) -> bool:
        return subject.patient.is_at_desk_of(actor)


class ConfirmScan(DeskAction):
    model, slug, title = Scan, "confirm", _("It is this patient's scan")
    button = _("It is this patient's scan")
    service, permitted = services.scan_confirm, services.may_confirm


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


class DateScan(DeskAction):
    model, slug, title = Scan, "date", _("Say when it was taken")
    intro = _("Until then it does not take the place of a CT that has a date.")
    service, permitted = services.scan_date, services.may_date

    taken_at = PastMoment(label=_("When it was taken"), within=timedelta(days=365 * 60))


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
