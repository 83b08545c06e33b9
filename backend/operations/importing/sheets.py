"""Find the tables in a spreadsheet. Each is known by its headings, in either language."""

import re
from collections.abc import Iterator

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from inference.reading import tables
from inference.reading.tables import Grid, key

MOST_ENTRIES = 5000
# Its `kind`, `where` it is in the file, and its cells by column
Entry = dict[str, str]

HEADINGS = {
    "facility": "facility, facility name, hospital, site, centro",
    "time_zone": "time zone, zona horaria",
    "phone": "phone, phone number, telephone, teléfono",
    "emergency_number": "emergency number, número de emergencias, emergencias",
    "issuer": "issuer, emisor",
    "team": "team, teams, team name, equipo, equipos",
    "takes_referrals": "takes referrals, acepta derivaciones",
    "bed": "bed, bed name, bed number, cama",
    "type": "type, kind, bed type, tipo",
    "username": "username, user, login, usuario, nombre de usuario",
    "name": "name, full name, nombre",
    "role": "role, rol, función",
    "email": "e-mail, e-mail address, mail, correo, correo electrónico",
    "is_lead": "lead, team lead, responsable",
    "on_call": "on call, de guardia",
    "single_sign_on": "single sign-on, SSO, inicio de sesión único",
}
COLUMNS = {key(word): name for name, words in HEADINGS.items() for word in words.split(",")}
# Each kind of table, and the column that marks it. Staff and beds also name a team.
MARKS = {"staff": "username", "bed": "bed", "facility": "time_zone", "team": "team"}


def entries_in(content: bytes) -> tuple[list[Entry], list[str]]:
    """Also the sheets and the columns that are left unread. Raises `ValidationError`."""
    try:
        for sheets in tables.readings(content):
            entries, unread = list[Entry](), list[str]()
            for title, grid in sheets.items():
                found = list(_entries(title, grid, unread))
                entries += found
                unread += [title] if not found and any(map(any, grid)) else []
            if len(entries) > MOST_ENTRIES:
                raise tables.LargeTableError
            if entries:
                return entries, list(dict.fromkeys(unread))
    except tables.LargeTableError:
        problem = _("Import up to %(count)s rows at a time.") % {"count": MOST_ENTRIES}
        raise ValidationError(problem) from None
    except tables.UnreadableTableError:
        raise ValidationError(_("This file cannot be read. Save it as CSV or xlsx.")) from None
    raise ValidationError(_("No table with these headings was found. Save it as CSV or xlsx."))


def _entries(title: str, grid: Grid, unread: list[str]) -> Iterator[Entry]:
    """One table may follow another, under headings of its own."""
    kind, columns = "", dict[str, int]()
    for number, row in enumerate(grid, 1):
        cells = [" ".join(cell.split()) for cell in row]
        where = f"{title} {number}".strip()
        names = [COLUMNS.get(key(re.sub(r"\(.*\)", "", cell))) if cell else None for cell in cells]
        if found := _kind_headed(names):
            kind, columns = found, {name: at for at, name in enumerate(names) if name}
            if len(columns) < len(list(filter(None, names))):
                raise ValidationError(
                    _("Row %(row)s has two columns for one thing.") % {"row": where}
                )
            unread += [cell for cell, name in zip(cells, names, strict=True) if cell and not name]
        elif kind and any(cells):
            values = {name: "".join(cells[at : at + 1]) for name, at in columns.items()}
            yield values | {"kind": kind, "where": where}


def _kind_headed(names: list[str | None]) -> str:
    """A member of staff can be called "lead", and have the role "team". That is not a heading."""
    known = set(filter(None, names))
    if len(known) < 3 or not known & {"phone", "type", "time_zone", "role", "name"}:
        return ""
    return next((kind for kind, mark in MARKS.items() if mark in known), "")
