"""Comments with mentions, photographs, and second opinions."""

import re
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import Membership, Team, User
from backend.core.errors import Conflict, require
from backend.patients.access import grant_team, may_write
from backend.patients.changes import changing
from backend.patients.models import Grant, Patient
from backend.referrals.events import Commented, OpinionAsked, OpinionGiven
from backend.referrals.models import Entry, Opinion, Referral
from backend.referrals.states import UNDER_WAY, Side
from backend.scans.models import Scan
from backend.ward.attachments import attaching
from backend.ward.models import Attachment

MENTION = re.compile(r"(?<![\w@])@([\w.@+-]*\w)")
SCAN_LINK = re.compile(r"/scans/([0-9a-f-]{36})")


def participants(referral: Referral) -> QuerySet[User]:
    """Who may join the discussion: the patient's desks, both sides, and teams with a grant."""
    patient = referral.patient
    teams = Grant.current().filter(source_id=referral.pk).values("team")
    sides = (referral.from_team_id, referral.team_id)
    members = Membership.objects.filter(Q(team__in=teams) | Q(team__in=sides))
    at_desk = User.at_desk_of(patient.facility_id) | User.at_desk_of(
        referral.episode.stay.facility_id
    )
    concerned = Q(pk__in=at_desk) | Q(pk__in=members.values("user")) | Q(pk=referral.sender_id)
    return patient.clinicians().filter(concerned)


def may_comment(actor: User, referral: Referral) -> bool:
    return referral.sent_at is not None and participants(referral).filter(pk=actor.pk).exists()


def may_attach(actor: User, referral: Referral) -> bool:
    is_open = referral.episode.closed_at is None or may_write(actor, referral.episode)
    return is_open and may_comment(actor, referral)


def may_ask(actor: User, referral: Referral) -> bool:
    return (referral.state in UNDER_WAY or referral.is_with_team) and referral.is_on_side(
        actor, Side.RECEIVER
    )


def may_answer(actor: User, opinion: Opinion) -> bool:
    return opinion.is_open and opinion.team_id in actor.team_ids


def comment_add(actor: User, referral: Referral, *, text: str) -> Entry:
    """Add a comment to a referral that has been sent. Any of its `participants` may.

    Refuses an @username of someone who is not a participant, and a link to another patient's scan.
    An @word that is nobody's username is plain text.
    """
    with changing(referral, actor) as change:
        require(may_comment(actor, referral))
        names = {name.lower() for name in MENTION.findall(text)}
        named = list(User.objects.alias(name_key=Lower("username")).filter(name_key__in=names))
        if strangers := set(named) - set(participants(referral)):
            problem = _("@%(name)s is not anyone who can see this referral.")
            raise ValidationError({"text": problem % {"name": strangers.pop().username}})
        if set(SCAN_LINK.findall(text.lower())) - scan_ids_of(referral.patient):
            raise ValidationError({"text": _("That link is to another patient's scan.")})
        event = change.happened(Commented(referral, text, named))
        return Entry.objects.create(referral=referral, kind=Entry.Kind.COMMENT, event=event)


def attachment_share(
    actor: User, referral: Referral, *, name: str, file: UploadedFile
) -> Attachment:
    """Attach a file to the episode, from its referral's discussion.

    Any participant may while the episode is open, even one who cannot chart for the patient.
    """
    with attaching(actor, referral.episode, name, file) as attachment:
        require(may_attach(actor, referral))
    return attachment


def thread_of(user: User, referral: Referral) -> list[Entry | Attachment]:
    """The referral's entries and all of its episode's attachments, oldest first."""
    attachments = Attachment.visible_to(user).filter(episode=referral.episode_id)
    thread: list[Entry | Attachment] = [
        *Entry.visible_to(user).filter(referral=referral),
        *attachments.filter(struck_out_at=None).select_related("author"),
    ]
    return sorted(thread, key=lambda one: one.created_at)


def scan_ids_of(patient: Patient) -> set[str]:
    scans = Scan.objects.filter(episode__patient=patient, retraction_reason="")
    return set(map(str, scans.values_list("pk", flat=True)))


def opinion_ask(
    actor: User, referral: Referral, *, team: Team, question: str, hours: int
) -> Opinion:
    """Ask another team for an opinion, and let it see the patient for `hours`.

    The receiving team may, while the referral is under way or the patient is with them. Refuses a
    team that has nobody to answer.
    """
    with changing(referral, actor) as change:
        require(may_ask(actor, referral))
        if not team.is_staffed:
            raise ValidationError(
                {"team": _("Nobody in this team can take a referral. Choose another.")}
            )
        expires_at = timezone.now() + timedelta(hours=hours)
        opinion = Opinion.objects.create(
            referral=referral, team=team, asked_by=actor, question=question, expires_at=expires_at
        )
        grant_team(change.episode, team, referral.pk, until=expires_at)
        change.happened(OpinionAsked(opinion))
    return opinion


def opinion_answer(actor: User, opinion: Opinion, *, answer: str) -> Opinion:
    """Give the opinion. Any member of the asked team may, once, and before it expires."""
    with changing(opinion, actor) as change:
        if opinion.answered_by:
            raise Conflict(_("%(name)s has already answered this.") % {"name": opinion.answered_by})
        require(may_answer(actor, opinion))
        opinion.update(answered_by=actor, answer=answer)
        change.happened(OpinionGiven(opinion))
    return opinion
