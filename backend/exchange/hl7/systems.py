"""Keep the list of HL7 systems and their tables of codes, and recognise them when they call."""

from typing import Unpack
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from backend.accounts.models import Facility, User
from backend.accounts.roles import Role
from backend.accounts.services import administers
from backend.audit.trail import record
from backend.core.errors import require
from backend.exchange.hl7.reading import Message
from backend.exchange.models import Hl7Message, LabCode, System
from backend.exchange.peers import ConnectionDetails, check_connection, is_at
from backend.inbox.models import Notification
from backend.inbox.services import mark_read
from backend.inbox.wording import Notice


class SystemDetails(ConnectionDetails):
    application: str
    site: str
    units: str
    time_zone: str
    character_set: str


@transaction.atomic
def system_create(actor: User, *, facility: Facility, **details: Unpack[SystemDetails]) -> System:
    """An administrator adds an HL7 system, with an account that has triage's rights.

    The account cannot sign in, and gets no work. It is refused if its messages could not be told
    from another system's, or if it lacks the port or certificates that its settings need.
    """
    require(administers(actor))
    system = System(facility=facility, **details)
    _check(system, details)
    account = User(username=f"hl7-{uuid4().hex[:12]}", name=system.name, facility=facility)
    account.role, account.is_active, account.is_system = Role.TRIAGE, False, True
    account.set_unusable_password()
    account.save()
    system.account = account
    system.save()
    record(actor, "system_create", system)
    return system


@transaction.atomic
def system_edit(
    actor: User, system: System, *, version: int, is_active: bool, **details: Unpack[SystemDetails]
) -> System:
    """An administrator changes a system, and its waiting messages are tried again.

    It refuses what `system_create` does, and a `version` that is out of date.
    """
    require(administers(actor))
    _check(system, details)
    system.edit(version, is_active=is_active, **details)
    system.actor.update(name=system.name)
    record(actor, "system_edit", system)
    _retry_its_messages(system)
    return system


@transaction.atomic
def code_add(actor: User, system: System, *, code: str, meaning: str, unit: str) -> LabCode:
    """An administrator adds a code to a system's table. One that is there already is refused."""
    require(administers(actor))
    entry, is_new = LabCode.objects.get_or_create(system=system, code=code)
    if not is_new:
        raise ValidationError({"code": _("This code is in the table already.")})
    return code_edit(actor, entry, version=entry.version, meaning=meaning, unit=unit)


@transaction.atomic
def code_edit(actor: User, entry: LabCode, *, version: int, meaning: str, unit: str) -> LabCode:
    """An administrator says what a code means, and the system's waiting messages are retried.

    Results that are already on charts do not change. An outdated `version` is refused.
    """
    require(administers(actor))
    entry.edit(version, meaning=meaning, unit=unit)
    record(actor, "code_edit", entry)
    _retry_its_messages(entry.system)
    if not entry.system.codes.filter(meaning="").exists():
        mark_read(Notification.objects.filter(about=entry.system_id, code=Notice.CODES_WAIT))
    return entry


def is_known(address: str, is_secure: bool) -> bool:
    """Whether any system that is in use may call from this address."""
    return any(is_at(system, address) for system in _in_use(is_secure))


def sender_of(header: Message, address: str, is_secure: bool) -> System | None:
    """The system that matches this address, MSH-3 and MSH-4. None unless exactly one does.

    Each field may give a name or a universal id. A system whose MSH-4 is set is preferred.
    """
    application, site = ({header.header(n, part).casefold() for part in (1, 2)} for n in (3, 4))
    found = [
        system
        for system in _in_use(is_secure)
        if system.application.casefold() in application
        and (not system.site or system.site.casefold() in site)
        and is_at(system, address)
    ]
    found = [system for system in found if system.site] or found
    return found[0] if len(found) == 1 else None


def _in_use(is_secure: bool) -> QuerySet[System]:
    """The active systems. On a connection without TLS, not those that are set to use it."""
    in_use = System.objects.filter(is_active=True, account__isnull=False)
    return (in_use if is_secure else in_use.filter(uses_tls=False)).select_related(
        "facility", "account"
    )


def _retry_its_messages(system: System) -> None:
    Hl7Message.objects.filter(system=system).exclude(hold="").update(tried_at=None)


def _check(system: System, details: SystemDetails) -> None:
    """Refuse a system whose messages could not be told from another's.

    One engine often sends for several facilities, and then only MSH-4 says which is meant.
    """
    check_connection(details)
    alike = System.objects.filter(application__iexact=details["application"], host=details["host"])
    for other in alike.exclude(pk=system.pk):
        is_same = other.site.casefold() == details["site"].casefold()
        if is_same or (other.facility != system.facility and not (other.site and details["site"])):
            problem = _("%(name)s has this application and address. Give each its own MSH-4.")
            raise ValidationError({"site": problem % {"name": other.name}})
