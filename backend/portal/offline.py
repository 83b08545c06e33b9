"""What a phone is given, so that it can advise when the server cannot be reached."""

from dataclasses import asdict
from typing import Any

from django.utils import timezone

from backend.home.advice import SYMPTOMS, limits_for
from backend.home.states import Advice
from backend.portal.situation import Situation


def advice_kit(situation: Situation | None) -> dict[str, Any]:
    """Limits, standing advice and numbers to ring. It names nobody.

    For someone who is signed out, `situation` is None and the kit has an adult's usual limits.
    """
    standing, plan = (situation.advice, situation.plan) if situation else (None, None)
    kit = {
        "limits": list(map(asdict, limits_for(situation.episode if situation else None))),
        "levels": Advice.values,
        "symptoms": SYMPTOMS,
        "further_signs": list(plan.further_signs) if plan else [],
        "standing": standing.by_sign if standing else {},
        "rests_on_symptoms": bool(standing and standing.rests_on_symptoms),
    }
    if situation is None:
        return kit
    return kit | {
        "at": timezone.now(),
        "patient": str(situation.patient.pk),
        "is_watched": situation.is_watched,
        "place": situation.setting.value,
        "phone": situation.phone,
        "emergency_number": situation.episode.facility.emergency_number,
        "emergency_spo2": situation.episode.home_emergency_spo2,
    }
