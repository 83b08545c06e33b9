"""Encrypt a backup with age, to public keys, so that the server holds nothing that opens it."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyrage

HEADER = b"age-encryption.org/"


class BadKey(Exception):  # noqa: N818 - an answer to the operator
    """Its message says what is wrong with a key."""


def recipients_from(public_keys: Iterable[str]) -> list[Any]:
    try:
        return [pyrage.x25519.Recipient.from_str(key.strip()) for key in public_keys]
    except pyrage.RecipientError:
        raise BadKey("A public key begins with age1, as `age-keygen` prints it.") from None


@contextmanager
def encrypting(file: IO[bytes], recipients: list[Any]) -> Iterator[IO[bytes]]:
    """What the block writes reaches `file` encrypted, and never touches a disk before that."""
    reader, writer = os.pipe()

    def encrypt() -> None:
        with os.fdopen(reader, "rb") as plain:
            pyrage.encrypt_io(plain, file, recipients)

    with ThreadPoolExecutor(1) as thread:
        encrypted = thread.submit(encrypt)
        try:
            with os.fdopen(writer, "wb") as plain:
                yield plain
        finally:
            encrypted.result()  # Raises the cause of a broken pipe, such as a full disk


def decrypt(file: IO[bytes], into: IO[bytes], key_file: Path) -> None:
    """Raises `BadKey`, also if `file` is damaged."""
    lines = [line.strip() for line in key_file.read_text(errors="replace").splitlines()]
    try:
        keys = [pyrage.x25519.Identity.from_str(one) for one in lines if one and one[0] != "#"]
        pyrage.decrypt_io(file, into, keys)
    except pyrage.IdentityError:
        raise BadKey(f"{key_file} is not a key file from `age-keygen`.") from None
    except (pyrage.DecryptError, OSError) as error:
        raise BadKey(f"It is damaged, or was not encrypted to this key: {error}") from None
