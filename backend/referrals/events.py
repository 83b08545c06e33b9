from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.patients.happenings import Happening
from backend.referrals.models import Opinion, Referral


class AboutReferral(Happening):
    subject: Referral

    @property
    def referral(self) -> Referral:
        return self.subject


class ReferralDrafted(AboutReferral):
    code = "referral_draft"


class DraftSaved(AboutReferral):
    code = "referral_save"


class ReferralSent(AboutReferral):
    code, headline = "referral_sent", _("The referral was sent.")


class ReferralAcknowledged(AboutReferral):
    code, headline = "referral_acknowledged", _("The referral was acknowledged.")


class ReferralDecided(AboutReferral):
    def values(self) -> dict[str, Any]:
        return {"text": self.subject.decision}


class ReferralAccepted(ReferralDecided):
    code, headline = "referral_accepted", _("The referral was accepted.")


class ReferralAdvised(ReferralDecided):
    code, headline = "referral_advised", _("The team gave advice. No transfer is needed.")


class ReferralDeclined(ReferralDecided):
    code, headline = "referral_declined", _("The referral was declined.")


class ReferralCancelled(ReferralDecided):
    code, headline = "referral_cancelled", _("The referral was cancelled.")


class PatientDeparted(AboutReferral):
    code, headline = "referral_in_transit", _("The patient is on the way.")


class PatientArrived(AboutReferral):
    code, headline = "referral_arrived", _("The patient has arrived.")


@dataclass(frozen=True, eq=False)
class ReferralTakenOver(AboutReferral):
    subject: Referral
    former: User | None
    code, headline = "referral_take_over", _("%(name)s took over the referral.")

    def values(self) -> dict[str, Any]:
        return {"name": self.subject.owner.name if self.subject.owner else "—"}


class ReferralHandedOn(ReferralTakenOver):
    code, headline = "referral_hand_on", _("The referral passed to: %(name)s.")


class ReferralUnacknowledged(AboutReferral):
    code, headline = "referral_escalate", _("The referral was not acknowledged in time.")


class ReferralUndecided(ReferralUnacknowledged):
    code, headline = "referral_escalate_decision", _("The referral was not decided in time.")


@dataclass(frozen=True, eq=False)
class BedHeld(AboutReferral):
    subject: Referral
    bed_name: str
    code, headline = "bed_hold", _("Bed %(bed)s is held for the patient.")

    def values(self) -> dict[str, Any]:
        return {"bed": self.bed_name}


@dataclass(frozen=True, eq=False)
class Commented(AboutReferral):
    subject: Referral
    text: str
    mentioned: Sequence[User]
    code = "comment_add"

    def values(self) -> dict[str, Any]:
        return {"text": self.text}


class OpinionAsked(Happening):
    subject: Opinion
    code, headline = "opinion_ask", _("%(team)s was asked for a second opinion.")

    @property
    def referral(self) -> Referral:
        return self.subject.referral

    def values(self) -> dict[str, Any]:
        return {
            "team": self.subject.team.name,
            "text": self.subject.answer or self.subject.question,
        }


class OpinionGiven(OpinionAsked):
    code, headline = "opinion_answer", _("%(team)s gave a second opinion.")
