"""The websocket at /ws/. Browsers bring their session; other clients bring a ticket."""

from typing import Any
from urllib.parse import parse_qs, urlsplit
from uuid import UUID

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core import signing
from django.utils import timezone

from backend.accounts.middleware import lacks_second_factor
from backend.accounts.models import DESK_ROLES, Token, User
from backend.core import live

TICKET_SECONDS = 60
ACCESS_CHANGED = 4401  # The close code. A client that may still connect simply does so again.

_signer = signing.TimestampSigner(salt="socket ticket")


def issue_ticket(token: Token) -> str:
    return _signer.sign(str(token.pk))


def groups_of(user: User) -> list[str]:
    groups = [live.user_group(user.pk), *map(live.team_group, user.team_ids)]
    if user.facility_id and user.role in DESK_ROLES:
        groups.append(live.facility_group(user.facility_id))
    return groups


class Updates(AsyncJsonWebsocketConsumer):
    token_pk: UUID | None = None
    user: User

    async def connect(self) -> None:
        self.groups = await self._admit()
        for group in self.groups:
            await self.channel_layer.group_add(group, self.channel_name)
        # Checked after joining, so that a removal in between is not missed.
        if self.groups and await self._still_signed_in():
            await self.accept()
        else:
            await self.close()

    async def receive(self, *_: Any, **__: Any) -> None:
        """Clients have nothing to say here."""

    async def changed(self, message: dict[str, str]) -> None:
        if await self._still_signed_in():
            await self.send_json(message)
        else:
            await self.close(ACCESS_CHANGED)

    async def hang_up(self, _message: dict[str, str]) -> None:
        await self.close(ACCESS_CHANGED)

    @database_sync_to_async
    def _admit(self) -> list[str]:
        ticket = parse_qs(self.scope["query_string"].decode("latin-1")).get("ticket")
        user = self._ticket_holder(ticket[0]) if ticket else self._session_user()
        if user is None:
            return []
        self.user = user
        return groups_of(user)

    def _ticket_holder(self, ticket: str) -> User | None:
        try:
            self.token_pk = UUID(_signer.unsign(ticket, max_age=TICKET_SECONDS))
        except signing.BadSignature:
            return None
        return User.objects.filter(tokens=self.token_pk).first()

    def _session_user(self) -> User | None:
        """Any site can make a browser send its cookie here, so the origin must be our own."""
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        origin, user = headers.get(b"origin", ""), self.scope["user"]
        is_proxied = origin in settings.CSRF_TRUSTED_ORIGINS
        is_ours = is_proxied or urlsplit(origin).netloc == headers.get(b"host")
        if not (is_ours and user and user.is_authenticated) or lacks_second_factor(user):
            return None
        return User.objects.get(pk=user.pk)

    @database_sync_to_async
    def _still_signed_in(self) -> bool:
        user = User.objects.get(pk=self.user.pk)
        if self.token_pk:
            has_key = Token.objects.filter(pk=self.token_pk, revoked_at=None).exists()
        else:
            key = self.scope["session"].session_key
            has_key = Session.objects.filter(pk=key, expire_date__gt=timezone.now()).exists()
        return has_key and user.can_sign_in and set(groups_of(user)) == set(self.groups or ())


class Refuse(AsyncJsonWebsocketConsumer):
    """For any other path."""

    async def connect(self) -> None:
        await self.close()
