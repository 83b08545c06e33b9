from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.urls import path
from django.utils import timezone
from rest_framework import serializers

from backend.core.api import VisibleViewSet, action_endpoint, collection, serves
from backend.core.pages import find, find_among
from backend.core.printing import PAPER, PDF, pdf_response
from backend.referrals.actions import ON_REFERRALS
from backend.referrals.actions.discussion import AnswerOpinion, AskOpinion, Comment, ShareAttachment
from backend.referrals.models import SHEET_FIELDS, Entry, Opinion, Referral
from backend.referrals.printing import admission_document, referral_document
from backend.referrals.states import State
from backend.ward.api import AttachmentSerializer


class ReferralSerializer(serializers.ModelSerializer[Referral]):
    bed = serializers.CharField(source="bed.name", allow_null=True, default=None)

    class Meta:
        model = Referral
        fields = [
            *("id", "created_at", "version", "episode", "request_id", "team", *SHEET_FIELDS),
            *("as_sent", "state", "urgency", "sender", "owner", "decision", "bed", "overdue"),
            *("due_at", "sent_at", "acknowledged_at", "from_team"),
        ]


class EntrySerializer(serializers.ModelSerializer[Entry]):
    code = serializers.CharField(source="event.code")
    headline = serializers.CharField(source="event.headline")
    text = serializers.CharField(source="event.text")
    author = serializers.UUIDField(source="event.actor_id", allow_null=True)
    author_name = serializers.CharField(source="event.actor.name", allow_null=True, default=None)

    class Meta:
        model = Entry
        fields = [
            *("id", "created_at", "referral", "kind", "code", "headline", "text"),
            *("author", "author_name"),
        ]


class OpinionSerializer(serializers.ModelSerializer[Opinion]):
    class Meta:
        model = Opinion
        fields = [
            *("id", "created_at", "referral", "team", "asked_by", "question", "expires_at"),
            *("answered_by", "answer"),
        ]


class Referrals(VisibleViewSet):
    serializer_class = ReferralSerializer
    related = ("stay__bed",)
    filterset_fields = ("episode", "team")


class Entries(VisibleViewSet):
    """The timeline and the discussion, oldest first."""

    serializer_class = EntrySerializer
    filterset_fields = ("referral",)


class Opinions(VisibleViewSet):
    serializer_class = OpinionSerializer
    filterset_fields = ("referral",)


@serves(PDF, PAPER)
def referral_pdf(request: Any, pk: UUID) -> HttpResponse:
    referral = find(Referral, request.user, pk)
    with timezone.override(referral.episode.facility.zone):
        return pdf_response(request, referral_document(referral), f"referral-{referral.pk}")


@serves(PDF, PAPER)
def admission_pdf(request: Any, pk: UUID) -> HttpResponse:
    """The admission sheet. Only a referral whose patient has arrived has one."""
    arrived = Referral.visible_to(request.user).filter(state=State.ARRIVED)
    referral = find_among(arrived, request.user, pk)
    with timezone.override(referral.episode.facility.zone):
        return pdf_response(request, admission_document(referral), f"admission-{referral.pk}")


urlpatterns = [
    path("referrals/<uuid:pk>/admission.pdf", admission_pdf, name="referral-admission"),
    path("referrals/<uuid:pk>.pdf", referral_pdf, name="referral-pdf"),
    *collection(Referrals),
    *(action_endpoint(action, ReferralSerializer) for action in ON_REFERRALS),
    *collection(Entries),
    action_endpoint(Comment, EntrySerializer),
    *collection(Opinions),
    action_endpoint(ShareAttachment, AttachmentSerializer),
    action_endpoint(AskOpinion, OpinionSerializer),
    action_endpoint(AnswerOpinion, OpinionSerializer),
]
