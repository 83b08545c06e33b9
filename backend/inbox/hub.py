"""Pass word of changes from the channel layer to this process's sockets, with no query.

A socket that may have missed something is closed. Its page then catches up, and polls meanwhile.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from dataclasses import dataclass, field
from typing import Any

from asgiref.sync import ThreadSensitiveContext
from channels.db import database_sync_to_async
from channels.layers import get_channel_layer
from django.conf import settings

from backend.core import live
from backend.inbox.listeners import Listener, lapsed

logger = logging.getLogger(__name__)

ACCESS_CHANGED, MAY_HAVE_MISSED = 4401, 1013  # Close codes
MOST_UNSENT = 200  # Topics, for one socket
ECHO_EVERY_SECONDS, DEAF_AFTER_SECONDS, START_SECONDS = 5, 20, 3
CHECK_EVERY_SECONDS, CHECK_AT_ONCE = 60, 500


@dataclass(eq=False)
class Line:
    """The hub's end of one socket. Its `outbox` holds topics, and finally a close code."""

    listener: Listener
    outbox: asyncio.Queue[str | int] = field(default_factory=asyncio.Queue)

    def tell(self, topic: str) -> None:
        """Queue a topic. A socket with too many unsent topics is closed instead."""
        if self.outbox.qsize() <= MOST_UNSENT:
            self.outbox.put_nowait(topic if self.outbox.qsize() < MOST_UNSENT else MAY_HAVE_MISSED)

    def close(self, code: int) -> None:
        self.outbox.put_nowait(code)


class Hub:
    def __init__(self) -> None:
        self._lines: set[Line] = set()
        self._by_group: dict[str, set[Line]] = defaultdict(set)
        self._is_hearing = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    async def is_open(self) -> bool:
        """Whether the hub has room, and is receiving messages. The first call starts it."""
        self._task = self._task or asyncio.create_task(self._run(), context=Context())
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_hearing.wait(), START_SECONDS)
        return self._has_room()

    @contextmanager
    def line_for(self, listener: Listener) -> Iterator[Line | None]:
        """Add a socket for the block. Yields None if the hub is full, or is not receiving."""
        if not self._has_room():
            yield None
            return
        self._lines.add(line := Line(listener))
        for group in listener.groups:
            self._by_group[group].add(line)
        try:
            yield line
        finally:
            self._lines.remove(line)
            for group in listener.groups:
                self._by_group[group].remove(line)
                if not self._by_group[group]:
                    del self._by_group[group]

    def _has_room(self) -> bool:
        return self._is_hearing.is_set() and len(self._lines) < settings.MOST_SOCKETS

    async def _run(self) -> None:
        # Its own thread, so that the embedded layer never waits behind a crowd that is connecting.
        async with ThreadSensitiveContext():
            while True:
                try:
                    await self._listen()
                except Exception:
                    logger.exception("Live updates are down. Pages poll until they are back.")
                self._is_hearing.clear()
                for line in self._lines:
                    line.close(MAY_HAVE_MISSED)
                await asyncio.sleep(1)

    async def _listen(self) -> None:
        layer: Any = get_channel_layer()
        channel = await layer.new_channel()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_echoing(layer, channel))
            tasks.create_task(self._keep_checking())
            while True:
                self._deliver(await asyncio.wait_for(layer.receive(channel), DEAF_AFTER_SECONDS))

    def _deliver(self, message: dict[str, Any]) -> None:
        if message["type"] == "echo":
            self._is_hearing.set()
            return
        for line in {one for group in message["groups"] for one in self._by_group.get(group, ())}:
            if message["type"] == "hang_up":
                line.close(ACCESS_CHANGED)
            else:
                for topic in message["topics"]:
                    line.tell(topic)

    async def _keep_echoing(self, layer: Any, channel: str) -> None:
        """Send ourselves a message now and then. If none arrives, the channel layer is down."""
        while True:
            await layer.group_add(live.HUBS, channel)  # Again, since a membership expires
            await layer.send(channel, {"type": "echo"})
            await asyncio.sleep(ECHO_EVERY_SECONDS)

    async def _keep_checking(self) -> None:
        """Close sockets whose session or access has ended, in case no `hang_up` said so."""
        while True:
            await asyncio.sleep(CHECK_EVERY_SECONDS)
            lines = list(self._lines)
            for start in range(0, len(lines), CHECK_AT_ONCE):
                some = lines[start : start + CHECK_AT_ONCE]
                ended = await database_sync_to_async(lapsed)([line.listener for line in some])
                for line in (line for line in some if line.listener in ended):
                    line.close(ACCESS_CHANGED)
