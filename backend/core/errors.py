"""How a service says no. Bad input is Django's own `ValidationError`."""

from django.core.exceptions import PermissionDenied


class Conflict(Exception):  # noqa: N818 - named for its HTTP status
    """The record is no longer as the user saw it. The message says what changed."""


class KeyReused(Exception):  # noqa: N818 - an answer to the client
    """An `Idempotency-Key` came again, with another request."""


def require(permitted: bool) -> None:
    if not permitted:
        raise PermissionDenied
