from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID

import numpy as np
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.response import Response

from backend.core.api import (
    IDEMPOTENCY_KEY,
    REFUSALS,
    VisibleViewSet,
    action_endpoint,
    collection,
    once,
)
from backend.core.errors import require
from backend.core.pages import find
from backend.scans import actions
from backend.scans.claims import may_read
from backend.scans.corrections import measure_with, require_change, scan_correct
from backend.scans.models import BaselineFate, Comparison, CtRequest, Scan, Status
from inference.follow_up.change import worded_change
from inference.image.labels import Lesion
from inference.reading.bounds import MOST_PICTURE_SIDE_PX
from inference.result import worded
from inference.segmentation.corrections import ERASER, FLUID_BRUSH, Stroke

MOST_STROKES, MOST_POINTS = 1000, 2000


class ResultField(serializers.JSONField):
    def to_representation(self, value: Any) -> Any:
        return worded(value)


class ScanSerializer(serializers.ModelSerializer[Scan]):
    status = serializers.ChoiceField(Status.choices)
    percent = serializers.IntegerField(source="analysis.percent")
    result = ResultField(
        allow_null=True,
        help_text="As in result.json, and once signed as it was then. Null until `ready`, "
        "and for an X-ray.",
    )
    views = serializers.SerializerMethodField(help_text="An X-ray's pictures, once it is `ready`.")
    draft_result = serializers.SerializerMethodField(help_text="With strokes made since signing.")
    retraction_reason = serializers.SerializerMethodField(help_text="For the patient's facility.")
    machine_result = serializers.SerializerMethodField(help_text="Set once there is a correction.")
    correction_version = serializers.IntegerField()
    claimed_by = serializers.SerializerMethodField(help_text="Null once the claim has lapsed.")
    problem = serializers.SerializerMethodField()
    problem_code = serializers.SerializerMethodField(
        help_text="Stable, where `problem` is for reading."
    )
    identity = serializers.SerializerMethodField(help_text="In the files, while the scan is held.")

    class Meta:
        model = Scan
        fields = [
            *("id", "created_at", "episode", "filed_by", "acquired_at", "status", "percent"),
            *("result", "draft_result", "machine_result", "correction_version", "is_signed"),
            *("problem", "identity", "identity_check", "retracted_at", "retraction_reason"),
            *("replaced_by", "problem_code", "claimed_by", "claimed_until", "modality", "views"),
        ]

    def get_draft_result(self, scan: Scan) -> dict[str, Any] | None:
        result = scan.draft_result
        return worded(result) if result and scan.draft_id != scan.correction_id else None

    def get_views(self, scan: Scan) -> list[dict[str, Any]] | None:
        return [dict(view) for view in scan.radiograph["views"]] if scan.radiograph else None

    def get_claimed_by(self, scan: Scan) -> UUID | None:
        return scan.claimed_by_id if scan.claimed_by_id and scan.reader else None

    def get_retraction_reason(self, scan: Scan) -> str:
        """Only the desk sees it, because it can name another patient."""
        return scan.retraction_reason if scan.patient.is_at_desk_of(self._user) else ""

    def get_machine_result(self, scan: Scan) -> dict[str, Any] | None:
        return worded(scan.result_with(None)) if scan.result and scan.draft else None

    def get_problem(self, scan: Scan) -> str:
        return scan.problem_for(self._user)

    def get_problem_code(self, scan: Scan) -> str:
        problem = scan.analysis.problem
        return str(problem["code"]) if problem and self.get_problem(scan) else ""

    def get_identity(self, scan: Scan) -> dict[str, str] | None:
        is_shown = scan.status == Status.HELD and scan.is_handled_by(self._user)
        return scan.identity if is_shown else None

    @property
    def _user(self) -> Any:
        return self.context["request"].user


class CorrectedScanSerializer(ScanSerializer):
    result = ResultField(source="draft_result", help_text="With these strokes.")


class Coordinate(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        value = super().to_internal_value(data)
        if not abs(value) <= 2 * MOST_PICTURE_SIDE_PX:  # Also true of NaN
            self.fail("invalid")
        return value


class Points(serializers.ListField):
    """Checked as one array. A stroke has thousands, and every stroke is sent each time."""

    def run_child_validation(self, data: Any) -> Any:
        with suppress(ValueError, TypeError, OverflowError):
            points = np.array(data, float)
            if points.shape[1:] == (2,) and (abs(points) <= 2 * MOST_PICTURE_SIDE_PX).all():
                return points.tolist()
        raise serializers.ValidationError("Send pairs of numbers that lie on or near the slice.")


class StrokeSerializer(serializers.Serializer[Any]):
    slice = serializers.IntegerField(min_value=0, help_text="Axial, from 0.")
    lesion = serializers.ChoiceField(
        [ERASER, *map(int, Lesion), FLUID_BRUSH],
        help_text="Erase, ground glass, consolidation, fluid.",
    )
    radius_mm = Coordinate(min_value=0.5, max_value=50)
    points_xy = Points(
        child=serializers.ListField(child=Coordinate(), min_length=2, max_length=2),
        min_length=1,
        max_length=MOST_POINTS,
    )
    moves_outline = serializers.BooleanField(default=False, help_text="Adds or removes lung too.")


class CorrectionSerializer(serializers.Serializer[Any]):
    replaces = serializers.IntegerField(help_text="The scan's `correction_version`, as last read.")
    strokes = StrokeSerializer(many=True, max_length=MOST_STROKES)  # type: ignore[call-arg]
    must_change = serializers.BooleanField(
        default=False, help_text="Refuse the strokes if they leave every mark as it is."
    )


class ComparisonSerializer(serializers.ModelSerializer[Comparison]):
    result = serializers.SerializerMethodField(
        help_text="Null with any `baseline_fate` but `replaced`."
    )
    baseline_fate = serializers.ChoiceField(
        BaselineFate.choices,
        allow_null=True,
        help_text="What has become of `earlier` since `scan` was signed.",
    )

    class Meta:
        model = Comparison
        fields = ["id", "scan", "earlier", "state", "result", "baseline_fate"]

    def get_result(self, comparison: Comparison) -> dict[str, Any] | None:
        return worded_change(change) if (change := comparison.change) else None


class Scans(VisibleViewSet):
    serializer_class = ScanSerializer
    filterset_fields = ("episode",)


class CtRequestSerializer(serializers.ModelSerializer[CtRequest]):
    state = serializers.ChoiceField(["waiting", "taken", "cancelled"])

    class Meta:
        model = CtRequest
        fields = [
            *("id", "created_at", "episode", "requested_by", "question", "priority", "state"),
            *("scan", "cancelled_at", "cancellation_reason", "modality"),
        ]


class CtRequests(VisibleViewSet):
    serializer_class = CtRequestSerializer
    filterset_fields = ("episode", "scan")


class Comparisons(VisibleViewSet):
    """Each scan against the one before it. `result` is as in change.json."""

    serializer_class = ComparisonSerializer
    filterset_fields = ("scan",)


@extend_schema(
    request=CorrectionSerializer,
    parameters=[IDEMPOTENCY_KEY],
    responses={200: CorrectedScanSerializer, **REFUSALS},
)
@api_view(["POST"])
def correct(request: Any, pk: UUID) -> Response:
    """Paint and erase lesions and fluid, and measure again. Send every stroke that should stand."""
    scan = find(Scan, request.user, pk)
    require(may_read(request.user, scan) and scan.result is not None)
    given = CorrectionSerializer(data=request.data)
    given.is_valid(raise_exception=True)
    strokes = [Stroke(**stroke) for stroke in given.validated_data["strokes"]]
    replaces, painting = given.validated_data["replaces"], measure_with(request.user, scan, strokes)
    if given.validated_data["must_change"] and replaces == scan.correction_version:
        require_change(scan, painting)
    save = partial(
        scan_correct, request.user, scan, replaces=replaces, strokes=strokes, painting=painting
    )
    return once(request, save, CorrectedScanSerializer)


urlpatterns = [
    *collection(Scans),
    path("scans/<uuid:pk>/correct/", correct, name="scan-correct"),
    action_endpoint(actions.ConfirmScan, ScanSerializer),
    action_endpoint(actions.RetractScan, ScanSerializer),
    action_endpoint(actions.DateScan, ScanSerializer),
    action_endpoint(actions.RetryScan, ScanSerializer),
    action_endpoint(actions.ChooseSeries, ScanSerializer),
    action_endpoint(actions.ClaimScan, ScanSerializer),
    action_endpoint(actions.GiveUpClaim, ScanSerializer),
    *collection(Comparisons),
    *collection(CtRequests),
    action_endpoint(actions.RequestCt, CtRequestSerializer),
    action_endpoint(actions.RequestXray, CtRequestSerializer),
    action_endpoint(actions.CancelRequest, CtRequestSerializer),
    action_endpoint(actions.MatchScan, ScanSerializer),
]
