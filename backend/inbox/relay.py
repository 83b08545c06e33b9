"""Tell people by web push and e-mail to look in Lungline. Neither holds any patient data."""

import json
import logging
from base64 import urlsafe_b64encode
from collections.abc import Callable
from datetime import datetime, timedelta
from fnmatch import fnmatch
from functools import partial
from urllib.parse import urlsplit

import requests
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.conf import settings
from django.core.mail import send_mail
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from py_vapid import Vapid
from pywebpush import WebPushException, webpush

from backend.accounts.invitations import invitation_path
from backend.core.queues import OUTBOUND_THREADS, calls_out, has_come
from backend.inbox.models import Channel, Notification, PushSubscription
from backend.inbox.wording import Notice

logger = logging.getLogger(__name__)

RETRY_AFTER = timedelta(minutes=1)
GIVE_UP_AFTER = timedelta(hours=1)
TIME_OUT_SECONDS = 10
GONE = (404, 410)


def push_public_key() -> str:
    """Empty unless push is configured."""
    if not settings.PUSH_CONTACT:
        return ""
    point = _vapid().public_key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return urlsafe_b64encode(point).decode().rstrip("=")


def is_push_service(endpoint: str) -> bool:
    """The server will post to this address, so it must be one that the operator allows."""
    parts = urlsplit(endpoint)
    is_plain = parts.netloc.replace(".", "").replace("-", "").replace(":", "").isalnum()
    origin = f"{parts.scheme}://{parts.netloc}"
    return is_plain and any(fnmatch(origin, allowed) for allowed in settings.PUSH_SERVICES)


def due() -> QuerySet[Notification]:
    waiting = Notification.objects.filter(has_come("relay_after", longest_wait=RETRY_AFTER))
    return waiting.select_related("recipient").order_by("-urgent", "created_at")


@calls_out(Notification, due, most_at_once=OUTBOUND_THREADS)
def relay(notification: Notification) -> datetime | None:
    """Send one notice by e-mail and to each device. Returns when to try again, or None.

    A retry repeats only the calls that failed, until `GIVE_UP_AFTER`. Nothing is sent once the
    notice has been read.
    """
    row, now = Notification.objects.filter(pk=notification.pk), timezone.now()
    again_at = now + RETRY_AFTER
    if not row.filter(relay_after=notification.relay_after).update(relay_after=again_at):
        return None  # Another worker has it.
    problem = ""
    if notification.recipient.is_active and not notification.read_at:
        for name, (channel, send) in _calls(notification).items():
            if name in notification.relayed_to:
                continue
            try:
                send()
            except Exception as error:
                logger.warning("An alert was not sent by %s: %s.", channel, type(error).__name__)
                problem = problem or channel
            else:
                notification.relayed_to.append(name)
                row.update(relayed_to=notification.relayed_to)
    is_over = not problem or notification.created_at < now - GIVE_UP_AFTER
    row.update(relay_after=None if is_over else again_at, relay_problem=problem)
    return None if is_over else again_at


def _calls(notification: Notification) -> dict[str, tuple[str, Callable[[], object]]]:
    recipient, urgent = notification.recipient, notification.urgent
    link, is_invitation = reverse("inbox"), notification.code == Notice.INVITED
    with translation.override(recipient.language or settings.LANGUAGE_CODE):
        line = _("Something urgent is in your inbox.") if urgent else _("You have a new message.")
        line = line if recipient.is_staff else notification.text
        if is_invitation:
            line = _("Choose a password for your account, %(name)s.") % {"name": recipient.username}
            link = invitation_path(recipient)
    calls: dict[str, tuple[str, Callable[[], object]]] = {}
    if (urgent or is_invitation) and link and recipient.email and settings.EMAIL_HOST:
        mail = (f"Lungline: {line}", f"{line}\n\n{settings.PUBLIC_URL}{link}\n", None)
        calls["mail"] = (Channel.MAIL, partial(send_mail, *mail, [recipient.email]))
    if settings.PUSH_CONTACT and not is_invitation:
        for device in recipient.push_subscriptions.all():
            calls[str(device.pk)] = (Channel.PUSH, partial(_push, device, line, urgent))
    return calls


def _push(device: PushSubscription, line: str, urgent: bool) -> None:
    """A subscription that has expired, or whose keys are invalid, is deleted."""
    if not is_push_service(device.endpoint):
        return
    url = reverse("inbox" if device.user.is_staff else "portal")
    try:
        with requests.Session() as session:
            session.max_redirects = 0
            webpush(
                {
                    "endpoint": device.endpoint,
                    "keys": {"p256dh": device.p256dh, "auth": device.auth},
                },
                json.dumps({"body": line, "url": url, "urgent": urgent}),
                vapid_private_key=_vapid(),
                vapid_claims={"sub": _contact()},
                headers={"Urgency": "high" if urgent else "normal"},
                ttl=int(GIVE_UP_AFTER.total_seconds()),
                timeout=TIME_OUT_SECONDS,
                requests_session=session,
            )
    except (WebPushException, ValueError) as error:
        response = getattr(error, "response", None)
        if response is not None and response.status_code not in GONE:
            raise
        device.delete()


def _contact() -> str:
    """The operator's e-mail address or site. py_vapid takes a site with no port or path."""
    parts = urlsplit(settings.PUSH_CONTACT)
    return f"https://{parts.hostname}" if parts.hostname else f"mailto:{parts.path}"


def _vapid() -> Vapid:
    """From the secret key, so that every machine has the same one."""
    number = int(salted_hmac("push key", "", algorithm="sha256").hexdigest(), 16)
    return Vapid(ec.derive_private_key(number >> 1, ec.SECP256R1()))
