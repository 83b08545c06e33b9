from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import Http404, HttpResponse
from django.urls import path
from django.utils import translation
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import (
    api_view,
    authentication_classes,
    permission_classes,
    throttle_classes,
)
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response

from backend.accounts.api import TokenSerializer
from backend.accounts.tokens import token_issue
from backend.core.api import VisibleViewSet, action_endpoint, collection, serves
from backend.core.pages import find
from backend.core.printing import PAPER, PDF, pdf_response
from backend.home.api import HomeReadingSerializer, MessageSerializer
from backend.home.models import Letter, Pass
from backend.home.passes import pass_holder
from backend.home.states import Advice
from backend.portal import actions
from backend.portal.models import Phone
from backend.portal.news import news_for
from backend.portal.overview import Overview, overview_of
from backend.portal.pages import CodeThrottle, own_situation
from backend.portal.printing import letter_document, result_document
from backend.portal.situation import Setting
from backend.reports.models import Course


class StepSerializer(serializers.Serializer[Any]):
    title = serializers.CharField()
    next = serializers.CharField()


class ResultSerializer(serializers.Serializer[Any]):
    modality = serializers.CharField(help_text="`CT` or `XR`.")
    diagnoses = serializers.ListField(child=serializers.CharField())
    title = serializers.CharField(help_text="The diagnoses in plain words.")
    course = serializers.ChoiceField(Course.choices, allow_blank=True, help_text="As signed.")
    next_step = serializers.CharField()
    explanation = serializers.CharField()
    message = serializers.CharField()
    doctor = serializers.CharField()
    scan_made_at = serializers.DateTimeField(allow_null=True)
    released_at = serializers.DateTimeField()
    is_amended = serializers.BooleanField()
    right_percent = serializers.IntegerField(allow_null=True)
    left_percent = serializers.IntegerField(allow_null=True)


class UpdateSerializer(serializers.Serializer[Any]):
    created_at = serializers.DateTimeField()
    author = serializers.CharField()
    text = serializers.CharField()


class OwnPlanSerializer(serializers.Serializer[Any]):
    team = serializers.CharField()
    times_a_day = serializers.IntegerField()
    until = serializers.DateField()
    reading_due_at = serializers.DateTimeField(allow_null=True)


class EarlierSerializer(serializers.Serializer[Any]):
    began_at = serializers.DateTimeField()
    ended_at = serializers.DateTimeField(allow_null=True)
    summary = serializers.CharField()
    result = ResultSerializer(allow_null=True)
    results = ResultSerializer(many=True, help_text="The gravest first.")


class NewsSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField(help_text="Send it to `sightings/new/` once they have seen it.")
    kind = serializers.CharField(help_text="messages, letter, result, plan, today or updates.")
    title = serializers.CharField()


class OverviewSerializer(serializers.Serializer[Any]):
    news = serializers.SerializerMethodField(help_text="What this person has not yet opened.")
    setting = serializers.ChoiceField([one.value for one in Setting])
    scan_step = StepSerializer(allow_null=True, help_text="To show beside the last of `steps`.")
    says_only_to_ring = serializers.BooleanField(help_text="Then show only `steps` and `phone`.")
    updates = UpdateSerializer(many=True, help_text="For the family, newest first.")
    follow_ups = serializers.ListField(child=serializers.DateField())
    letter = serializers.UUIDField(source="letter.pk", default=None, help_text="At my/letter.pdf")
    letter_version = serializers.IntegerField(source="letter.version", default=None)
    letter_withdrawn = serializers.BooleanField()
    earlier = EarlierSerializer(many=True, help_text="Episodes that are over, newest first.")
    plan = OwnPlanSerializer(allow_null=True)
    place = serializers.CharField(help_text="Who has the patient now. Empty afterwards.")
    steps = StepSerializer(many=True, help_text="The last is where things stand.")
    result = ResultSerializer(allow_null=True, help_text="Null until signed and released.")
    results = ResultSerializer(many=True, help_text="The gravest first.")
    result_withdrawn = serializers.BooleanField()
    earlier_result = ResultSerializer(allow_null=True, help_text="If a later one was withdrawn.")
    advice = serializers.ChoiceField(
        Advice.choices, source="advice.advice", default=None, help_text="What stands from home."
    )
    is_watched = serializers.BooleanField(help_text="Whether anyone is told of a reading.")
    phone = serializers.CharField()
    emergency_number = serializers.CharField()
    emergency_spo2 = serializers.IntegerField(
        allow_null=True, help_text="At this or less, call that number."
    )

    @extend_schema_field(NewsSerializer(many=True))
    def get_news(self, overview: Overview) -> Any:
        return NewsSerializer(news_for(self.context["held"], overview), many=True).data


class PassSerializer(serializers.ModelSerializer[Pass]):
    code = serializers.CharField(help_text="Empty except in the answer that issues the pass.")
    works = serializers.BooleanField(source="holder.can_sign_in")
    expires_at = serializers.DateTimeField(source="holder.expires_at")
    follows_now = serializers.BooleanField(help_text="False for a carer who needs `confirm/`.")

    class Meta:
        model = Pass
        fields = [
            *("id", "episode", "patient", "carer_name", "relation", "phone", "code", "works"),
            *("expires_at", "follows_now"),
        ]


class SentReadingSerializer(HomeReadingSerializer):
    answer = serializers.SerializerMethodField(help_text="Always empty: it is for staff.")

    def get_answer(self, _reading: Any) -> str:
        return ""


class CodeSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(max_length=30)
    birth_date = serializers.DateField()


class Passes(VisibleViewSet):
    serializer_class = PassSerializer
    related = ("patient", "episode__patient")
    filterset_fields = ("episode", "patient")


class PhoneSerializer(serializers.ModelSerializer[Phone]):
    class Meta:
        model = Phone
        fields = ["id", "created_at", "held", "name"]


class Phones(VisibleViewSet):
    """The remembered phones of patients and carers. `held` is the pass that each signed in with."""

    serializer_class = PhoneSerializer
    filterset_fields = ("held",)


@extend_schema(responses=OverviewSerializer)
@api_view(["GET"])
def my_overview(request: Any) -> Response:
    """For a patient or carer: where things stand, and the released result."""
    situation = own_situation(request.user)
    context = {"held": situation.held}
    return Response(OverviewSerializer(overview_of(situation), context=context).data)


@serves(PDF, PAPER)
def my_report(request: Any) -> HttpResponse:
    """For a patient or carer: the released result, to keep."""
    overview = overview_of(situation := own_situation(request.user))
    if overview.result is None:
        raise Http404
    return pdf_response(request, result_document(situation.patient, overview), "result")


@serves(PDF, PAPER)
def my_letter(request: Any) -> HttpResponse:
    """For a patient or carer: the discharge letter."""
    if (letter := overview_of(own_situation(request.user)).letter) is None:
        raise Http404
    return pdf_response(request, letter_document(letter), "letter")


@serves(PDF, PAPER, OpenApiParameter("language", enum=list(dict(settings.LANGUAGES))))
def letter_pdf(request: Any, pk: UUID) -> HttpResponse:
    """The discharge letter. Its headings are in `language`, or else in the user's."""
    letter, language = find(Letter, request.user, pk), request.query_params.get("language")
    is_known = language in dict(settings.LANGUAGES)
    with translation.override(language if is_known else translation.get_language()):
        return pdf_response(request, letter_document(letter), f"letter-{letter.pk}")


@extend_schema(request=CodeSerializer, responses=TokenSerializer)
@api_view(["POST"])
@authentication_classes([])
@permission_classes([])
@throttle_classes([CodeThrottle])
def open_with_code(request: Any) -> Response:
    """Trade the code on a slip and the birth date for a token that lasts as long as the code."""
    given = CodeSerializer(data=request.data)
    given.is_valid(raise_exception=True)
    holder = pass_holder(**given.validated_data)
    if holder is None:
        raise ValidationError(
            {"__all__": ["That code and date do not match, or the code has expired."]}
        )
    return Response(TokenSerializer(token_issue(holder, name="Slip")).data)


urlpatterns = [
    path("my/", my_overview, name="portal"),
    path("my/result.pdf", my_report, name="portal-pdf"),
    path("my/letter.pdf", my_letter, name="portal-letter"),
    path("letters/<uuid:pk>.pdf", letter_pdf, name="letter-pdf"),
    path("open/", open_with_code, name="portal-open"),
    *collection(Passes),
    action_endpoint(actions.IssuePass, PassSerializer),
    action_endpoint(actions.RevokePass, PassSerializer),
    action_endpoint(actions.ConfirmCarer, PassSerializer),
    action_endpoint(actions.InviteCarer, PassSerializer),
    action_endpoint(actions.SendReading, SentReadingSerializer),
    action_endpoint(actions.WriteToTeam, MessageSerializer),
    action_endpoint(actions.OpenNews),
    *collection(Phones),
    action_endpoint(actions.ForgetPhone),
]
