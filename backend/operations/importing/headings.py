"""The four kinds of table, and the words by which their columns are known."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from inference.reading.tables import key

LONGEST_HEADING = 80

# Each column's heading in the template, and the other words that people use for it
HEADINGS: dict[str, tuple[Any, str]] = {
    "facility": (_("Facility"), "facility name, hospital, site, centro"),
    "time_zone": (_("Time zone"), "zona horaria"),
    "phone": (_("Phone"), "phone number, telephone, teléfono"),
    "emergency_number": (_("Emergency number"), "número de emergencias, emergencias"),
    "issuer": (_("Issuer"), "emisor"),
    "team": (_("Team"), "teams, team name, equipo, equipos"),
    "takes_referrals": (_("Takes referrals"), "acepta derivaciones"),
    "bed": (_("Bed"), "bed name, bed number, cama"),
    "type": (_("Type"), "kind, bed type, tipo"),
    "username": (_("Username"), "user, login, usuario, nombre de usuario"),
    "name": (_("Name"), "full name, nombre"),
    "role": (_("Role"), "rol, función"),
    "email": (_("E-mail"), "e-mail address, mail, correo, correo electrónico"),
    "is_lead": (_("Lead"), "team lead, responsable"),
    "on_call": (_("On call"), "de guardia"),
    "single_sign_on": (_("Single sign-on"), "SSO, inicio de sesión único"),
}


@dataclass(frozen=True)
class Table:
    title: Any
    marks: tuple[str, ...]  # Any of these columns says that a table is of this kind.
    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.needed + self.optional

    @property
    def summary(self) -> str:
        """Its headings, with those that can be left out in brackets."""
        return ", ".join(
            heading(name) if name in self.needed else f"({heading(name)})" for name in self.columns
        )


TABLES = {  # In an order such that rows refer only to earlier tables
    "facility": Table(
        _("Facilities"),
        ("time_zone",),
        ("facility", "time_zone", "phone", "emergency_number"),
        ("issuer",),
    ),
    "team": Table(_("Teams"), ("team",), ("facility", "team", "phone"), ("takes_referrals",)),
    "bed": Table(_("Beds"), ("bed",), ("team", "bed", "type"), ("facility",)),
    "staff": Table(
        _("Staff"),
        ("username", "role"),
        ("username", "name", "role"),
        ("facility", "email", "team", "is_lead", "on_call", "single_sign_on"),
    ),
}


def heading(column: str) -> str:
    return str(HEADINGS[column][0])


def column_headed(cell: str) -> str:
    """The column that these words name in any of our languages, or "". Brackets hold remarks."""
    if len(cell) > LONGEST_HEADING:
        return ""
    return _columns().get(key(re.sub(r"\([^()]*\)", "", cell)) or key(cell), "")


@cache
def _columns() -> dict[str, str]:
    found = {key(one): name for name, words in HEADINGS.items() for one in words[1].split(",")}
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            found |= {key(heading(name)): name for name in HEADINGS}
    return found
