"""A link by which someone chooses a password and is signed in. It works once, for a week."""

from typing import Any

from allauth.account.internal.flows.login import perform_password_login
from allauth.account.models import Login
from django.contrib.auth import logout
from django.contrib.auth.tokens import default_token_generator
from django.contrib.auth.views import PasswordResetConfirmView
from django.http import HttpResponse
from django.urls import reverse, reverse_lazy
from django.utils.http import urlsafe_base64_encode

from backend.accounts.models import User
from backend.audit.trail import record


def awaits_invitation(user: User) -> bool:
    """Whether they are active staff with neither a password nor single sign-on."""
    has_a_way_in = user.single_sign_on or user.has_usable_password()
    return user.is_staff and user.is_active and not has_a_way_in


def invitation_path(user: User) -> str:
    """Empty unless they await an invitation. A reset or a new address ends earlier links."""
    if not awaits_invitation(user):
        return ""
    name = urlsafe_base64_encode(user.pk.hex.encode())
    return reverse("invitation", args=[name, default_token_generator.make_token(user)])


class Invitation(PasswordResetConfirmView):
    template_name = "accounts/invitation.html"
    success_url = reverse_lazy("account_login")

    def get_user(self, uidb64: str) -> Any:
        user: Any = super().get_user(uidb64)
        return user if user and awaits_invitation(user) else None

    def form_valid(self, form: Any) -> HttpResponse:
        record(form.user, "invitation_accept", form.user)
        super().form_valid(form)
        logout(self.request)  # Someone else may be signed in on this browser.
        # Through allauth, which asks for the code of anyone who already has an authenticator.
        return perform_password_login(self.request, {}, Login(user=form.user))
