"""Issue, use and revoke the codes that open a patient's page."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.accounts.roles import Role
from backend.accounts.services import deactivate
from backend.audit.trail import record
from backend.core.errors import require
from backend.home.events import CarerConfirmed, PassIssued, PassRevoked
from backend.home.models import Pass
from backend.patients.access import looks_after
from backend.patients.changes import Change, changing, holding
from backend.patients.episode_states import Outcome
from backend.patients.models import Episode, Patient

# How long a new code works. `pathway.rules.access` then moves its end as the care goes on.
CODE_LASTS = timedelta(days=30)
ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's: no letter that looks like a digit
LOOK_ALIKES = str.maketrans("OIL", "011")
CODE_LENGTH = 8
MOST_WRONG_BIRTH_DATES = 10  # Then the code is spent: whoever holds the slip is guessing.
MOST_CARERS = 10


def gives_access(actor: User, patient: Patient) -> bool:
    """Whether the actor may manage passes: they look after the patient in any episode."""
    return any(
        looks_after(actor, episode) for episode in Episode.with_place().filter(patient=patient)
    )


def may_issue(actor: User, episode: Episode) -> bool:
    is_over = episode.outcome == Outcome.MERGED or episode.patient.died_at
    return looks_after(actor, episode) and not is_over


def is_following(actor: User) -> bool:
    """Whether the actor is a patient or carer, and the patient is alive."""
    return hasattr(actor, "portal_pass") and actor.portal_pass.patient.died_at is None


def is_patient(actor: User) -> bool:
    """The patient in person, not a carer."""
    return is_following(actor) and not actor.portal_pass.carer_name


def may_revoke(actor: User, held: Pass) -> bool:
    """Staff who manage the patient's passes may revoke any. The patient may revoke a carer's."""
    if not held.holder.can_sign_in:
        return False
    if actor.is_staff:
        return gives_access(actor, held.patient)
    return (
        is_patient(actor)
        and actor.portal_pass.patient_id == held.patient_id
        and bool(held.carer_name)
    )


def may_confirm(actor: User, held: Pass) -> bool:
    if held.follows_now or held.patient.died_at or not may_revoke(actor, held):
        return False
    return not actor.is_staff or looks_after(actor, Episode.current_of(held.patient))


@contextmanager
def in_current_episode(held: Pass, actor: User) -> Iterator[Change]:
    """What a patient or carer does goes on the episode that the patient is in now."""
    with holding(held), changing(Episode.current_of(held.patient), actor) as change:
        yield change


def pass_issue(
    actor: User, episode: Episode, *, carer_name: str = "", relation: str = "", phone: str = ""
) -> Pass:
    """Issue a code for the patient or, with `carer_name`, for a carer. Read it from `code`.

    For those who look after a living patient whose birth date is known. A new slip for the patient
    revokes their last one, which may have been lost, and every carer's.
    """
    with changing(episode, actor) as change:
        require(may_issue(actor, episode))
        if (
            not carer_name
            and Pass.objects.filter(patient=episode.patient_id, carer_name="").exists()
        ):
            _revoke_all(change)
        issued = _issue(change, carer_name, relation, phone)
    issued.holder.refresh_from_db()
    return issued


def carer_invite(actor: User, *, carer_name: str, relation: str = "", phone: str = "") -> Pass:
    """Issue a carer's code. Only the patient may, for up to `MOST_CARERS` carers."""
    require(is_patient(actor))
    with in_current_episode(actor.portal_pass, actor) as change:
        require(actor.portal_pass.holder.can_sign_in)  # The slip may just have been replaced.
        issued = _issue(change, carer_name, relation, phone)
    issued.holder.refresh_from_db()
    return issued


def carer_confirm(actor: User, held: Pass) -> Pass:
    """Let a carer from an earlier episode follow the current one.

    For the patient, or for staff who look after them now.
    """
    with in_current_episode(held, actor) as change:
        require(may_confirm(actor, held))
        held.update(episode=change.episode)
        change.happened(CarerConfirmed(held))
    held.refresh_from_db()
    return held


def pass_revoke(actor: User, held: Pass) -> Pass:
    """End a pass and its sessions. Revoking the patient's also revokes every carer's."""
    with in_current_episode(held, actor) as change:
        require(may_revoke(actor, held))
        if held.carer_name:
            _revoke(change, held)
        else:
            _revoke_all(change)
    held.refresh_from_db()
    return held


def pass_holder(code: str, birth_date: date) -> User | None:
    """The user that a code and birth date sign in as, or None whatever was wrong.

    After `MOST_WRONG_BIRTH_DATES` wrong dates in a row, the code stops working.
    """
    if (held := Pass.objects.filter(digest=_digest(code)).first()) is None:
        return None
    with holding(held):
        return _holder_if_born_on(held, birth_date) if held.holder.can_sign_in else None


def _holder_if_born_on(held: Pass, birth_date: date) -> User | None:
    """The holder if the birth date is right. Otherwise it counts a wrong guess."""
    if held.patient.birth_date == birth_date:
        held.update(wrong_guesses=0)
        return held.holder
    held.update(wrong_guesses=held.wrong_guesses + 1)
    record(None, "pass_wrong_birth_date", held)
    if held.wrong_guesses >= MOST_WRONG_BIRTH_DATES:
        deactivate(held.holder)
    return None


def _revoke_all(change: Change) -> None:
    """The carers' passes end too, since anyone who found the slip could have made them."""
    for held in Pass.objects.filter(patient=change.episode.patient_id, holder__is_active=True):
        _revoke(change, held)


def _revoke(change: Change, held: Pass) -> None:
    deactivate(held.holder)
    change.happened(PassRevoked(held))


def _issue(change: Change, carer_name: str, relation: str, phone: str) -> Pass:
    episode = change.episode
    if episode.patient.is_temporary:
        raise ValidationError(
            _("The page opens with the date of birth. Add it to the chart first.")
        )
    if carer_name and Pass.working(episode.patient).exclude(carer_name="").count() >= MOST_CARERS:
        raise ValidationError(_("There are too many carers. Take one's access away first."))
    holder = User(
        username=f"{'carer' if carer_name else 'patient'}-{uuid4().hex[:12]}",
        role=Role.PATIENT,
        facility=episode.patient.facility,
        expires_at=timezone.now() + CODE_LASTS,
    )
    holder.set_unusable_password()
    holder.save()
    code = "".join(secrets.choice(ALPHABET) for _letter in range(CODE_LENGTH))
    held = Pass.objects.create(
        episode=episode,
        holder=holder,
        carer_name=carer_name,
        relation=relation,
        phone=phone,
        digest=_digest(code),
    )
    held.code = f"{code[:4]}-{code[4:]}"
    change.happened(PassIssued(held))
    return held


def _digest(code: str) -> str:
    plain = re.sub(r"[\W_]", "", code).upper().translate(LOOK_ALIKES)
    return salted_hmac("patient pass", plain, algorithm="sha256").hexdigest()
