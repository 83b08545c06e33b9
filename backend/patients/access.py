"""Who may act on a patient, and how a team comes to see one."""

from datetime import datetime
from uuid import UUID

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import Facility, Team, User
from backend.accounts.roles import Role
from backend.audit.trail import EMERGENCY_LASTS
from backend.core.errors import Conflict, require
from backend.patients.changes import changing
from backend.patients.events import EmergencyAccessUsed
from backend.patients.models import Episode, Grant, Patient


def is_triage(actor: User) -> bool:
    return actor.role == Role.TRIAGE


def is_clinician(actor: User) -> bool:
    return actor.is_clinician


def triages(actor: User, patient: Patient) -> bool:
    return is_triage(actor) and patient.is_at_desk_of(actor)


def is_at_desk(actor: User, episode: Episode) -> bool:
    """Whether they work in triage or radiology, at the patient's own facility or present one."""
    return not episode.facility_ids.isdisjoint(actor.desk_ids)


def looks_after(actor: User, episode: Episode) -> bool:
    """Triage, the team of the episode's stay, and the team that watches the patient at home."""
    if is_triage(actor) and is_at_desk(actor, episode):
        return True
    home_team_id = episode.patient.home_team_id if episode.closed_at else None
    return not {episode.stay.team_id, home_team_id}.isdisjoint(actor.team_ids)


def may_chart(actor: User, episode: Episode) -> bool:
    return episode.closed_at is None and looks_after(actor, episode)


def may_write(actor: User, episode: Episode) -> bool:
    """Whether they may add notes, attachments and tasks: also while the patient is monitored at
    home.
    """
    if episode.closed_at and not (episode.patient.home_team_id and episode.is_current):
        return False
    return looks_after(actor, episode)


def require_writable(actor: User, episode: Episode) -> None:
    require(looks_after(actor, episode))
    if not may_write(actor, episode):
        raise Conflict(_("This episode has been closed."))


def grant_team(
    episode: Episode, team: Team, source_id: UUID, until: datetime | None = None
) -> None:
    Grant.objects.create(episode=episode, team=team, source_id=source_id, expires_at=until)


def end_grants(source_id: UUID, at: datetime) -> None:
    """End every grant that was made for this source at `at`, unless it ends sooner."""
    Grant.current().filter(source_id=source_id).exclude(expires_at__lt=at).update(expires_at=at)


def emergency_access(actor: User, *, facility: Facility, record_number: str, reason: str) -> Grant:
    """Let any clinician read one chart for a few hours. Every administrator is told."""
    require(is_clinician(actor))
    patient = Patient.numbered(facility.pk, record_number)
    if patient is None:
        raise ValidationError({"record_number": _("No patient has this record number.")})
    with changing(episode := Episode.current_of(patient), actor) as change:
        until = timezone.now() + EMERGENCY_LASTS
        grant = Grant.objects.create(episode=episode, user=actor, reason=reason, expires_at=until)
        change.happened(EmergencyAccessUsed(grant))
    return grant
