from rest_framework import serializers

from backend.core.api import VisibleViewSet, action_endpoint, collection
from backend.merges import actions
from backend.patients.models import Merge


class MergeSerializer(serializers.ModelSerializer[Merge]):
    class Meta:
        model = Merge
        fields = ["id", "created_at", "duplicate", "kept", "merged_by", "reason", "undone_at"]


class Merges(VisibleViewSet):
    serializer_class = MergeSerializer
    filterset_fields = ("kept",)


urlpatterns = [
    *collection(Merges),
    action_endpoint(actions.MergePatient, MergeSerializer),
    action_endpoint(actions.UndoMerge, MergeSerializer),
]
