from operator import attrgetter

from django import forms
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import is_staff
from backend.core.actions import Action
from backend.core.fields import field_of
from backend.inbox import services
from backend.inbox.models import Notification, PushSubscription
from backend.inbox.relay import is_push_service


class OpenNotification(Action):
    model, slug, title, button = Notification, "open", _("Open"), _("Open")
    service, permitted = services.notification_open, services.received

    def next_url(self, result: Notification) -> str:
        return result.url or reverse("inbox")


class ClearNotifications(Action):
    model, slug, creates, title = Notification, "clear", True, _("Mark the rest as read")
    intro = _("Urgent messages stay unread until you open them.")
    service, permitted = services.notifications_clear, is_staff

    def back_url(self) -> str:
        return reverse("inbox")


class SubscribeToPush(Action):
    model, slug, creates, title = PushSubscription, "new", True, _("Get alerts on this device")
    service, permitted = services.push_subscribe, attrgetter("can_sign_in")
    endpoint = field_of(PushSubscription, "endpoint", assume_scheme="https")
    p256dh = field_of(PushSubscription, "p256dh")
    auth = field_of(PushSubscription, "auth")

    def clean_endpoint(self) -> str:
        if not is_push_service(self.cleaned_data["endpoint"]):
            raise forms.ValidationError(_("This browser's push service is not allowed here."))
        return str(self.cleaned_data["endpoint"])
