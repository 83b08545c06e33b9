from backend.core.choices import Choices
from backend.core.choices import gettext_noop as _


class Role(Choices):
    TRIAGE = "triage", _("Triage")
    RADIOLOGIST = "radiologist", _("Radiologist")
    TEAM = "team", _("Care team")
    ADMIN = "admin", _("Administrator")
    PATIENT = "patient", _("Patient or carer")


CLINICAL_ROLES = frozenset({Role.TRIAGE, Role.RADIOLOGIST, Role.TEAM})
DESK_ROLES = (Role.TRIAGE, Role.RADIOLOGIST)  # They see every patient where they work.
STAFF_ROLES = CLINICAL_ROLES | {Role.ADMIN}
