"""API tokens: issue, check and revoke."""

import hashlib
import secrets

from django.db import transaction
from django.utils import timezone

from backend.accounts.models import Token, User
from backend.audit.trail import record
from backend.core import live
from backend.core.errors import require


@transaction.atomic
def token_issue(actor: User, *, name: str) -> Token:
    """Make a token with all the actor's rights. Only the object returned has its `secret`."""
    secret = secrets.token_urlsafe(32)
    token = Token.objects.create(user=actor, name=name, digest=_digest(secret))
    token.secret = secret
    record(actor, "token_issue", token)
    return token


def owns(actor: User, token: Token) -> bool:
    return token.user_id == actor.pk


@transaction.atomic
def token_revoke(actor: User, token: Token) -> None:
    """For its owner. The token stops working at once, and their sockets are closed."""
    require(owns(actor, token))
    token.update(revoked_at=timezone.now())
    record(actor, "token_revoke", token)
    live.hang_up(actor.pk)


def live_token(secret: str) -> Token | None:
    """None if the token is unknown or revoked, or its owner can no longer sign in."""
    tokens = Token.objects.select_related("user__facility")
    token = tokens.filter(digest=_digest(secret), revoked_at=None).first()
    return token if token and token.user.can_sign_in else None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
