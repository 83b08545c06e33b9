"""The MLLP receiver, for known senders only. Each connection has a thread."""

import logging
import socket
import socketserver
import ssl
import threading
from collections import Counter
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import close_old_connections, connections
from django.utils import timezone

from backend.core.stack import with_room
from backend.exchange.hl7 import mllp
from backend.exchange.hl7.reading import Fault
from backend.exchange.hl7.receiving import Caller, answer, header_of
from backend.exchange.hl7.systems import is_known
from backend.exchange.hl7.writing import acknowledgement
from backend.exchange.network import tls_context

logger = logging.getLogger(__name__)

MOST_CONNECTIONS, MOST_FROM_ONE_ADDRESS = 50, 20
IDLE_SECONDS, HANDSHAKE_SECONDS = 3600, 10

_listening: dict[tuple[str, int], "Listener"] = {}


def is_listening_wanted() -> bool:
    return bool(settings.HL7_ADDRESS or settings.HL7_TLS_ADDRESS)


def listen() -> None:
    """Start listening on each configured address that this process does not yet listen on.

    Raises `OSError` if another program has the address.
    """
    for address, is_tls in ((settings.HL7_ADDRESS, False), (settings.HL7_TLS_ADDRESS, True)):
        if address and address not in _listening:
            _listening[address] = Listener(address, tls_context(as_server=True) if is_tls else None)
            threading.Thread(target=_listening[address].serve_forever, daemon=True).start()


class Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = MOST_CONNECTIONS

    def __init__(self, address: tuple[str, int], tls: ssl.SSLContext | None) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self.tls, self.callers, self.counting = tls, Counter[str](), threading.Lock()
        super().__init__(address, socketserver.BaseRequestHandler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        host = client_address[0]
        with self.counting:
            has_room = self.callers.total() < MOST_CONNECTIONS
            if has_room and self.callers[host] < MOST_FROM_ONE_ADDRESS:
                self.callers[host] += 1
                return True
        logger.warning("An HL7 caller at %s was turned away: too many connections.", host)
        return False

    def finish_request(self, request: Any, client_address: Any) -> None:
        caller = Caller(client_address[0], is_secure=self.tls is not None)
        try:
            self._admit(request, caller)
        finally:
            with self.counting:
                self.callers -= Counter([caller.address])
            connections.close_all()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Close the connection with no acknowledgement, so that the sender tries again."""
        logger.exception("An HL7 message from %s could not be stored.", client_address[0])

    def _admit(self, connection: socket.socket, caller: Caller) -> None:
        if not is_known(*caller):
            logger.warning("An unknown HL7 caller at %s was turned away.", caller.address)
            return
        close_old_connections()
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        try:
            if self.tls:
                connection.settimeout(HANDSHAKE_SECONDS)
                connection = self.tls.wrap_socket(connection, server_side=True)
                connection.do_handshake()
            with_room(_converse, connection, caller)
        except ssl.SSLError:
            logger.warning("TLS with the HL7 caller at %s failed.", caller.address)
        finally:
            connection.close()


def _converse(connection: socket.socket, caller: Caller) -> None:
    with suppress(TimeoutError, ConnectionError):
        try:
            for block in mllp.blocks(connection, IDLE_SECONDS):
                mllp.send(connection, answer(block, caller))
                if connections["default"].vendor != "sqlite":  # Return it to PostgreSQL's pool.
                    connections.close_all()
        except mllp.Oversized as error:
            logger.warning("An HL7 message from %s was too large.", caller.address)
            header = header_of(error.first_line)
            mllp.send(connection, acknowledgement(header, timezone.now(), Fault.TOO_LARGE))
