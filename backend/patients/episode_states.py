"""How an episode ends, and the precautions and limits of its care."""

from backend.core.choices import Choices
from backend.core.choices import gettext_noop as _


class Outcome(Choices):
    HOME = "home", _("Discharged home")
    ADMITTED = "admitted", _("Admitted or moved to other care")
    DIED = "died", _("Died")
    MERGED = "merged", _("Merged into another episode")  # Only a merge gives this one.


class Isolation(Choices):
    NONE = "none", _("None")
    CONTACT = "contact", _("Contact")
    DROPLET = "droplet", _("Droplet")
    AIRBORNE = "airborne", _("Airborne")


class Ceiling(Choices):
    FULL = "full", _("Full escalation")
    NO_INTUBATION = "no_intubation", _("Non-invasive support only")
    WARD = "ward", _("Ward care only")
    COMFORT = "comfort", _("Comfort care")
    UNDECIDED = "undecided", _("Not yet discussed")
