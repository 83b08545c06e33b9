"""Who may hold a socket, and what they hear. Browsers bring their session, and others a ticket."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, urlsplit
from uuid import UUID

from django.conf import settings
from django.contrib.sessions.models import Session
from django.core import signing
from django.db.models import Q
from django.utils import timezone

from backend.accounts.middleware import lacks_second_factor
from backend.accounts.models import Membership, Token, User
from backend.accounts.roles import DESK_ROLES
from backend.core import live

TICKET_SECONDS = 60

_signer = signing.TimestampSigner(salt="socket ticket")


@dataclass(frozen=True)
class Listener:
    user_pk: UUID
    key: str | UUID  # Their session's key, or else their token's id
    groups: frozenset[str]


def issue_ticket(token: Token) -> str:
    return _signer.sign(str(token.pk))


def listener_of(scope: Any) -> Listener | None:
    ticket = parse_qs(scope["query_string"].decode("latin-1")).get("ticket")
    found = _ticket_holder(ticket[0]) if ticket else _session_holder(scope)
    groups = _groups_of([found[0]]).get(found[0]) if found else None
    return Listener(found[0], found[1], groups) if found and groups else None


def lapsed(listeners: Sequence[Listener]) -> set[Listener]:
    """Those whose session or token has ended, or whose groups have changed. Four queries."""
    keys = [one.key for one in listeners]
    sessions = Session.objects.filter(
        pk__in=[key for key in keys if isinstance(key, str)], expire_date__gt=timezone.now()
    )
    tokens = Token.objects.filter(pk__in=[k for k in keys if isinstance(k, UUID)], revoked_at=None)
    working = {*sessions.values_list("pk", flat=True), *tokens.values_list("pk", flat=True)}
    groups = _groups_of([one.user_pk for one in listeners])
    return {
        one for one in listeners if one.key not in working or groups.get(one.user_pk) != one.groups
    }


def _groups_of(user_pks: list[UUID]) -> dict[UUID, frozenset[str]]:
    """The socket groups of each user. Users who cannot sign in are left out."""
    teams = defaultdict(list)
    for user, team in Membership.objects.filter(user__in=user_pks).values_list("user", "team"):
        teams[user].append(live.team_group(team))
    lasting = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    users = User.objects.filter(lasting, pk__in=user_pks, is_active=True).order_by()
    groups: dict[UUID, frozenset[str]] = {}
    for pk, role, *places in users.values_list("pk", "role", "facility", "also_at"):
        desks = [live.facility_group(place) for place in places if place and role in DESK_ROLES]
        groups[pk] = frozenset([live.user_group(pk), *teams[pk], *desks, *groups.get(pk, ())])
    return groups


def _ticket_holder(ticket: str) -> tuple[UUID, UUID] | None:
    try:
        token = UUID(_signer.unsign(ticket, max_age=TICKET_SECONDS))
    except signing.BadSignature:
        return None
    return Token.objects.filter(pk=token).values_list("user", "pk").first()


def _session_holder(scope: Any) -> tuple[UUID, str] | None:
    """Any site can make a browser send its cookie here, so the origin must be our own."""
    headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
    origin, user = headers.get(b"origin", ""), scope["user"]
    is_proxied = origin in settings.CSRF_TRUSTED_ORIGINS
    is_ours = is_proxied or urlsplit(origin).netloc == headers.get(b"host")
    if not (is_ours and user and user.is_authenticated) or lacks_second_factor(user):
        return None
    return user.pk, scope["session"].session_key
