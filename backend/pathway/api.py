from rest_framework import serializers

from backend.accounts.api import MembershipSerializer, UserSerializer
from backend.accounts.models import ReadingGroup
from backend.core.api import VisibleViewSet, action_endpoint, collection, creation
from backend.pathway import actions
from backend.pathway.models import Handover
from backend.patients.models import Merge


class MergeSerializer(serializers.ModelSerializer[Merge]):
    class Meta:
        model = Merge
        fields = ["id", "created_at", "duplicate", "kept", "merged_by", "reason", "undone_at"]


class GroupSerializer(serializers.ModelSerializer[ReadingGroup]):
    class Meta:
        model = ReadingGroup
        fields = ["id", "version", "facility", "name", "phone", "reads_for"]


class HandoverSerializer(serializers.ModelSerializer[Handover]):
    class Meta:
        model = Handover
        fields = ["id", "created_at", "giver", "taker", "answered_at", "is_accepted"]


class ReadingGroups(VisibleViewSet):
    """Each is also a team of the same id, by which its members are added and listed."""

    serializer_class = GroupSerializer
    create = creation(actions.CreateGroup, GroupSerializer)


class Handovers(VisibleViewSet):
    serializer_class = HandoverSerializer
    create = creation(actions.OfferHandover, HandoverSerializer)


class Merges(VisibleViewSet):
    serializer_class = MergeSerializer
    filterset_fields = ("kept",)


class Users(VisibleViewSet):
    serializer_class = UserSerializer
    prefetched = ("also_at",)
    create = creation(actions.CreateStaff, UserSerializer)


urlpatterns = [
    *collection(Merges),
    action_endpoint(actions.MergePatient, MergeSerializer),
    action_endpoint(actions.UndoMerge, MergeSerializer),
    *collection(Users),
    action_endpoint(actions.EditStaff, UserSerializer),
    action_endpoint(actions.ResetStaff, UserSerializer),
    action_endpoint(actions.RemoveStaff),
    action_endpoint(actions.AddMember, MembershipSerializer),
    action_endpoint(actions.RemoveMember),
    *collection(ReadingGroups),
    action_endpoint(actions.EditGroup, GroupSerializer),
    action_endpoint(actions.SetOnCall, MembershipSerializer),
    *collection(Handovers),
    action_endpoint(actions.AcceptHandover, HandoverSerializer),
    action_endpoint(actions.RefuseHandover, HandoverSerializer),
]
