"""Push and e-mail, against receivers on loopback."""

import json
import threading
from base64 import urlsafe_b64encode
from datetime import timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import http_ece
import jwt
import pytest
from aiosmtpd.controller import Controller
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.test import Client
from django.utils import timezone

from backend.core.queues import work_through
from backend.inbox.models import Notification, PushSubscription
from backend.inbox.relay import is_push_service
from tests.server import free_port

AUTH = b"sixteen byte key"


@pytest.fixture
def device(world, settings):
    """A push service, with the keys of one browser that has subscribed through it."""
    device = SimpleNamespace(status=201, pushes=[], key=ec.generate_private_key(ec.SECP256R1()))

    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            plain = http_ece.decrypt(body, private_key=device.key, auth_secret=AUTH)
            device.pushes.append((json.loads(plain), self.headers))
            self.send_response(device.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        origin = f"http://127.0.0.1:{server.server_port}"
        settings.PUSH_CONTACT, settings.PUSH_SERVICES = "it@hospital.example", [origin]
        point = device.key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        keys = {
            "p256dh": urlsafe_b64encode(point).decode(),
            "auth": urlsafe_b64encode(AUTH).decode(),
        }
        try:
            device.subscription = {"endpoint": f"{origin}/device", **keys}
            world.team.post("push-subscriptions/new/", **device.subscription)
            yield device
        finally:
            server.shutdown()


@pytest.fixture
def mailbox(settings):
    received = []

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            received.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    server = Controller(Mailbox(), settings.EMAIL_HOST, settings.EMAIL_PORT, ready_timeout=60)
    server.start()
    yield received
    server.stop()


def test_a_push_is_sent_once_and_says_nothing_clinical(world, device):
    world.refer(sent_urgency="urgent")
    work_through(Notification)
    work_through(Notification)
    ((message, headers),) = device.pushes
    assert message == {
        "body": "Something urgent is in your inbox.",
        "url": "/inbox/",
        "urgent": True,
    }
    assert headers["Authorization"].startswith("vapid ")


def test_a_patient_who_asks_is_told_that_there_is_news_and_never_of_a_draft(world, device):
    world.slip().post("push-subscriptions/new/", **device.subscription)
    report = world.sign(world.analysed(), release=False)
    work_through(Notification)
    assert device.pushes == []
    world.radiologist.post(f"reports/{report['id']}/release/")
    world.refer("accept")
    work_through(Notification)
    assert [push for push, _ in device.pushes] == [
        {"body": "There is news on your page.", "url": "/my/", "urgent": False}
    ]


def test_signing_out_ends_push_on_that_device_alone_even_after_a_time_out(world, device):
    phone = world.team.browser
    here = device.subscription | {"endpoint": device.subscription["endpoint"] + "/phone"}
    phone.post("/api/v1/push-subscriptions/new/", here, content_type="application/json")
    del phone.cookies["sessionid"]
    phone.force_login(world.team.user)
    assert PushSubscription.objects.count() == 2
    phone.post("/accounts/logout/")
    assert PushSubscription.objects.get().endpoint == device.subscription["endpoint"]


def test_a_push_never_names_the_task(world, device):
    world.admit()
    world.set_task(world.lead, world.team, what="Halve the warfarin")
    work_through(Notification)
    assert device.pushes
    assert "warfarin" not in str([push for push, _ in device.pushes])


def test_a_failed_push_is_tried_again_and_a_dead_device_forgotten(world, device):
    world.refer()
    device.status = 503
    work_through(Notification)
    assert Notification.objects.get().relay_after > timezone.now()

    Notification.objects.update(relay_after=timezone.now())
    device.status = 410
    work_through(Notification)
    assert len(device.pushes) == 2
    assert not PushSubscription.objects.exists()
    assert world.team.get("notifications/unread/")["count"] == 1


def test_an_e_mail_says_nothing_clinical_in_the_readers_language(world, mailbox, settings):
    settings.PUBLIC_URL = "https://lungline.example"
    world.team.user.update(email="team@hospital.example", language="es")
    world.refer(sent_urgency="urgent")
    work_through(Notification)
    (mail,) = mailbox
    line = "Hay algo urgente en su bandeja."
    assert (mail["To"], mail["Subject"]) == ("team@hospital.example", f"Lungline: {line}")
    assert mail.get_content().split() == [*line.split(), "https://lungline.example/inbox/"]


def test_only_known_push_services_are_allowed():
    assert is_push_service("https://updates.push.services.mozilla.com/wpush/v2/x")
    assert is_push_service("https://jmt17.google.com/fcm/send/x")
    for endpoint in (
        "http://fcm.googleapis.com/x",
        "https://other.example/.push.apple.com",
        "https://other.example\\.push.apple.com/",
        "https://fcm.googleapis.com@other.example/",
    ):
        assert not is_push_service(endpoint)


def test_urgent_messages_stay_unread_until_each_is_opened(world):
    world.refer(sent_urgency="urgent")
    world.refer(episode=world.register())
    world.team.post("notifications/clear/")
    assert world.team.get("notifications/unread/")["count"] == 1
    urgent = Notification.objects.get(urgent=True)
    assert world.team.browser.post(f"/notifications/{urgent.pk}/open/")["Location"] == urgent.url
    assert world.team.get("notifications/unread/")["count"] == 0


def test_a_device_that_fails_makes_no_other_channel_send_again(world, device, mailbox, settings):
    dead = f"http://127.0.0.1:{free_port()}"
    settings.PUSH_SERVICES = [*settings.PUSH_SERVICES, dead]
    world.team.post("push-subscriptions/new/", **device.subscription | {"endpoint": f"{dead}/x"})
    world.team.user.update(email="team@hospital.example")
    world.refer(sent_urgency="urgent")
    for minutes in (0, 2, 60):
        world.clock.shift(timedelta(minutes=minutes))
        work_through(Notification)
    assert (len(device.pushes), len(mailbox)) == (1, 1)

    (failed,) = world.admin.get("failed-work/")
    assert (failed["cause"], failed["is_being_retried"]) == (
        "A push service did not take it.",
        False,
    )
    PushSubscription.objects.filter(endpoint=f"{dead}/x").update(
        endpoint=device.subscription["endpoint"] + "2"
    )
    world.admin.post("failed-work/retry/", id=failed["id"])
    work_through(Notification)
    assert (len(device.pushes), len(mailbox), world.admin.get("failed-work/")) == (2, 1, [])


@pytest.mark.parametrize(
    ("contact", "subject", "pushes"),
    [
        ("https://it.hospital.example/help", "https://it.hospital.example", 1),
        ("mailto:it@hospital.example", "mailto:it@hospital.example", 1),
        ("the IT desk", None, 0),
    ],
)
def test_no_contact_stops_the_e_mail(world, device, mailbox, settings, contact, subject, pushes):
    settings.PUSH_CONTACT = contact
    world.team.user.update(email="team@hospital.example")
    world.refer(sent_urgency="urgent")
    work_through(Notification)
    assert (len(mailbox), len(device.pushes), PushSubscription.objects.count()) == (1, pushes, 1)
    for _push, headers in device.pushes:
        token = headers["Authorization"].removeprefix("vapid t=").split(",")[0]
        assert jwt.decode(token, options={"verify_signature": False})["sub"] == subject


def test_an_invitation_goes_by_e_mail_and_the_administrator_never_has_it(world, mailbox, settings):
    settings.PUBLIC_URL = "https://lungline.example"
    person = {"name": "New", "role": "admin", "email": "new@hospital.example"}
    assert world.admin.post("users/", username="new", **person)["invitation"] == ""
    work_through(Notification)
    link = mailbox[0].get_content().split()[-1].removeprefix(settings.PUBLIC_URL)
    assert "Your username is new." in Client().get(link, follow=True).text
