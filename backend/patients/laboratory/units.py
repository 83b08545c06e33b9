"""Units, as UCUM and as laboratories spell them."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Context, Decimal

# A unit of D-dimer or of urea must also say what was measured.
BASES = ("FEU", "DDU", "BUN", "urea")
# So that 60 mmHg is 8 kPa, as everyone takes it to be, and not just under.
CONVERTED = Context(prec=3)

# Each UCUM code, and the other ways to write that amount, once `_plain` has been over them.
SPELLINGS = {
    "[pH]": "ph unit units phunits 1",
    "mm[Hg]": "torr",
    "kPa": "",
    "mmol/L": "mm meq/l mval/l",
    "umol/L": "",
    "g/L": "",
    "g/dL": "g% gm/dl gr/dl g/100ml",
    "mg/dL": "mg% mg/100ml",
    "mg/L": "ug/ml",
    "ug/L": "ng/ml",
    "ng/L": "pg/ml",
    "U/L": "iu/l ui/l",
    "ukat/L": "",
    "10*9/L": "103/ul 103/mm3 k/ul k/mm3 thou/ul thousand/ul mil/ul giga/l gpt/l /nl",
    "/uL": "/mm3 1/ul 106/l",
}


@dataclass(frozen=True)
class Unit:
    label: str  # As shown and stored
    ucum: str
    factor: str = "1"  # To its test's first unit
    loinc: str = ""  # Of the test when given in this unit, if that is not the test's first code
    is_coarse: bool = False  # Never given to three places, so that "1,250" is over a thousand

    @property
    def basis(self) -> str:
        return basis_in(self.label)

    def to_standard(self, value: Decimal) -> Decimal:
        return value if self.factor == "1" else CONVERTED.multiply(value, Decimal(self.factor))

    def from_standard(self, value: Decimal) -> Decimal:
        return value if self.factor == "1" else CONVERTED.divide(value, Decimal(self.factor))


def ucum_of(spelt: str) -> str:
    """The code of "x10^9/L", "mcg FEU/mL" or "mm[Hg]". Empty if it is no unit that we know."""
    if re.fullmatch(r"G/[lL]", spelt.strip()):  # Giga, unless the sender writes all in capitals
        return "G/L"
    return _BY_SPELLING.get(_plain(spelt), "")


def basis_in(text: str) -> str:
    return next((one for one in BASES if one.casefold() in text.casefold()), "")


def _plain(spelt: str) -> str:
    text = unicodedata.normalize("NFKC", spelt).casefold()
    text = re.sub(rf"{'|'.join(BASES)}|cells?|\{{.*?\}}|[\s\[\]()]", "", text, flags=re.IGNORECASE)
    text = re.sub("\u03bc|mc(?=[glm])|micro", "u", text).replace("cumm", "mm3")
    return re.sub(r"^[x\u00d7*]?10(?:[*^e]|\*\*)?(?=\d)", "10", text)


_BY_SPELLING = {
    spelt: code for code, others in SPELLINGS.items() for spelt in (_plain(code), *others.split())
}
