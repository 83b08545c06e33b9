"""The kinds of scan. It imports no Django.

Each kind has its own order in time, its own latest scan and its own requests, so an X-ray never
takes the place of a CT. Only a CT has a `result`, so no measurement is made of an X-ray.
"""

from typing import Any

from backend.core.choices import Choices, translated
from backend.core.choices import gettext_noop as _


class Modality(Choices):
    CT = "CT", _("CT")
    XR = "XR", _("X-ray")

    @property
    def of_the_chest(self) -> Any:
        """Its full name, as in a heading."""
        return translated(_("Chest CT") if self is Modality.CT else _("Chest X-ray"))

    @property
    def was_withdrawn(self) -> Any:
        is_ct = self is Modality.CT
        return translated(
            _("The latest CT was withdrawn.") if is_ct else _("The latest X-ray was withdrawn.")
        )


# The code and the name of each examination in LOINC
LOINC_CODES: dict[str, tuple[str, str]] = {
    Modality.CT: ("24627-2", "CT Chest"),
    Modality.XR: ("30745-4", "XR Chest Views"),
}
