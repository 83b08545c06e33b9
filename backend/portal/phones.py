"""Remember a patient's or carer's phone, and forget it."""

import re

from django.contrib.sessions.models import Session
from django.http import HttpRequest

from backend.accounts.middleware import IS_REMEMBERED, REMEMBERED_SECONDS
from backend.accounts.models import User
from backend.audit.trail import record
from backend.core import live
from backend.core.errors import require
from backend.home.models import Pass
from backend.home.passes import may_revoke
from backend.patients.changes import holding
from backend.portal.models import Phone

KINDS = re.compile("iPhone|iPad|Android|Windows|Mac")


def remember(request: HttpRequest, held: Pass) -> None:
    """Make the session that has just signed in a lasting one, and list it as a phone."""
    request.session[IS_REMEMBERED] = True
    request.session.set_expiry(REMEMBERED_SECONDS)
    request.session.save()
    kind = KINDS.search(request.headers.get("User-Agent", ""))
    phone, _ = held.phones.get_or_create(
        session_key=request.session.session_key, defaults={"name": kind[0] if kind else ""}
    )
    record(held.holder, "phone_remember", phone)


def may_forget(actor: User, phone: Phone) -> bool:
    return phone.held.holder_id == actor.pk or may_revoke(actor, phone.held)


def phone_forget(actor: User, phone: Phone) -> None:
    """Sign a remembered phone out. For its owner, or anyone who may revoke its pass."""
    with holding(phone):
        require(may_forget(actor, phone))
        record(actor, "phone_forget", phone)
        Session.objects.filter(pk=phone.session_key).delete()
        live.hang_up(phone.held.holder_id)
        phone.delete()
