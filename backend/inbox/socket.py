"""The websocket at /ws/."""

import asyncio
import json
from contextlib import suppress
from typing import Any

from channels.auth import AuthMiddlewareStack
from channels.db import database_sync_to_async

from backend.inbox.hub import Hub, Line
from backend.inbox.listeners import lapsed, listener_of

PATH = "/ws/"
REFUSE = {"type": "websocket.close"}


class Updates:
    """An ASGI application. When the hub is full it refuses with no query, and so stays quick."""

    def __init__(self) -> None:
        self._hub = Hub()
        self._signed_in: Any = AuthMiddlewareStack(self._serve)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await receive()
        if scope["path"] == PATH and await self._hub.is_open():
            await self._signed_in(scope, receive, send)
        else:
            await send(REFUSE)

    async def _serve(self, scope: Any, receive: Any, send: Any) -> None:
        if not (listener := await database_sync_to_async(listener_of)(scope)):
            await send(REFUSE)
            return
        with self._hub.line_for(listener) as line:
            # Checked after joining, so that a removal in between is not missed.
            if line is None or await database_sync_to_async(lapsed)([listener]):
                await send(REFUSE)
                return
            await send({"type": "websocket.accept"})
            sending = asyncio.create_task(_send_updates(line, send))
            try:
                while (await receive())["type"] != "websocket.disconnect":
                    pass  # Clients have nothing to say here.
            finally:
                sending.cancel()


async def _send_updates(line: Line, send: Any) -> None:
    with suppress(OSError):  # The client has gone.
        while isinstance(item := await line.outbox.get(), str):
            text = json.dumps({"type": "changed", "topic": item})
            await send({"type": "websocket.send", "text": text})
        await send({"type": "websocket.close", "code": item})
