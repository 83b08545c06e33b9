from rest_framework import serializers

from backend.accounts.api import MembershipSerializer, UserSerializer
from backend.core.api import VisibleViewSet, action_endpoint, collection, creation
from backend.pathway import actions
from backend.patients.models import Merge


class MergeSerializer(serializers.ModelSerializer[Merge]):
    class Meta:
        model = Merge
        fields = ["id", "created_at", "duplicate", "kept", "merged_by", "reason", "undone_at"]


class Merges(VisibleViewSet):
    serializer_class = MergeSerializer
    filters = ("kept",)


class Users(VisibleViewSet):
    serializer_class = UserSerializer
    create = creation(actions.CreateStaff, UserSerializer)


urlpatterns = [
    *collection(Merges),
    action_endpoint(actions.MergePatient, MergeSerializer),
    action_endpoint(actions.UndoMerge, MergeSerializer),
    *collection(Users),
    action_endpoint(actions.EditStaff, UserSerializer),
    action_endpoint(actions.RemoveStaff),
    action_endpoint(actions.AddMember, MembershipSerializer),
    action_endpoint(actions.RemoveMember),
]
