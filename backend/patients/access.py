"""Who may act on a patient, and how a team comes to see one."""

from datetime import datetime
from uuid import UUID

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import Facility, Role, Team, User
from backend.audit.trail import EMERGENCY_LASTS
from backend.core.errors import require
from backend.patients.changes import changing
from backend.patients.events import EmergencyAccessUsed
from backend.patients.models import Episode, Grant, Patient


def is_triage(actor: User) -> bool:
    return actor.role == Role.TRIAGE


def is_clinician(actor: User) -> bool:
    return actor.is_clinician


def triages(actor: User, patient: Patient) -> bool:
    return is_triage(actor) and patient.is_at_desk_of(actor)


def looks_after(actor: User, episode: Episode) -> bool:
    teams = {episode.responsible_team_id, episode.home_team_id}
    return triages(actor, episode.patient) or not teams.isdisjoint(actor.team_ids)


def may_chart(actor: User, episode: Episode) -> bool:
    return episode.closed_at is None and looks_after(actor, episode)


def may_write(actor: User, episode: Episode) -> bool:
    """Notes and papers also come while the patient is watched at home."""
    is_watched = episode.closed_at is None or episode.home_team_id is not None
    return is_watched and looks_after(actor, episode)


def grant_team(
    episode: Episode, team: Team, source_id: UUID, until: datetime | None = None
) -> None:
    Grant.objects.create(episode=episode, team=team, source_id=source_id, expires_at=until)


def end_grants(source_id: UUID, at: datetime) -> None:
    """Bring forward the end of every grant made for this purpose."""
    Grant.current().filter(source_id=source_id).exclude(expires_at__lt=at).update(expires_at=at)


def emergency_access(actor: User, *, facility: Facility, record_number: str, reason: str) -> Grant:
    """Let any clinician read one chart for a few hours. Every administrator is told."""
    require(is_clinician(actor))
    patient = Patient.numbered(facility.pk, record_number)
    episode = patient and (
        patient.open_episode or patient.episodes.filter(merged_into=None).first()
    )
    if not episode:
        raise ValidationError({"record_number": _("No patient has this record number.")})
    with changing(episode, actor) as change:
        until = timezone.now() + EMERGENCY_LASTS
        grant = Grant.objects.create(episode=episode, user=actor, reason=reason, expires_at=until)
        change.happened(EmergencyAccessUsed(grant))
    return grant
