from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Unpack
from uuid import UUID

from django import forms
from django.conf import settings
from django.urls import reverse
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.actions import Action
from backend.core.errors import require
from backend.core.fields import PastDate, PastMoment, field_of
from backend.core.outbox import Words
from backend.home import messages, passes
from backend.home.actions import Signs
from backend.home.advice import advise, limits_for
from backend.home.models import HomeReading, Message, Pass, Sighting
from backend.home.readings import Signs as SentSigns
from backend.home.readings import home_reading_send
from backend.home.states import Advice
from backend.patients.models import Episode, Patient
from backend.portal import phones
from backend.portal.models import Phone
from backend.portal.news import news_open
from backend.portal.offline import advice_kit
from backend.portal.situation import Situation

FOR_A_CARER = {
    "spo2": _("%(name)s's oxygen level, %%"),
    "danger_signs": _("%(name)s has one of the danger signs"),
    "feels_worse": _("%(name)s feels worse or more breathless"),
}


class OpenPage(forms.Form):
    code = forms.CharField(
        label=_("The code on your slip"),
        max_length=30,
        widget=forms.TextInput({"autocapitalize": "characters", "autocomplete": "off"}),
    )
    birth_date = PastDate(label=_("The patient's date of birth"))
    remember = forms.BooleanField(
        label=_("Remember this phone"),
        help_text=_("You will not need the slip again. Clear this on a device that others use."),
        required=False,
        initial=True,
    )


class MakeSlip(Action):
    result_template = "portal/slip.html"

    carer_name = field_of(Pass, "carer_name", required=True)
    relation = field_of(Pass, "relation", help_text=_("Such as daughter, or neighbour."))
    phone = field_of(Pass, "phone", widget=forms.TelInput)
    language = forms.ChoiceField(
        label=_("Language of the slip"),
        choices=settings.LANGUAGES,
        widget=forms.RadioSelect,
        required=False,
    )

    def prepare(self) -> None:
        self.initial = {"language": get_language()}

    def clean(self) -> dict[str, Any]:
        """The language is only for printing the slip, so the service is not given it."""
        self.slip_language = self.cleaned_data.pop("language", "") or get_language()
        return self.cleaned_data


class IssuePass(MakeSlip):
    model, slug, title, button = Episode, "slip", _("Print a slip"), _("Make the slip")
    intro = _(
        "A new slip for the patient stops their last one, and every carer's. "
        "A slip for a carer stops no other."
    )
    service, permitted = passes.pass_issue, passes.may_issue
    carer_name = field_of(
        Pass, "carer_name", help_text=_("Leave this empty for the patient's own.")
    )

    def back_url(self) -> str:
        return reverse("episode-passes", args=[self.subject.pk])


class ChangingAccess(Action):
    def back_url(self) -> str:
        return super().back_url() if self.actor.is_staff else reverse("portal")

    def next_url(self, result: object) -> str:
        return self.back_url()


class ForgetPhone(ChangingAccess):
    model, slug, title, button = Phone, "forget", _("Sign it out"), _("Sign it out")
    intro = _("That phone will need the slip again. If the slip is lost too, ask for a new one.")
    service, permitted = phones.phone_forget, phones.may_forget

    def page_context(self) -> dict[str, Any]:
        whose = str(self.subject.held.carer_name or _("The patient"))
        return super().page_context() | {
            "about": " · ".join(filter(None, (whose, self.subject.name)))
        }


class RevokePass(ChangingAccess):
    model, slug, title, button = Pass, "revoke", _("Take access away"), _("Take access away")
    intro = _("The code stops working, and any page that it opened closes.")
    service, permitted = passes.pass_revoke, passes.may_revoke

    def page_context(self) -> dict[str, Any]:
        held = self.subject
        name = f"{held.carer_name} ({held.relation})" if held.relation else held.carer_name
        of_carer = _("%(name)s will no longer see the patient's page.") % {"name": name}
        of_patient = _("This is the patient's own code. Taking it away also ends every carer's.")
        return super().page_context() | {"about": of_carer if held.carer_name else of_patient}


class ConfirmCarer(ChangingAccess):
    model, slug, title = Pass, "confirm", _("Let them follow this illness")
    button = _("Let them follow this illness")
    intro = _(
        "They were given access for an earlier illness. "
        "They will see all that the patient sees now."
    )
    service, permitted = passes.carer_confirm, passes.may_confirm

    def page_context(self) -> dict[str, Any]:
        return super().page_context() | {"about": self.subject.carer_name, "episode": None}


class InviteCarer(MakeSlip):
    model, slug, creates, title = Pass, "carer", True, _("Give a carer access")
    intro = _("They will see all that you see here, and can send readings for you.")
    button = _("Make their code")
    service, permitted = passes.carer_invite, passes.is_patient

    def next_url(self, result: Pass) -> str:
        return reverse("portal")


class SendReading(Signs):
    """A patient's or carer's reading. It is refused if it was typed for another patient."""

    model, slug, creates, title = HomeReading, "new", True, _("Tell us how you are")
    button = _("Send")
    permitted = passes.is_following
    template = "portal/reading.html"
    feels_better = forms.BooleanField(
        label=_("The danger sign or worsening that I told you of is over"), required=False
    )
    wants_call = forms.BooleanField(label=_("Please ring me"), required=False)
    comment = field_of(
        HomeReading,
        "comment",
        widget=forms.Textarea({"rows": 2}),
        help_text=_("This may not be read soon. If you need help, phone."),
    )
    taken_at = PastMoment(
        within=timedelta(days=30),
        required=False,
        widget=forms.HiddenInput,
        label=_("When it was taken"),
    )
    patient = forms.UUIDField(
        required=False,
        widget=forms.HiddenInput,
        help_text="Whose it is. A phone may have been signed in as another since it was typed.",
    )

    def __init__(self, *given: Any, kit: dict[str, Any] | None = None, **options: Any) -> None:
        """The offline page gives a `kit` and no actor: the patient's fields, with no name."""
        self.kit: Any = kit
        super().__init__(*given, **options)

    @property
    def held(self) -> Pass | None:
        return getattr(self.actor, "portal_pass", None)

    @cached_property
    def episode(self) -> Episode | None:
        return Episode.current_of(self.held.patient) if self.held else None

    def prepare(self) -> None:
        self.initial = {"patient": self.held and self.held.patient_id}
        self.fields["spo2"].widget.attrs["autofocus"] = not self.is_bound
        if self.held and (name := self.held.cared_for):
            for field, label in FOR_A_CARER.items():
                self.fields[field].label = label % {"name": name}
        self.kit = self.kit or advice_kit(Situation(self.held) if self.held else None)
        self.ask_only_for(self.kit["further_signs"])
        if not self.kit["rests_on_symptoms"]:
            self.fields["feels_better"].widget = forms.HiddenInput()

    def page_context(self) -> dict[str, Any]:
        return {"kit": self.kit, "name": self.held.cared_for if self.held else ""}

    @staticmethod
    def service(
        actor: User, *, patient: UUID | None, taken_at: datetime | None, **signs: Unpack[SentSigns]
    ) -> HomeReading:
        held = actor.portal_pass
        named = Patient.objects.filter(pk=patient or held.patient_id).first()
        while named and named.merged_into:
            named = named.merged_into
        require(named == held.patient)
        return home_reading_send(held, taken_at=taken_at, **signs)

    def forgive_mistakes(self, values: dict[str, Any]) -> None:
        """An emergency gets its advice and its alert even if a number beside it was mistyped."""
        if self.errors and advise(limits_for(self.episode), values) == Advice.EMERGENCY:
            for name in self.boxes().keys() & self.errors.keys():
                del self.errors[name]

    def next_url(self, result: HomeReading) -> str:
        return reverse("portal") + "#advice"


class WriteToTeam(Words):
    model, slug, creates, title = Message, "new", True, _("Write to the team")
    button = _("Send")
    template = "portal/write.html"

    text = field_of(Message, "text", widget=forms.Textarea({"rows": 4}))
    wants_call = forms.BooleanField(label=_("Please ring me"), required=False)
    phone = field_of(Message, "phone", widget=forms.TelInput)

    @staticmethod
    def permitted(actor: User) -> bool:
        return passes.is_following(actor) and messages.may_write(actor.portal_pass)

    @classmethod
    def may_be_late(cls, actor: User, subject: None) -> bool:
        return passes.is_following(actor)

    @staticmethod
    def service(actor: User, *, text: str, wants_call: bool, phone: str) -> Message:
        return messages.message_receive(
            actor.portal_pass, text=text, wants_call=wants_call, phone=phone
        )

    def prepare(self) -> None:
        held = self.actor.portal_pass
        self.initial = {"phone": held.phone if held.carer_name else held.patient.phone}

    def page_context(self) -> dict[str, Any]:
        return {"kit": advice_kit(Situation(self.actor.portal_pass))}

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if values.get("wants_call") and not (values.get("phone") or self.has_error("phone")):
            self.add_error("phone", _("Give a number that we can ring."))
        elif not (self.errors or values["text"] or values["wants_call"]):
            self.add_error("text", _("Write a message, or ask to be rung."))
        return values

    def back_url(self) -> str:
        return reverse("portal") + "#messages"

    def next_url(self, result: Message) -> str:
        return f"{reverse('portal-messages')}#message-{result.pk}"


class OpenNews(Action):
    model, slug, creates, title = Sighting, "new", True, _("Say that news has been seen")
    permitted = passes.is_following

    news = forms.UUIDField(help_text="An `id` from `news` in `my/`.")

    @staticmethod
    def service(actor: User, *, news: UUID) -> None:
        news_open(Situation(actor.portal_pass), news)
