from backend.core.choices import Choices
from backend.core.choices import gettext_noop as _


class Advice(Choices):
    """From the least urgent to the most."""

    CARRY_ON = "carry_on", _("No action needed")
    SEEK_HELP = "seek_help", _("Told to seek help today")
    EMERGENCY = "emergency", _("Told to call the emergency number")


class Ending(Choices):
    RECOVERED = "recovered", _("The patient has recovered")
    OTHER_CARE = "other_care", _("Others now care for the patient")
    UNWANTED = "unwanted", _("The patient no longer wants it")
    DIED = "died", _("The patient has died")
    REPLACED = "replaced", _("A later discharge or another plan took its place")
    RAN_OUT = "ran_out", _("It ran its course")
