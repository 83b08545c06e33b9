"""How oxygen is given, and how that is written."""

from decimal import Decimal
from typing import Protocol

from django.db import models
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _


class Device(models.TextChoices):
    CANNULA = "cannula", _("Cannula")
    MASK = "mask", _("Mask")
    HIGH_FLOW = "high_flow", _("High flow")
    CPAP = "cpap", _("CPAP")
    NIV = "niv", _("NIV")


class Breathing(Protocol):
    @property
    def on_oxygen(self) -> bool | None: ...
    @property
    def oxygen_device(self) -> str: ...
    @property
    def oxygen_flow(self) -> Decimal | None: ...
    @property
    def fio2(self) -> int | None: ...


def oxygen_in_words(vitals: Breathing) -> str:
    """Such as "Mask 10 L/min 40%". Empty if nobody has said."""
    if vitals.on_oxygen is None:
        return ""
    parts = [
        vitals.oxygen_device and Device(vitals.oxygen_device).label,
        vitals.oxygen_flow and f"{vitals.oxygen_flow.normalize():f} L/min",
        vitals.fio2 and f"{vitals.fio2}%",
    ]
    said = " ".join(str(part) for part in parts if part)
    return said or (gettext("Oxygen") if vitals.on_oxygen else gettext("Air"))
