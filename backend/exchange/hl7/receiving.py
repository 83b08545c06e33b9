"""Store each message, file what can be filed, and only then acknowledge it."""

import logging
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from backend.core.errors import is_outage
from backend.exchange.hl7 import adt, alerts, results
from backend.exchange.hl7.fields import written_at
from backend.exchange.hl7.incoming import Incoming, Waits
from backend.exchange.hl7.reading import Fault, Message, Rejected
from backend.exchange.hl7.systems import sender_of
from backend.exchange.hl7.writing import acknowledgement
from backend.exchange.models import Hl7Message, Hold, System
from backend.patients.numbers import number_key

logger = logging.getLogger(__name__)


class Caller(NamedTuple):
    address: str
    is_secure: bool = False


def answer(block: bytes, caller: Caller) -> bytes:
    """Store and file a message, and return its acknowledgement, which may be a rejection.

    If the message could not be stored, this raises, so that nothing is acknowledged.
    """
    header, fault = header_of(block), None
    try:
        if header is None:
            raise Rejected(Fault.NOT_HL7)
        if (system := sender_of(header, *caller)) is None:
            raise Rejected(Fault.UNKNOWN_SENDER)
        receive(system, Message.from_bytes(block, system.character_set))
    except Rejected as rejected:
        fault = rejected.fault
        logger.warning("An HL7 message from %s was rejected: %s.", caller.address, fault.name)
    return acknowledgement(header, timezone.now(), fault)


def header_of(block: bytes) -> Message | None:
    """The MSH segment alone. It is enough for an answer, even if the rest cannot be read."""
    line = b"".join(block.lstrip()[:4096].splitlines()[:1])
    for readable in (line, line.decode("ascii", "ignore").encode()):
        with suppress(Rejected):
            return Message.from_bytes(readable)
    return None


def receive(system: System, message: Message) -> None:
    """Store and file each patient's part of a message.

    Raises `Rejected` unless it is a production ADT, or ORU with a patient, of version 2.
    """
    if not message.header(12).startswith("2."):
        raise Rejected(Fault.VERSION)
    if message.header(11).upper() in ("T", "D"):
        raise Rejected(Fault.NOT_PRODUCTION)
    if message.kind not in ("ADT", "ORU"):
        raise Rejected(Fault.TYPE)
    if message.kind == "ORU" and not message.all("PID"):
        raise Rejected(Fault.NO_PATIENT)
    for part in message.by_patient():
        _store(system, part)


def _store(system: System, message: Message) -> None:
    """Store and file it in one transaction. A repeat changes nothing.

    Repeats are rare, so the unique constraint finds them, and a new message needs no look-up.
    """
    now, key = timezone.now(), {"system": system, "digest": _digest(message)}
    facts = {
        "created_at": now,
        "kind": f"{message.kind}^{message.event}"[:7],
        "written_at": written_at(message, system, now),
        "visit": message.first("PV1")(19)[:64],
    }
    try:
        with transaction.atomic():
            attempt(Incoming(Hl7Message.objects.create(**key, **facts), message))
    except IntegrityError:
        if not Hl7Message.objects.filter(**key).exists():
            raise


def _digest(message: Message) -> str:
    """Identifies a message by its event, its control id and every segment after MSH.

    MSH-7 is left out, since a resend may change it. The control id alone would not do, since
    senders reuse them.
    """
    lines = (message.header(9, 2), message.header(10), *(one.line for one in message.segments[1:]))
    return sha256("\r".join(lines).encode()).hexdigest()


def attempt(incoming: Incoming) -> None:
    """File a message, or record why it waits. The caller has locked its row.

    Only an outage is raised. Any other fault makes this message wait, and the feed goes on.
    """
    number = ""
    try:
        with transaction.atomic():
            file(incoming)
        return
    except Waits as waits:
        hold, number = waits.hold, waits.number
    except ValidationError:
        hold = Hold.REFUSED
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("HL7 message %s could not be filed.", incoming.row.pk)
        hold = Hold.FAULT
    incoming.row.refresh_from_db()
    _leave_waiting(incoming, hold, number)


def file(incoming: Incoming) -> None:
    """Put a message on its chart, or delete it if it concerns no patient of ours.

    Raises `Waits` if none of it can be filed. Its text is kept only while some of it waits.
    """
    row, hold = incoming.row, None
    if incoming.message.kind == "ORU":
        chart, hold = results.file(incoming)
    else:
        chart = adt.file(incoming)
    if hold:
        row.update(patient=chart, results=row.results)
        _leave_waiting(incoming, hold)
    elif chart := chart or row.patient:
        finish(row, patient=chart, results=row.results, says_dead=incoming.person.is_dead)
    else:
        if row.hold:
            alerts.call_off(row)
        Hl7Message.objects.filter(pk=row.pk).delete()


def finish(row: Hl7Message, **values: object) -> None:
    """Mark it as dealt with: drop its text, and end any notices about it."""
    if row.hold:
        alerts.call_off(row)
    row.update(hold="", content="", number_key="", is_critical=False, **values)


def _leave_waiting(incoming: Incoming, hold: Hold, number: str = "") -> None:
    """Keep its text, and tell triage if the reason or the danger has changed."""
    row = incoming.row
    last_hold, was_critical = row.hold, row.is_critical
    row.update(
        hold=hold,
        content=incoming.message.text,
        number_key=number_key(number or next(iter(incoming.person.numbers), "")),
        is_critical=hold != Hold.EARLY and results.may_be_critical(incoming, hold),
        tried_at=timezone.now(),
    )
    if (last_hold, was_critical) == (hold, row.is_critical):
        return
    if (last_hold and hold == Hold.EARLY) or (was_critical and not row.is_critical):
        alerts.call_off(row)
    if hold != Hold.EARLY:
        alerts.tell_triage(row)
