"""The errors by which a service refuses. For bad input it raises Django's `ValidationError`."""

import errno

from django.core.exceptions import PermissionDenied
from django.db import InterfaceError, OperationalError
from django.utils.translation import gettext as _


class Conflict(Exception):  # noqa: N818 - named for its HTTP status
    """The record is no longer as the user saw it. The message says what changed."""


class Overtaken(Conflict):
    """A conflict with the general message that someone else changed the record first."""

    def __init__(self) -> None:
        super().__init__(_("Someone else changed this while you were working on it."))


class KeyReused(Exception):  # noqa: N818 - an answer to the client
    """An `Idempotency-Key` came again, with another request."""


def is_outage(error: BaseException) -> bool:
    """Whether the database or file store is down, or the disk full. The request is not at fault."""
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    is_from_s3 = type(error).__module__.startswith(("boto3", "botocore", "s3transfer"))
    return is_full or is_from_s3 or isinstance(error, OperationalError | InterfaceError)


def require(permitted: bool) -> None:
    if not permitted:
        raise PermissionDenied
