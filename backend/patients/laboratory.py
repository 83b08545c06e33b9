"""The tests on the laboratory panel. Any other is typed in by name."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from backend.patients.models import LabResult


@dataclass(frozen=True)
class Test:
    key: str
    name: str  # As stored, in any language
    label: Any
    units: tuple[str, ...]  # Those that laboratories report it in


GAS_PRESSURE, COUNT = ("kPa", "mmHg"), ("10⁹/L", "/µL")
BLOOD = (
    Test("crp", "CRP", _("CRP"), ("mg/L", "mg/dL")),
    Test("white_cells", "White cells", _("White cells"), COUNT),
    Test("lymphocytes", "Lymphocytes", _("Lymphocytes"), COUNT),
    Test("d_dimer", "D-dimer", _("D-dimer"), ("ng/mL", "mg/L")),
    Test("ferritin", "Ferritin", _("Ferritin"), ("µg/L",)),
    Test("ldh", "LDH", "LDH", ("U/L",)),
    Test("urea", "Urea", _("Urea"), ("mmol/L", "mg/dL")),
    Test("creatinine", "Creatinine", _("Creatinine"), ("µmol/L", "mg/dL")),
)
GASES = (
    Test("ph", "pH", "pH", ("",)),
    Test("pao2", "PaO₂", "PaO₂", GAS_PRESSURE),
    Test("paco2", "PaCO₂", "PaCO₂", GAS_PRESSURE),
    Test("bicarbonate", "Bicarbonate", _("Bicarbonate"), ("mmol/L",)),
    Test("lactate", "Lactate", _("Lactate"), ("mmol/L", "mg/dL")),
)
TESTS = (*BLOOD, *GASES)
LABELS = {test.name: test.label for test in TESTS}


def usual_units(newest_first: Iterable[LabResult]) -> dict[str, str]:
    """By key, the unit that each test last had among these results."""
    units: dict[str, str] = {}
    for lab in newest_first:
        for test in TESTS:
            if lab.test == test.name and (unit := lab.result.rpartition(" ")[2]) in test.units:
                units.setdefault(test.key, unit)
    return units


def latest_by_test(newest_first: Iterable[LabResult]) -> list[list[LabResult]]:
    """For each test, its last result and the one before. The panel's tests come first."""
    results: dict[str, list[LabResult]] = {test.name.casefold(): [] for test in TESTS}
    for lab in newest_first:
        results.setdefault(lab.test.casefold(), []).append(lab)
    return [labs[:2] for labs in results.values() if labs]
