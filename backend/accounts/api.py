from typing import Any

from django.urls import path
from rest_framework import generics, serializers

from backend.accounts import actions
from backend.accounts.models import Facility, Membership, Team, Token, User
from backend.core.api import VisibleViewSet, action_endpoint, collection, creation


class FacilitySerializer(serializers.ModelSerializer[Facility]):
    class Meta:
        model = Facility
        fields = [
            *("id", "version", "name", "time_zone", "phone", "emergency_number", "issuer"),
            *("keep_years", "erases_from", "video_url"),
        ]


class TeamSerializer(serializers.ModelSerializer[Team]):
    class Meta:
        model = Team
        fields = [
            "id",
            "version",
            "facility",
            "name",
            "phone",
            "takes_referrals",
            "is_reading_group",
        ]


class MembershipSerializer(serializers.ModelSerializer[Membership]):
    name = serializers.CharField(source="user.name")

    class Meta:
        model = Membership
        fields = ["id", "version", "team", "user", "name", "on_call", "is_lead"]


class UserSerializer(serializers.ModelSerializer[User]):
    is_on_duty = serializers.BooleanField()
    invitation = serializers.CharField(
        help_text="A link to pass on. Only in the answer that makes it, and empty if e-mailed."
    )

    class Meta:
        model = User
        fields = [
            *("id", "version", "username", "name", "email", "role", "facility", "also_at"),
            *("is_active", "single_sign_on", "invitation", "is_on_duty"),
        ]


class TokenSerializer(serializers.ModelSerializer[Token]):
    secret = serializers.CharField(help_text="Empty except in the answer that creates the token.")

    class Meta:
        model = Token
        fields = ["id", "name", "created_at", "secret"]


class Me(generics.RetrieveAPIView[User]):
    """The user whom the token or session belongs to."""

    serializer_class = UserSerializer

    def get_object(self) -> Any:
        return self.request.user


class Facilities(VisibleViewSet):
    serializer_class = FacilitySerializer
    create = creation(actions.CreateFacility, FacilitySerializer)


class Teams(VisibleViewSet):
    serializer_class = TeamSerializer
    create = creation(actions.CreateTeam, TeamSerializer)


class Memberships(VisibleViewSet):
    serializer_class = MembershipSerializer
    related = ("user",)
    filterset_fields = ("team",)


class Tokens(VisibleViewSet):
    serializer_class = TokenSerializer
    create = creation(actions.IssueToken, TokenSerializer)


urlpatterns = [
    path("me/", Me.as_view(), name="me"),
    *collection(Facilities),
    action_endpoint(actions.EditFacility, FacilitySerializer),
    *collection(Teams),
    action_endpoint(actions.EditTeam, TeamSerializer),
    *collection(Memberships),
    action_endpoint(actions.SetLead, MembershipSerializer),
    *collection(Tokens),
    action_endpoint(actions.RevokeToken),
]
