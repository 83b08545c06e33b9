"""The tests that Lungline can judge. Any other is kept under its own name.

Every figure is in the test's first unit. The reference ranges are common ones for adults of either
sex, and a result's own range overrides them.
"""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from backend.core.choices import gettext_noop as _
from backend.core.choices import translated
from backend.patients.laboratory.units import Unit, basis_in

Range = tuple[Decimal | None, Decimal | None]


@dataclass(frozen=True)
class Test:
    code: str  # As stored, and the name of its box on the panel
    name: str
    loincs: str  # Separated by spaces. The first is the one that we give.
    units: tuple[Unit, ...] = ()  # None for a test that is positive or negative
    possible: str = ""  # Both ends, separated by a dash
    reference: str = ""  # The same, and either may be left out
    also: str = ""  # Other names, separated by commas
    likely_up_to: int | None = None  # More is possible, but is more often in another unit.

    @property
    def label(self) -> Any:
        return translated(self.name)

    @property
    def possible_range(self) -> tuple[Decimal, Decimal]:
        low, high = map(Decimal, self.possible.split("-"))
        return low, high

    @property
    def reference_range(self) -> Range:
        low, _dash, high = self.reference.partition("-")
        return Decimal(low) if low else None, Decimal(high) if high else None

    @property
    def all_loincs(self) -> list[str]:
        return [*self.loincs.split(), *(unit.loinc for unit in self.units if unit.loinc)]

    def loinc_in(self, unit: Unit | None) -> str:
        return (unit and unit.loinc) or self.loincs.partition(" ")[0]

    def unit(self, label: str) -> Unit | None:
        return next((unit for unit in self.units if unit.label == label), None)


MMOL = (Unit("mmol/L", "mmol/L"),)
PH = (Unit("", "[pH]"),)
PRESSURE = (Unit("kPa", "kPa"), Unit("mmHg", "mm[Hg]", "0.133322"))
COUNT = (Unit("10⁹/L", "10*9/L"), Unit("/µL", "/uL", "0.001", is_coarse=True))
TROPONIN = (Unit("ng/L", "ng/L", is_coarse=True), Unit("ng/mL", "ug/L", "1000"))
PEPTIDE = (Unit("pg/mL", "ng/L", is_coarse=True),)

# fmt: off
BLOOD_COUNT = (
    Test("haemoglobin", _("Haemoglobin"),
         "718-7 30313-1 30350-3 30351-1 30352-9 20509-6 14775-1 55782-7 76769-9",
         (Unit("g/L", "g/L"), Unit("g/dL", "g/dL", "10"),
          Unit("mmol/L", "mmol/L", "16.11", "59260-0")),
         "20-260", "120-170", "Hb, Hgb, hemoglobin, hemoglobina"),
    Test("white_cells", _("White cells"), "6690-2 26464-8", COUNT, "0-900", "4-11",
         "WBC, WCC, white cell count, white blood cells, leukocytes, leucocytes, leucocitos"),
    Test("lymphocytes", _("Lymphocytes"), "731-0 26474-7", COUNT, "0-800", "1-4", "linfocitos"),
)
MARKERS = (
    Test("crp", _("CRP"), "1988-5 30522-7 71426-1",
         (Unit("mg/L", "mg/L"), Unit("mg/dL", "mg/dL", "10")),
         "0-1000", "-5", "C-reactive protein, proteína C reactiva"),
    Test("d_dimer", _("D-dimer"), "48065-7 48067-3 71427-9 48058-2",
         (Unit("ng/mL FEU", "ug/L"), Unit("mg/L FEU", "mg/L", "1000"),
          Unit("ng/mL DDU", "ug/L", "2", "48066-5"), Unit("mg/L DDU", "mg/L", "2000", "48066-5")),
         "10-200000", "-500", "D-dimers, dímero D, D-dimer FEU, D-dimer DDU"),
    Test("ferritin", _("Ferritin"), "2276-4 20567-4", (Unit("µg/L", "ug/L", is_coarse=True),),
         "1-500000", "15-300", "ferritina"),
    Test("ldh", _("LDH"), "2532-0 14804-9 14805-6",
         (Unit("U/L", "U/L"), Unit("µkat/L", "ukat/L", "60")), "10-50000", "-250",
         "lactate dehydrogenase, DHL"),
    # No LOINC code is for a troponin of either kind. It gets the lower of their two limits.
    Test("troponin", _("Troponin"), "", TROPONIN, "0-1000000", "-14", "troponina"),
    Test("bnp", _("BNP"), "30934-4 42637-9", PEPTIDE, "2-100000", "-100"),
    Test("nt_pro_bnp", _("NT-proBNP"), "33762-6", PEPTIDE, "3-500000", "-300"),
)
CHEMISTRY = (
    Test("sodium", _("Sodium"), "2951-2 2947-0 32717-1 39791-9 77139-4", MMOL, "80-220",
         "135-145", "Na, sodio"),
    Test("potassium", _("Potassium"), "2823-3 6298-4 32713-0 39789-3", MMOL, "1-15", "3.5-5.3",
         "K, potasio"),
    Test("urea", _("Urea"), "22664-7 6299-2 14937-7",
         (*MMOL, Unit("mg/dL urea", "mg/dL", "0.1665", "3091-6"),
          Unit("mg/dL BUN", "mg/dL", "0.357", "3094-0")),
         "0.2-150", "2.5-7.8", "BUN, urea nitrogen, blood urea nitrogen"),
    Test("creatinine", _("Creatinine"), "14682-9 38483-4 59826-8",
         (Unit("µmol/L", "umol/L"), Unit("mg/dL", "mg/dL", "88.42", "2160-0")),
         "8-4000", "45-110", "creatinina"),
    Test("glucose", _("Glucose"),
         "14749-6 2339-0 15074-8 41653-7 14743-9 51596-5 41652-9 39480-9 2340-8",
         (*MMOL, Unit("mg/dL", "mg/dL", "0.05551", "2345-7")), "0.2-150", "3.9-7.8",
         "blood glucose, blood sugar, glucosa, glucemia"),
)
GASES = (
    Test("ph", _("pH"), "2744-1 11558-4 33254-4 2745-8", PH, "6.2-8", "7.35-7.45", "arterial pH"),
    Test("pao2", _("PaO₂"), "2703-7 19255-9", PRESSURE, "1.5-95", "10.6-13.3", "arterial PO2",
         likely_up_to=30),
    Test("paco2", _("PaCO₂"), "2019-8 32771-8", PRESSURE, "0.7-30", "4.7-6", "arterial PCO2",
         likely_up_to=20),
    Test("bicarbonate", _("Bicarbonate"), "1960-4 1959-6 1963-8 14627-4", MMOL, "1-80", "22-28",
         "HCO3, bicarbonato"),
    Test("lactate", _("Lactate"), "2524-7 2518-9 2519-7 32693-4 19239-3 19240-1 30242-2 59032-3",
         (*MMOL, Unit("mg/dL", "mg/dL", "0.111", "14118-4")), "0-40", "-2",
         "lactic acid, venous lactate, arterial lactate, lactato"),
)
# By PCR. A smear, a culture or an antigen test is another test, so it never displaces one of these.
INFECTIONS = (
    Test("influenza", _("Influenza"), "62462-7", also="flu, gripe, influenza PCR"),
    Test("covid_19", _("COVID-19"), "94500-6 94309-2",
         also="COVID, COVID PCR, COVID-19 PCR, SARS-CoV-2, SARS-CoV-2 PCR"),
    Test("rsv", _("RSV"), "92131-2 40988-8 85479-4", also="RSV PCR, VRS, VSR"),
    Test("tb", _("Tuberculosis"), "38379-4", also="TB, TB PCR"),
)
# These come by name or from a laboratory's system, and have no box.
OTHERS = (
    Test("troponin_i", _("Troponin I"), "10839-9 89579-7 42757-5 49563-0", TROPONIN, "0-1000000",
         "-26", "TnI, hs-TnI, hs-cTnI, troponina I"),
    Test("troponin_t", _("Troponin T"), "6598-7 67151-1", TROPONIN, "0-1000000", "-14",
         "TnT, hs-TnT, hs-cTnT, troponina T"),
    Test("venous_ph", _("Venous pH"), "2746-6", PH, "6.2-8", "7.31-7.41", "pH venoso"),
    # From blood that is not said to be either arterial or venous
    Test("pco2", _("PCO₂"), "11557-6 2020-6", PRESSURE, "0.7-30", "4.7-6", likely_up_to=20),
    Test("influenza_a", _("Influenza A"), "92142-9 34487-9 85477-8", also="flu A, gripe A"),
    Test("influenza_b", _("Influenza B"), "92141-1 40982-1 85478-6", also="flu B, gripe B"),
)
# fmt: on

PANEL = {
    _("Arterial blood gases"): GASES,
    _("Chemistry"): CHEMISTRY,
    _("Blood count"): BLOOD_COUNT,
    _("Markers"): MARKERS,
    _("Infections, by PCR"): INFECTIONS,
}
ON_THE_PANEL = tuple(test for tests in PANEL.values() for test in tests)
TESTS = {test.code: test for test in (*ON_THE_PANEL, *OTHERS)}
BY_LOINC = {loinc: test for test in TESTS.values() for loinc in test.all_loincs}
BASIS_OF_LOINC = {
    **dict.fromkeys(("48065-7", "48067-3", "71427-9"), "FEU"),
    **dict.fromkeys(("48066-5", "48058-2"), "DDU"),
    **dict.fromkeys(("3094-0", "6299-2"), "BUN"),
    "3091-6": "urea",
}
# Words that add nothing to a test's name, as in "serum potassium"
OF_BLOOD = re.compile(r"\b(serum|plasma|blood|level|s[eé]ric[oa]|en sangre)\b", re.IGNORECASE)


def folded(text: str) -> str:
    """Letters and digits alone, so that "PaO₂" is "pao2"."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def named(name: str) -> Test | None:
    """By its code, or a name that people use for it."""
    return _BY_NAME.get(folded(name)) or _BY_NAME.get(folded(OF_BLOOD.sub("", name)))


def basis_of(name: str, loinc: str = "") -> str:
    """What a test's code or name says was measured: FEU, DDU, BUN, urea or nothing.

    The name "urea" says nothing, since it is used for BUN too.
    """
    by_name = "BUN" if "nitrogen" in folded(name) else basis_in(name).replace("urea", "")
    return BASIS_OF_LOINC.get(loinc, by_name)


_BY_NAME = {
    folded(name): test
    for test in TESTS.values()
    for name in filter(None, (test.code, test.name, *test.also.split(",")))
}
