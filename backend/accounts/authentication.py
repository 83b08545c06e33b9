"""Who may sign in, by password or by token."""

import time
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.auth_backends import AuthenticationBackend
from allauth.account.authentication import get_authentication_records
from django.contrib.auth.signals import user_logged_in, user_logged_out
from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from backend.accounts.doors import is_patients_browser
from backend.accounts.models import Token, User
from backend.accounts.tokens import live_token
from backend.audit.trail import record
from backend.core import live

SETTING_UP_SECONDS = 15 * 60  # Long enough to find a phone and install an authenticator app


class Backend(AuthenticationBackend):
    """Also asked on every request, so a removed or expired account ends its open sessions."""

    def user_can_authenticate(self, user: User) -> bool:
        return user.can_sign_in

    def get_user(self, user_id: Any) -> User | None:
        """Loads their facility in the same query, since every page needs its time zone."""
        user = User.objects.select_related("facility").filter(pk=user_id).first()
        return user if user and self.user_can_authenticate(user) else None


class Adapter(DefaultAccountAdapter):
    def get_logout_redirect_url(self, request: Any) -> str:
        """Patients go to their own sign-in page. allauth asks this before the session ends."""
        return reverse("portal-open" if is_patients_browser(request) else "account_login")

    def get_password_change_redirect_url(self, request: Any) -> str:
        return reverse("home")

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        """Whether to ask for the password again. Two cases are added in which it is not asked.

        One is setting up a first authenticator just after signing in. The other is a user of single
        sign-on with no authenticator, who has no password or code to give.
        """
        user = self.request.user
        if app == "allauth.mfa":
            steps = get_authentication_records(self.request, user)
            is_fresh = steps and time.time() - steps[0]["at"] < SETTING_UP_SECONDS
            if is_fresh and all(step["method"] != "mfa" for step in steps):
                return False
            if not self.get_reauthentication_methods(user):
                return False
        return bool(super().is_reauthentication_required(app=app, **kwargs))


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = live_token(key)
        if token is None:
            raise AuthenticationFailed("This token is unknown, revoked or expired.")
        timezone.activate(token.user.zone)  # Until `SignedInMiddleware` ends the request
        return token.user, token


class BearerSchema(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


@receiver(user_logged_in)
def _note_sign_in(user: User, **_: Any) -> None:
    record(user, "sign_in", user)


@receiver(user_logged_out)
def _note_sign_out(user: User | None, **_: Any) -> None:
    if user:
        record(user, "sign_out", user)
        live.hang_up(user.pk)
