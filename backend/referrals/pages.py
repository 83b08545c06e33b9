from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from backend.core.pages import SignedIn, action_page, find
from backend.patients.models import Task
from backend.referrals.actions import ON_REFERRALS
from backend.referrals.actions.discussion import AnswerOpinion, AskOpinion, Comment, ShareAttachment
from backend.referrals.actions.moves import Accept
from backend.referrals.actions.sheet import SaveDraft
from backend.referrals.discussion import participants, scan_ids_of, thread_of
from backend.referrals.models import SHEET_FIELDS, Opinion, Referral
from backend.referrals.sheet import changed_since_sent
from backend.referrals.states import Side
from backend.reports.selectors import scans_to_list, standing_ct, standing_xray

READINGS_SHOWN = 3


def referral_page(request: SignedIn, pk: UUID) -> HttpResponse:
    """One screen with all that a team needs to decide; for its sender, a draft is the form."""
    user = request.user
    referral = find(Referral, user, pk)
    if SaveDraft.is_offered(user, referral):
        form = SaveDraft(actor=user, subject=referral)
        return render(request, form.template, {"form": form} | form.page_context())
    episode = referral.episode
    tasks = Task.pressing().filter(episode=episode)
    as_sent: Any = referral.as_sent or {}
    context = {
        "referral": referral,
        "is_sender": referral.is_on_side(user, Side.SENDER),
        "episode": episode,
        "patient": episode.patient,
        "sheet": [referral.labelled(name) for name in SHEET_FIELDS],
        "sent_observations": episode.observations.filter(pk__in=as_sent.get("observations", [])),
        "changes": changed_since_sent(referral),
        "severity": episode.severity(),
        "readings": episode.homereadings.select_related("answered_by", "sent_by__portal_pass")[
            :READINGS_SHOWN
        ],
        "tasks": tasks.exclude(referral=referral).select_related("owner"),
        "ct": standing_ct(episode),
        "xray": standing_xray(episode),
        "scan_ids": scan_ids_of(referral.patient),
        "scans": scans_to_list(user, episode),
        "entries": thread_of(user, referral),
        "opinions": Opinion.visible_to(user).filter(referral=referral).select_related("team"),
    }
    if Accept.is_offered(user, referral):
        context["accept"] = Accept(actor=user, subject=referral)
    if Comment.is_offered(user, referral):
        context["form"] = Comment(actor=user, subject=referral)
        context["participants"] = participants(referral).exclude(pk=user.pk)
    return render(request, "referrals/referral.html", context)


urlpatterns = [
    path("referrals/<uuid:pk>/", referral_page, name="referral"),
    *map(action_page, ON_REFERRALS),
    action_page(Comment),
    action_page(ShareAttachment),
    action_page(AskOpinion),
    action_page(AnswerOpinion),
]
