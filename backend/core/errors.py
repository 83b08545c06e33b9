"""How a service says no. Bad input is Django's own `ValidationError`."""

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _


class Conflict(Exception):  # noqa: N818 - named for its HTTP status
    """The record is no longer as the user saw it. The message says what changed."""


class Overtaken(Conflict):
    """A conflict of which no more can be said than that someone else got there first."""

    def __init__(self) -> None:
        super().__init__(_("Someone else changed this while you were working on it."))


class KeyReused(Exception):  # noqa: N818 - an answer to the client
    """An `Idempotency-Key` came again, with another request."""


def require(permitted: bool) -> None:
    if not permitted:
        raise PermissionDenied
