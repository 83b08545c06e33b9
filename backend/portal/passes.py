"""Issue, use and revoke the codes that open a patient's page."""

import re
import secrets
from datetime import date
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from backend.accounts.models import Role, User
from backend.accounts.services import deactivate
from backend.audit.trail import record
from backend.core.errors import require
from backend.home.plans import access_lasts_until
from backend.patients.access import looks_after
from backend.patients.changes import Change, changing, holding
from backend.patients.models import Episode, Outcome
from backend.portal.events import PassIssued, PassRevoked
from backend.portal.models import CODE_LASTS, Pass

ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's: no letter that looks like a digit
LOOK_ALIKES = str.maketrans("OIL", "011")
CODE_LENGTH = 8
MOST_WRONG_BIRTH_DATES = 10  # Then the code is spent: whoever holds the slip is guessing.
MOST_CARERS = 10


def may_issue(actor: User, episode: Episode) -> bool:
    is_over = episode.outcome == Outcome.MERGED or episode.patient.last_illness
    return looks_after(actor, episode) and not is_over


def is_following(actor: User) -> bool:
    """A patient or a carer. After a death their page says only whom to ring."""
    return hasattr(actor, "portal_pass") and actor.portal_pass.patient.last_illness is None


def is_patient(actor: User) -> bool:
    """The patient in person, not a carer."""
    return is_following(actor) and not actor.portal_pass.carer_name


def may_revoke(actor: User, held: Pass) -> bool:
    is_own_carer = is_patient(actor) and actor.portal_pass.episode_id == held.episode_id
    is_theirs = looks_after(actor, held.episode) or (is_own_carer and bool(held.carer_name))
    return is_theirs and held.holder.can_sign_in


def pass_issue(actor: User, episode: Episode, *, carer_name: str = "", **carer: str) -> Pass:
    """A new slip for the patient replaces their last one, which may have been lost."""
    with changing(episode, actor) as change:
        require(may_issue(actor, episode))
        if not carer_name and _passes_of(episode).filter(carer_name="").exists():
            _revoke_all(change)
        return _issue(change, carer_name, **carer)


def carer_invite(actor: User, *, carer_name: str, **carer: str) -> Pass:
    require(is_patient(actor))
    with changing(actor.portal_pass, actor) as change:
        require(actor.portal_pass.holder.can_sign_in)  # The slip may just have been replaced.
        return _issue(change, carer_name, **carer)


def pass_revoke(actor: User, held: Pass) -> Pass:
    with changing(held, actor) as change:
        require(may_revoke(actor, held))
        if held.carer_name:
            _revoke(change, held)
        else:
            _revoke_all(change)
    return held


def pass_holder(code: str, birth_date: date) -> User | None:
    """None for a wrong, spent or expired code and for a wrong date alike."""
    if (held := Pass.objects.filter(digest=_digest(code)).first()) is None:
        return None
    with holding(held):
        return _checked(held, birth_date) if held.holder.can_sign_in else None


def _checked(held: Pass, birth_date: date) -> User | None:
    if held.patient.birth_date == birth_date:
        held.update(wrong_guesses=0)
        return held.holder
    held.update(wrong_guesses=held.wrong_guesses + 1)
    record(None, "pass_wrong_birth_date", held)
    if held.wrong_guesses >= MOST_WRONG_BIRTH_DATES:
        deactivate(held.holder)
    return None


def _passes_of(episode: Episode) -> QuerySet[Pass]:
    return Pass.objects.filter(episode__patient=episode.patient_id)


def _revoke_all(change: Change) -> None:
    """Whoever found the patient's slip could have made carers' codes with it."""
    for held in _passes_of(change.episode).filter(holder__is_active=True):
        _revoke(change, held)


def _revoke(change: Change, held: Pass) -> None:
    deactivate(held.holder)
    change.happened(PassRevoked(held))


def _issue(change: Change, carer_name: str, **carer: str) -> Pass:
    episode = change.episode
    if episode.patient.is_temporary:
        raise ValidationError(
            _("The page opens with the date of birth. Add it to the chart first.")
        )
    if carer_name and episode.followers.filter(is_active=True).count() > MOST_CARERS:
        raise ValidationError(_("There are too many carers. Take one's access away first."))
    holder = User(
        username=f"{'carer' if carer_name else 'patient'}-{uuid4().hex[:12]}",
        role=Role.PATIENT,
        facility=episode.patient.facility,
        expires_at=access_lasts_until(episode.patient, at_least=timezone.now() + CODE_LASTS),
    )
    holder.set_unusable_password()
    holder.save()
    episode.followers.add(holder)
    code = "".join(secrets.choice(ALPHABET) for _letter in range(CODE_LENGTH))
    held = Pass.objects.create(
        episode=episode, holder=holder, carer_name=carer_name, digest=_digest(code), **carer
    )
    held.code = f"{code[:4]}-{code[4:]}"
    change.happened(PassIssued(held))
    return held


def _digest(code: str) -> str:
    plain = re.sub(r"[\W_]", "", code).upper().translate(LOOK_ALIKES)
    return salted_hmac("patient pass", plain, algorithm="sha256").hexdigest()
