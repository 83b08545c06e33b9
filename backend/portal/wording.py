"""What the patient's page says. A carer's version names the patient in place of "you"."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from backend.referrals.states import State
from backend.reports.models import Course
from backend.scans.models import Status


@dataclass(frozen=True)
class Said:
    to_patient: Any
    to_carer: Any = None  # With %(name)s. None if the same words serve.

    def of(self, name: str) -> str:
        """`name` is empty when the reader is the patient."""
        return (
            str(self.to_carer) % {"name": name} if name and self.to_carer else str(self.to_patient)
        )


COURSES = {
    Course.BETTER: _("Better than last time"),
    Course.SAME: _("About the same as last time"),
    Course.WORSE: _("Worse than last time"),
}
AFTER_RESULT = Said(
    _("Staff will talk to you about your care."), _("Staff will talk to %(name)s about their care.")
)
AFTER_WORSE_RESULT = Said(
    _("Ask the staff today what this means for your treatment."),
    _("Ask the staff today what this means for %(name)s's treatment."),
)
AFTER_RESULT_AT_HOME = Said(
    _("Show this result to your own doctor."), _("Show this result to %(name)s's own doctor.")
)
AFTER_WORSE_RESULT_AT_HOME = Said(
    _("Ring us today to ask what this means for your treatment."),
    _("Ring us today to ask what this means for %(name)s's treatment."),
)

# What has happened, and what comes next.
WILL_SAY = Said(_("Staff will tell you what is next."))
REGISTERED = (
    Said(_("You are registered"), _("%(name)s is registered")),
    Said(
        _("Staff will assess you, and may ask for a chest scan."),
        _("Staff will assess %(name)s, and may ask for a chest scan."),
    ),
)
RECEIVED = Said(_("Scan received"))
BEING_PREPARED = (RECEIVED, Said(_("It is being prepared for a doctor to read.")))
UNREADABLE = (
    Said(_("Your scan could not be read here"), _("%(name)s's scan could not be read here")),
    WILL_SAY,
)
SCAN_STEPS = {
    Status.QUEUED: BEING_PREPARED,
    Status.RUNNING: BEING_PREPARED,
    Status.HELD: (RECEIVED, Said(_("Staff are checking it before a doctor reads it."))),
    Status.READY: (
        Said(_("A doctor is reviewing your scan"), _("A doctor is reviewing %(name)s's scan")),
        Said(_("The result will appear on this page.")),
    ),
    Status.REFUSED: UNREADABLE,
    Status.FAILED: UNREADABLE,
}
RESULT_READY = (Said(_("Your result is ready"), _("%(name)s's result is ready")), AFTER_RESULT)
AT_HOME = (
    Said(_("You have gone home"), _("%(name)s has gone home")),
    Said(_("Keep watching for the danger signs.")),
)
WATCHED = (
    Said(_("We are watching over you at home"), _("We are watching over %(name)s at home")),
    Said(_("Send a reading each time that one is due. If you miss one, we will ring.")),
)
NO_LONGER_WATCHED = (
    Said(_("Monitoring at home has ended")),
    Said(_("You need not send any more readings. Keep watching for the danger signs.")),
)
RING_US = (Said(_("Please ring the ward")), Said(_("This page is no longer being updated.")))
MOVED_ON = (
    Said(_("Your care goes on elsewhere"), _("%(name)s's care goes on elsewhere")),
    Said(
        _("This page no longer follows it. Ask the staff who are with you now."),
        _("This page no longer follows it. Ask the staff who are with %(name)s now."),
    ),
)
NOT_FOLLOWED = (
    Said(_("This page no longer follows the patient's care")),
    Said(
        _(
            "You get no news and no alerts until the patient or the staff let you follow it again. "
            "Ask them. Your code stays the same."
        )
    ),
)
BACK_IN_TRIAGE = (
    Said(
        _("You are back with the staff who first saw you"),
        _("%(name)s is back with the staff who first saw them"),
    ),
    WILL_SAY,
)
WILL_DECIDE = Said(
    _("They will decide on your care with our staff."),
    _("They will decide on %(name)s's care with our staff."),
)
REFERRAL_STEPS = {
    State.SENT: (Said(_("A specialist team has been asked")), WILL_DECIDE),
    State.ACKNOWLEDGED: (
        Said(
            _("A specialist is looking at your case"),
            _("A specialist is looking at %(name)s's case"),
        ),
        WILL_DECIDE,
    ),
    State.ACCEPTED: (
        Said(
            _("A specialist team will care for you"), _("A specialist team will care for %(name)s")
        ),
        Said(_("Staff are arranging your move."), _("Staff are arranging %(name)s's move.")),
    ),
    State.ADVISED: (
        Said(_("The specialists have given advice")),
        Said(
            _("You do not need to move. Staff will explain."),
            _("%(name)s does not need to move. Staff will explain."),
        ),
    ),
    State.DECLINED: (
        Said(_("Staff are arranging your care"), _("Staff are arranging %(name)s's care")),
        WILL_SAY,
    ),
    State.CANCELLED: (Said(_("The referral to a specialist team was called off")), WILL_SAY),
    State.IN_TRANSIT: (
        Said(_("You are on your way"), _("%(name)s is on the way")),
        Said(
            _("The team knows that you are coming."), _("The team knows that %(name)s is coming.")
        ),
    ),
    State.ARRIVED: (
        Said(_("You are with your care team"), _("%(name)s is with the care team")),
        Said(_("They will tell you what is next.")),
    ),
}
