from django.utils import timezone

from backend.inbox.wording import Notice
from backend.meetings.cases import take_off_agenda
from backend.meetings.models import Case
from backend.pathway import notices
from backend.patients import events
from backend.patients.changes import Change


def answer_alerts(change: Change, _event: object) -> None:
    """Mark the episode's alerts as answered, after a review or when a referral is sent."""
    change.episode.alerts.filter(answered_at=None).update(answered_at=timezone.now())


def close_cases(change: Change, _event: object) -> None:
    """Take a patient who has died off every meeting's agenda. A merge can bring a death too."""
    patient = change.episode.patient
    cases = Case.objects.filter(episode__patient=patient, closed_at=None) if patient.died_at else ()
    for case in cases:
        take_off_agenda(change.of(case.episode), case)


def tell_of_emergency_access(change: Change, event: events.EmergencyAccessUsed) -> None:
    patient, name = change.episode.patient, str(event.subject.user)
    notices.send_to_administrators(
        Notice.EMERGENCY_ACCESS, patient, patient.record_number, "audit", name=name
    )


def relabel_notices(change: Change, _event: events.IdentityCorrected) -> None:
    notices.relabel(change.episode)


def tell_of_withdrawn_result(change: Change, event: events.LabWithdrawn) -> None:
    """Tell those who had a critical result that the laboratory has taken it back.

    Someone may have treated it, even if they have not acknowledged it.
    """
    if (result := event.subject).is_critical and not change.episode.patient.died_at:
        owners = [task.owner for task in result.tasks.all()]
        acted = [one for one in (result.acknowledged_by, *owners) if one and one.is_on_duty]
        people = [*acted, change.episode.stay.lead if change.episode.closed_at is None else None]
        is_urgent = result.acknowledged_at is not None
        notices.send(change, people, Notice.RESULT_WITHDRAWN, change.episode, urgent=is_urgent)
