"""Nudge people by web push and e-mail. Neither says anything about any patient."""

import json
import logging
from base64 import urlsafe_b64encode
from datetime import timedelta
from fnmatch import fnmatch
from urllib.parse import urlsplit

import requests
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.conf import settings
from django.core.mail import send_mail
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from py_vapid import Vapid
from pywebpush import WebPushException, webpush

from backend.inbox.models import Notification, PushSubscription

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


def relay_pending() -> None:
    now = timezone.now()
    due = Notification.objects.filter(relay_after__lte=now)
    for notification in due.select_related("recipient").order_by("-urgent", "created_at"):
        row = Notification.objects.filter(pk=notification.pk)
        if not row.filter(relay_after__lte=now).update(relay_after=timezone.now() + RETRY_AFTER):
            continue  # Another worker has it.
        is_stale = notification.read_at or notification.created_at < now - GIVE_UP_AFTER
        if is_stale or not notification.recipient.is_active or _relay(notification):
            row.update(relay_after=None)


def _relay(notification: Notification) -> bool:
    recipient, urgent = notification.recipient, notification.urgent
    with translation.override(recipient.language or settings.LANGUAGE_CODE):
        line = _("Something urgent is in your inbox.") if urgent else _("You have a new message.")
        line = line if recipient.is_staff else notification.text
    devices = recipient.push_subscriptions.all() if settings.PUSH_CONTACT else []
    sent = [_push(device, line, urgent) for device in devices]
    if urgent and recipient.email and settings.EMAIL_HOST:
        sent.append(_mail(recipient.email, line))
    return all(sent)


def _mail(address: str, line: str) -> bool:
    link = settings.PUBLIC_URL + reverse("inbox")
    try:
        send_mail(f"Lungline: {line}", f"{line}\n\n{link}\n", None, [address])
    except OSError as error:
        logger.warning("An e-mail was not sent: %s.", type(error).__name__)
        return False
    return True


def _push(device: PushSubscription, line: str, urgent: bool) -> bool:
    if not is_push_service(device.endpoint):
        return True
    try:
        with requests.Session() as session:
            session.max_redirects = 0
            webpush(
                {
                    "endpoint": device.endpoint,
                    "keys": {"p256dh": device.p256dh, "auth": device.auth},
                },
                json.dumps(
                    {"body": line, "url": reverse("inbox" if device.user.is_staff else "portal")}
                ),
                vapid_private_key=_vapid(),
                vapid_claims={"sub": f"mailto:{settings.PUSH_CONTACT}"},
                headers={"Urgency": "high" if urgent else "normal"},
                ttl=int(GIVE_UP_AFTER.total_seconds()),
                timeout=TIME_OUT_SECONDS,
                requests_session=session,
            )
    except (WebPushException, OSError, ValueError) as error:
        response = getattr(error, "response", None)
        if isinstance(error, ValueError) or (response is not None and response.status_code in GONE):
            device.delete()
            return True
        logger.warning("A push was not sent: %s.", type(error).__name__)
        return False
    return True


def _vapid() -> Vapid:
    """From the secret key, so that every machine has the same one."""
    number = int(salted_hmac("push key", "", algorithm="sha256").hexdigest(), 16)
    return Vapid(ec.derive_private_key(number >> 1, ec.SECP256R1()))
