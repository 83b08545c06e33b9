"""The C-STORE receiver, for known callers only."""

import logging
import ssl
from typing import Any

from django.conf import settings
from django.db import close_old_connections
from pydicom import uid
from pynetdicom import AE, AllStoragePresentationContexts, _config, evt
from pynetdicom.events import Event
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from backend.exchange.intake import header_at, image_receive
from backend.exchange.models import Peer
from backend.exchange.network import tls_context
from backend.exchange.peers import known_caller
from inference import Refusal

logger = logging.getLogger(__name__)

# In order of preference, so that a sender with a choice never has to compress with loss.
SYNTAXES = [
    *(uid.JPEGLosslessSV1, uid.JPEGLossless, uid.JPEGLSLossless, uid.JPEG2000Lossless),
    *(uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.RLELossless),
    *(uid.DeflatedExplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.JPEG2000),
    *(uid.JPEGLSNearLossless, uid.JPEGExtended12Bit, uid.JPEGBaseline8Bit),
]
MOST_ASSOCIATIONS, MOST_PDU_BYTES = 20, 1024**2
STORED, NOT_AUTHORISED, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0, 0x0124, 0xA700, 0xC000
CALLER_NOT_RECOGNISED = (1, 1, 3)  # Permanent, by the service user, unknown AE title


_listening: dict[tuple[str, int], object] = {}


def listen() -> None:
    """Start listening on each configured address that this process does not yet listen on.

    Raises `OSError` if another program has the address.
    """
    _config.STORE_RECV_CHUNKED_DATASET = True  # To a file, since one object can be gigabytes
    handlers: Any = [(evt.EVT_REQUESTED, _admit), (evt.EVT_C_STORE, _store)]
    for address, is_tls in ((settings.DICOM_ADDRESS, False), (settings.DICOM_TLS_ADDRESS, True)):
        if address and address not in _listening:
            context = tls_context(as_server=True) if is_tls else None
            _listening[address] = _entity().start_server(
                address, block=False, ssl_context=context, evt_handlers=handlers
            )


def _entity() -> AE:
    entity = AE(settings.DICOM_AE_TITLE)
    entity.require_called_aet = True
    entity.maximum_associations, entity.maximum_pdu_size = MOST_ASSOCIATIONS, MOST_PDU_BYTES
    entity.add_supported_context(Verification)
    for context in AllStoragePresentationContexts:
        entity.add_supported_context(str(context.abstract_syntax), SYNTAXES)
    return entity


def _caller(event: Event) -> Peer | None:
    """The peer that is calling. None if it is unknown, or is set to use TLS and does not."""
    association: Any = event.assoc
    requestor = association.requestor
    peer = known_caller(requestor.primitive.calling_ae_title, requestor.address)
    is_secure = isinstance(association.dul.socket.socket, ssl.SSLSocket)
    return peer if peer and (is_secure or not peer.uses_tls) else None


def _admit(event: Event) -> None:
    peer = None
    try:
        peer = _caller(event)
    finally:  # pynetdicom would swallow an error here, and let the caller in.
        close_old_connections()
        if peer is None:
            logger.warning(
                "An unknown caller at %s was turned away.", event.assoc.requestor.address
            )
            event.assoc.acse.send_reject(*CALLER_NOT_RECOGNISED)
            event.assoc.kill()


def _store(event: Event) -> int:
    try:
        if (peer := _caller(event)) is None:
            return NOT_AUTHORISED
        header = header_at(event.dataset_path)
        image_receive(header, peer.facility, sender=peer.name, issuer=peer.issuer)
    except Refusal as refusal:
        logger.warning("An image was refused: %s", refusal.code)
        return CANNOT_UNDERSTAND
    except Exception:
        logger.exception("An image could not be stored.")
        return OUT_OF_RESOURCES  # The sender keeps it, and tries again.
    finally:
        close_old_connections()
    return STORED
