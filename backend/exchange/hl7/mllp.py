"""MLLP: each message is a block between two marks. It imports no Django."""

import socket
import time
from collections.abc import Iterator

START, END = b"\x0b", b"\x1c"
MOST_BYTES = 8 * 1024**2  # A result can have a PDF in it.
BLOCK_SECONDS = 60  # From its first byte to its last


class Oversized(Exception):  # noqa: N818 - named for what it found
    def __init__(self, first_line: bytes) -> None:
        super().__init__()
        self.first_line = first_line


def send(connection: socket.socket, message: bytes) -> None:
    connection.settimeout(BLOCK_SECONDS)
    connection.sendall(START + message + END + b"\r")


def blocks(connection: socket.socket, idle_seconds: float) -> Iterator[bytes]:
    """Yield each message until the other side closes. Stray bytes and cut blocks are dropped.

    Raises `TimeoutError`. Raises `Oversized` only after the whole block has come, since a sender
    does not read the answer before then.
    """
    block: bytearray | None = None
    deadline = time.monotonic() + idle_seconds
    while True:
        connection.settimeout(max(0.001, deadline - time.monotonic()))
        if not (received := connection.recv(65536)):
            return
        if time.monotonic() > deadline:
            raise TimeoutError
        for number, piece in enumerate(received.split(END)):
            if number and block is not None:
                if len(block) > MOST_BYTES:
                    raise Oversized(bytes(block[:4096].splitlines()[0]))
                yield bytes(block)
                block, deadline = None, time.monotonic() + idle_seconds
            if START in piece:
                if block is None:
                    deadline = time.monotonic() + BLOCK_SECONDS
                block, piece = bytearray(), piece.rpartition(START)[2]
            if block is not None and len(block) <= MOST_BYTES:
                block += piece
