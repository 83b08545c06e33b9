from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.services import administers
from backend.core.actions import Action, Question
from backend.core.editing import Edit
from backend.core.fields import field_of
from backend.exchange import intake, peers, pulls
from backend.exchange.models import AE_TITLE, HOST, Arrival, Peer
from backend.patients.actions.identity import OtherChart
from backend.patients.models import Episode, Patient
from backend.scans.originals import UID

# A PACS would take these as patterns, or as a list.
PLAIN = RegexValidator(r"[*?\\]", _("Leave out the signs *, ? and \\."), inverse_match=True)


class PeerFields(forms.Form):
    name = field_of(Peer, "name")
    ae_title = field_of(Peer, "ae_title", validators=[AE_TITLE])
    host = field_of(Peer, "host", validators=[HOST], help_text=_("It may call only from here."))
    port = field_of(
        Peer,
        "port",
        min_value=1,
        max_value=65535,
        help_text=_("For a PACS that can be searched. Leave it empty for a scanner."),
    )
    issuer = field_of(
        Peer,
        "issuer",
        help_text=_(
            "Used for files that name no issuer. If it is not the facility's, their studies wait."
        ),
    )
    gets_results = field_of(Peer, "gets_results")
    uses_tls = field_of(Peer, "uses_tls")
    is_other_issuer = Question(label=_("Its numbers are not this facility's"))

    def clean(self) -> dict[str, Any]:
        form: Any = self
        facility = form.subject.facility if form.subject else self.cleaned_data.get("facility")
        issuer = self.cleaned_data.get("issuer")
        is_new = not form.subject or form.subject.issuer != issuer
        if facility and issuer and is_new and not facility.issuer:
            question = _(
                "Its issuer is “%(issuer)s”, and %(facility)s has none. So every study would wait "
                "under Unmatched. If these are the facility's numbers, give it this issuer first."
            )
            form.confirms("is_other_issuer", question % {"issuer": issuer, "facility": facility})
        return self.cleaned_data


class CreatePeer(PeerFields, Action):
    model, slug, creates, title = Peer, "new", True, _("Add a scanner or PACS")
    service, permitted = peers.peer_create, administers
    facility = field_of(Peer, "facility")
    field_order = ["facility"]


class EditPeer(PeerFields, Edit):
    model, slug, title = Peer, "edit", _("Edit")
    service, permitted = peers.peer_edit, administers
    is_active = field_of(Peer, "is_active")


class FileArrival(OtherChart, Action):
    model, slug, title, button = Arrival, "file", _("File it on a chart"), _("File it")
    template = "exchange/arrival.html"
    service, permitted = intake.arrival_file, intake.may_settle

    def prepare(self) -> None:
        self.initial = {"record_number": self.subject.identity["record_number"]}

    def other_chart(self, record_number: str) -> Patient:
        return intake.chart_numbered(self.subject, record_number)


class DiscardArrival(Action):
    model, slug, title, button = Arrival, "discard", _("Discard"), _("Discard the study")
    intro = _("Its images are deleted here. The sender can send them again.")
    template = "exchange/arrival.html"
    service, permitted = intake.arrival_discard, intake.may_settle

    def next_url(self, result: Any) -> str:
        return reverse("arrivals")


class AtPacs(Action):
    model, permitted = Episode, pulls.may_pull
    peer = forms.ModelChoiceField(
        Peer.objects.none(), label="PACS", empty_label=None, widget=forms.RadioSelect
    )

    def prepare(self) -> None:
        self.choose_among("peer", archives := pulls.archives_for(self.actor, self.subject))
        self.initial = {
            "peer": archives.values_list("pk", flat=True).first(),
            "record_number": self.subject.patient.record_number,
        }


class SearchPacs(AtPacs):
    slug, title, button = "pacs-search", _("Fetch from the PACS"), _("Search")
    service, result_template = pulls.pacs_search, "exchange/studies.html"
    changes_nothing = True
    record_number = field_of(Patient, "record_number", required=False, validators=[PLAIN])
    family_name = field_of(
        Patient, "family_name", required=False, max_length=60, validators=[PLAIN]
    )


class PullStudy(AtPacs):
    slug, title, button = "pulls", _("Fetch it"), _("Fetch it")
    service = pulls.pull_request
    study_uid = forms.RegexField(f"^{UID}\\Z", label="Study Instance UID")
