"""What a phone is given, so that it can advise when the server cannot be reached."""

from dataclasses import asdict
from typing import Any

from backend.home.advice import limits_for
from backend.patients.models import Episode
from backend.patients.responsibility import responsible_for


def advice_kit(episode: Episode | None) -> dict[str, Any]:
    """Limits and numbers to ring. It names nobody, and with no episode it is the usual limits."""
    if episode is None:
        return {"limits": list(map(asdict, limits_for(None)))}
    watched = episode.patient.watched_episode
    current = watched or episode
    return {
        "limits": list(map(asdict, limits_for(current))),
        "patient": str(episode.patient_id),
        "is_watched": watched is not None,
        "phone": responsible_for(episode).phone,
        "emergency_number": episode.patient.facility.emergency_number,
        "emergency_spo2": current.home_emergency_spo2,
    }
