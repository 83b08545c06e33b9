"""Keep the list of peers, and open associations with them."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TypedDict, TypeVar, Unpack

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _
from pydicom import uid
from pynetdicom import AE
from pynetdicom.association import Association

from backend.accounts.models import Facility, User
from backend.accounts.services import administers
from backend.audit.trail import record
from backend.core.errors import require
from backend.exchange.models import Delivery, Peer, Pull, Trouble
from backend.exchange.network import tls_context

E = TypeVar("E", Delivery, Pull)

CONNECT_SECONDS, ANSWER_SECONDS = 5, 30
FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=2), timedelta(minutes=5)
SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]


class ConnectionDetails(TypedDict):
    name: str
    host: str
    port: int | None
    issuer: str
    gets_results: bool
    uses_tls: bool


class PeerDetails(ConnectionDetails):
    ae_title: str


class PeerError(Exception):
    def __init__(self, trouble: Trouble) -> None:
        super().__init__(trouble.value)
        self.trouble = trouble


@transaction.atomic
def peer_create(actor: User, *, facility: Facility, **details: Unpack[PeerDetails]) -> Peer:
    """An administrator adds a scanner or a PACS.

    It is refused if another has its AE title and address, or if it lacks the port or certificates
    that its settings need.
    """
    require(administers(actor))
    peer = Peer(facility=facility, **details)
    _check(peer, details)
    peer.save()
    record(actor, "peer_create", peer)
    return peer


@transaction.atomic
def peer_edit(
    actor: User, peer: Peer, *, version: int, is_active: bool, **details: Unpack[PeerDetails]
) -> Peer:
    """An administrator changes a peer. It refuses what `peer_create` does, or an old `version`."""
    require(administers(actor))
    _check(peer, details)
    peer.edit(version, is_active=is_active, **details)
    record(actor, "peer_edit", peer)
    return peer


def known_caller(ae_title: str, address: str) -> Peer | None:
    named = Peer.objects.filter(ae_title__iexact=ae_title.strip(), is_active=True, account=None)
    return next((peer for peer in named if is_at(peer, address)), None)


def is_at(peer: Peer, address: str) -> bool:
    try:
        found = socket.getaddrinfo(peer.host, None)
    except (OSError, UnicodeError):
        return False
    return address.removeprefix("::ffff:") in {place[0] for *_, place in found}


@contextmanager
def associated(
    peer: Peer, sop_classes: list[str], answer_seconds: int = ANSWER_SECONDS
) -> Iterator[Association]:
    """Raises `PeerError` unless the peer accepts at least one of the classes."""
    entity = AE(settings.DICOM_AE_TITLE)
    entity.connection_timeout = entity.acse_timeout = CONNECT_SECONDS
    entity.dimse_timeout = entity.network_timeout = answer_seconds
    for sop_class in sop_classes:
        entity.add_requested_context(sop_class, SYNTAXES)
    try:
        tls = (tls_context(as_server=False), peer.host) if peer.uses_tls else None
        association = entity.associate(
            peer.host, peer.port or 0, ae_title=peer.ae_title, tls_args=tls
        )
    except (OSError, UnicodeError) as error:
        raise PeerError(Trouble.UNREACHED) from error
    if association.is_rejected:
        raise PeerError(Trouble.REJECTED)
    if not association.is_established:
        raise PeerError(Trouble.REFUSED if association.rejected_contexts else Trouble.UNREACHED)
    try:
        yield association
    except RuntimeError as error:
        raise PeerError(Trouble.UNREACHED) from error
    finally:
        association.release()


def claim(errand: E, lasts: timedelta) -> bool:
    """Claim an errand. If this process dies, it is due again after `lasts`."""
    same = type(errand).objects.filter(pk=errand.pk, due_at=errand.due_at)
    errand.attempts += 1
    return bool(same.update(due_at=timezone.now() + lasts, attempts=F("attempts") + 1))


def put_off(errand: Delivery | Pull, trouble: Trouble) -> datetime | None:
    """Record the trouble, and return when to retry: after 2 seconds, doubling up to 5 minutes."""
    wait = min(FIRST_RETRY * 2 ** min(errand.attempts - 1, 16), LONGEST_RETRY)
    errand.update(due_at=timezone.now() + wait, trouble=trouble)
    return errand.due_at


def check_connection(details: ConnectionDetails) -> None:
    if details["gets_results"] and not details["port"]:
        raise ValidationError({"port": _("Results need a port to go to.")})
    if details["uses_tls"] and not (settings.DICOM_CERTIFICATE and settings.DICOM_AUTHORITY):
        problem = _("First set LUNGLINE_DICOM_CERTIFICATE and LUNGLINE_DICOM_AUTHORITY.")
        raise ValidationError({"uses_tls": problem})


def _check(peer: Peer, details: PeerDetails) -> None:
    check_connection(details)
    same = Peer.objects.filter(ae_title__iexact=details["ae_title"], host=details["host"])
    if same.exclude(pk=peer.pk).exists():
        raise ValidationError({"ae_title": _("Another system has this AE title and address.")})
