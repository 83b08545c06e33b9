"""Forms for comments, attachments and second opinions."""

from typing import Any, cast

from django import forms
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Team, User
from backend.core.actions import Action
from backend.core.fields import field_of
from backend.core.models import NOTE_LENGTH
from backend.core.outbox import Words
from backend.referrals import discussion
from backend.referrals.actions.fields import TeamChoice
from backend.referrals.models import Entry, Opinion, Referral
from backend.ward.actions import Attaching

MOST_OPINION_HOURS = 72


class Comment(Words):
    model, slug, title, button = Referral, "comments", _("Add to the discussion"), _("Post")
    service, permitted = discussion.comment_add, discussion.may_comment
    text = forms.CharField(
        label=_("Message"), max_length=NOTE_LENGTH, widget=forms.Textarea({"rows": 3})
    )

    def next_url(self, result: Entry) -> str:
        return f"{result.get_absolute_url()}#discussion"


class ShareAttachment(Attaching):
    model, slug, title, button = Referral, "attachments", _("Send a photograph or PDF"), _("Post")
    intro = _("It shows in the discussion, and on the chart.")
    service, permitted = discussion.attachment_share, discussion.may_attach
    carried_from = {"name": "text"}

    def next_url(self, result: object) -> str:
        return f"{self.back_url()}#discussion"


class AskOpinion(Action):
    model, slug, title, button = Referral, "opinions", _("Ask for a second opinion"), _("Ask")
    service, permitted = discussion.opinion_ask, discussion.may_ask
    team = TeamChoice(label=_("Team"))
    question = field_of(Opinion, "question")
    hours = forms.IntegerField(
        label=_("Hours for which they may see the patient"),
        min_value=1,
        max_value=MOST_OPINION_HOURS,
        initial=24,
    )

    def prepare(self) -> None:
        others = Team.objects.filter(takes_referrals=True).exclude(pk=self.subject.team_id)
        cast("TeamChoice", self.fields["team"]).narrow(others)


class AnswerOpinion(Action):
    model, slug, title, button = Opinion, "answer", _("Give your opinion"), _("Send the opinion")
    service, permitted = discussion.opinion_answer, discussion.may_answer
    answer = field_of(Opinion, "answer", required=True)

    def page_context(self) -> dict[str, Any]:
        return super().page_context() | {"about": self.subject.question}

    @classmethod
    def may_be_late(cls, actor: User, subject: Opinion) -> bool:
        return subject.team_id in actor.team_ids
