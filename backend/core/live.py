"""Tell open pages that something changed. They then fetch whatever they may see."""

import asyncio
from collections.abc import Iterable
from uuid import UUID

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.db import transaction

INBOX, SLICE = "inbox", "slice"  # Topics. `SLICE`: a presenter has moved to another image.
HUBS = "hubs"  # The layer's one group. Each web process is in it, and knows its own sockets.
SEND_SECONDS = 3


def user_group(pk: UUID) -> str:
    return f"user.{pk}"


def team_group(pk: UUID) -> str:
    return f"team.{pk}"


def facility_group(pk: UUID) -> str:
    return f"facility.{pk}"


def announce(groups: Iterable[str], *topics: object) -> None:
    """Each topic is an opaque id, `INBOX` or `SLICE`. Nothing else ever crosses the socket."""
    if (groups := set(groups)) and topics:
        _send_on_commit(groups, {"type": "changed", "topics": sorted(map(str, topics))})


def hang_up(user_pk: UUID) -> None:
    """Close a user's sockets, after the commit. They reconnect with the user's new rights."""
    _send_on_commit({user_group(user_pk)}, {"type": "hang_up"})


def _send_on_commit(groups: set[str], message: dict[str, object]) -> None:
    async def send() -> None:
        layer = get_channel_layer()
        assert layer is not None
        async with asyncio.timeout(SEND_SECONDS):
            await layer.group_send(HUBS, message | {"groups": sorted(groups)})

    def send_now() -> None:
        async_to_sync(send)()

    # The change is committed by then. If the layer is down, pages catch up by polling.
    transaction.on_commit(send_now, robust=True)
