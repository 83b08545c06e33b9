from rest_framework import serializers

from backend.accounts.api import MembershipSerializer, UserSerializer
from backend.accounts.models import ReadingGroup
from backend.core.api import VisibleViewSet, action_endpoint, collection, creation
from backend.staffing import actions, shift_actions
from backend.staffing.models import Handover


class GroupSerializer(serializers.ModelSerializer[ReadingGroup]):
    class Meta:
        model = ReadingGroup
        fields = ["id", "version", "facility", "name", "phone", "reads_for"]


class HandoverSerializer(serializers.ModelSerializer[Handover]):
    class Meta:
        model = Handover
        fields = ["id", "created_at", "giver", "taker", "episodes", "answered_at", "is_accepted"]


class ReadingGroups(VisibleViewSet):
    """Each is also a team of the same id, by which its members are added and listed."""

    serializer_class = GroupSerializer
    create = creation(actions.CreateGroup, GroupSerializer)


class Handovers(VisibleViewSet):
    serializer_class = HandoverSerializer
    prefetched = ("episodes",)
    create = creation(shift_actions.OfferHandover, HandoverSerializer)


class Users(VisibleViewSet):
    serializer_class = UserSerializer
    prefetched = ("also_at",)
    create = creation(actions.CreateStaff, UserSerializer)


urlpatterns = [
    *collection(Users),
    action_endpoint(actions.EditStaff, UserSerializer),
    action_endpoint(actions.ResetStaff, UserSerializer),
    action_endpoint(actions.RemoveStaff),
    action_endpoint(actions.AddMember, MembershipSerializer),
    action_endpoint(actions.RemoveMember),
    *collection(ReadingGroups),
    action_endpoint(actions.EditGroup, GroupSerializer),
    action_endpoint(shift_actions.SetOnCall, MembershipSerializer),
    *collection(Handovers),
    action_endpoint(shift_actions.AcceptHandover, HandoverSerializer),
    action_endpoint(shift_actions.RefuseHandover, HandoverSerializer),
    action_endpoint(shift_actions.StartShift),
    action_endpoint(shift_actions.EndShift),
]
