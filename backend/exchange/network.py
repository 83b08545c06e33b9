"""What DICOM and HL7 connections share: TLS, and support for any number of sockets."""

import select
import ssl
from typing import Any

from django.conf import settings
from pynetdicom.transport import AssociationSocket


def is_receiving() -> bool:
    return bool(settings.DICOM_ADDRESS or settings.DICOM_TLS_ADDRESS)


def tls_context(*, as_server: bool) -> ssl.SSLContext:
    """Both sides must show a certificate from the site's own authority."""
    context = (
        _DeferredHandshakeContext(ssl.PROTOCOL_TLS_SERVER)
        if as_server
        else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    )
    context.minimum_version, context.verify_mode = ssl.TLSVersion.TLSv1_2, ssl.CERT_REQUIRED
    context.load_cert_chain(settings.DICOM_CERTIFICATE)
    context.load_verify_locations(settings.DICOM_AUTHORITY)
    return context


def allow_any_descriptor() -> None:
    """Make pynetdicom use `poll()`. With `select()` it takes sockets past 1,023 to be closed."""
    AssociationSocket.ready = property(_has_data)  # type: ignore[method-assign, assignment]


class _DeferredHandshakeContext(ssl.SSLContext):
    """Leaves the handshake to the connection's own thread, so a silent caller blocks no other."""

    def wrap_socket(self, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        options["do_handshake_on_connect"] = False
        return super().wrap_socket(*arguments, **options)


def _has_data(self: AssociationSocket) -> bool:
    if (connection := self.socket) is None or not self._is_connected:
        return False
    if connection.fileno() < 0:
        self.event_queue.put("Evt17")  # The transport has closed.
        return False
    (poll := select.poll()).register(connection, select.POLLIN)
    return bool(poll.poll(0) or (isinstance(connection, ssl.SSLSocket) and connection.pending()))
