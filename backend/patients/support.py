"""How much help a patient's breathing has. NEWS2 gives 2 points for any, so it sees no rise."""

from decimal import Decimal
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

from backend.core.choices import Choices
from backend.core.choices import gettext_noop as _

AIR_PERCENT = 21
TARGETS = {False: (94, 98), True: (88, 92)}  # Of SpO2, by whether on scale 2 (BTS, 2017)


class Device(Choices):
    """From the least support to the most."""

    CANNULA = "cannula", _("Cannula")
    MASK = "mask", _("Mask")
    HIGH_FLOW = "high_flow", _("High flow")
    CPAP = "cpap", _("CPAP")
    NIV = "niv", _("NIV")
    VENTILATOR = "ventilator", _("Ventilator")


class Support(IntEnum):
    NONE = 0  # Air, or no more than is usual for them
    OXYGEN = 1
    MUCH = 2
    HIGH = 3
    VENTILATED = 4


PRESSURES = (Device.CPAP, Device.NIV, Device.VENTILATOR)
BY_DEVICE: dict[str, Support] = {
    Device.HIGH_FLOW: Support.HIGH,
    **dict.fromkeys(PRESSURES, Support.VENTILATED),
}
# From this much, the most first. The flow counts only where no FiO2 is given.
BY_FIO2 = ((60, Support.HIGH), (40, Support.MUCH))
BY_FLOW = ((10, Support.HIGH), (5, Support.MUCH))


class Breathing(Protocol):
    @property
    def on_oxygen(self) -> bool | None: ...
    @property
    def oxygen_device(self) -> str: ...
    @property
    def oxygen_flow(self) -> Decimal | None: ...
    @property
    def fio2(self) -> int | None: ...


class Usual(NamedTuple):
    """What a patient has when well, such as CPAP at night, or oxygen at home."""

    device: str = ""
    flow: Decimal | None = None  # Of oxygen, in L/min

    @property
    def devices(self) -> list[str]:
        """Theirs, and any gentler way of giving pressure."""
        if self.device in PRESSURES:
            return list(PRESSURES[: PRESSURES.index(Device(self.device)) + 1])
        return [self.device] if self.device else []


NO_SUPPORT = Usual()


def support_of(given: Breathing, usual: Usual) -> Support:
    """How much support is given beyond the patient's usual: the higher of the device and the dose.

    So a patient's usual CPAP does not hide 60% oxygen through it.
    """
    if not given.on_oxygen:
        return Support.NONE
    flow, fio2 = given.oxygen_flow or 0, given.fio2
    is_usual_device = given.oxygen_device in usual.devices
    if flow:
        is_usual_dose = flow <= (usual.flow or 0)
    else:
        is_usual_dose = is_usual_device and (fio2 or 0) <= AIR_PERCENT
    dose, rows = (fio2, BY_FIO2) if fio2 else (0 if is_usual_dose else flow, BY_FLOW)
    return max(
        Support.NONE if is_usual_device else BY_DEVICE.get(given.oxygen_device, Support.NONE),
        Support.NONE if is_usual_dose else Support.OXYGEN,
        *(support for least, support in rows if dose >= least),
    )


def table(usual: Usual) -> dict[str, Any]:
    """All that `support_of` goes by, as JSON."""
    return {
        "by_device": BY_DEVICE,
        "by_fio2": BY_FIO2,
        "by_flow": BY_FLOW,
        "air": AIR_PERCENT,
        "usual_devices": usual.devices,
        "usual_flow": float(usual.flow or 0),
    }
