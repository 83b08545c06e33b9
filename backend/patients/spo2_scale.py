"""Put a patient on either of NEWS2's scales for SpO2, with limits at home that fit it."""

from backend.accounts.models import User
from backend.patients.episodes import charting, write_on_chart
from backend.patients.laboratory.judging import is_over
from backend.patients.models import Episode, LabResult

# By scale, the SpO2 at which to seek help and to call the emergency number. On its scale, the
# first of each pair scores 1 and the second scores 2.
USUAL_HOME_LIMITS = {1: (94, 92), 2: (87, 85)}
HYPERCAPNIA_OVER_KPA = 6


def reason_to_consider_scale_2(episode: Episode) -> LabResult | None:
    """The latest arterial PaCO2, if it is over 6 kPa and the patient is being scored on scale 1.

    It is only a hint for a clinician, and changes nothing.
    """
    if episode.closed_at or episode.spo2_scale_2 or not episode.judgements.news2_applies:
        return None
    latest = LabResult.standing().filter(episode=episode, code="paco2").exclude(value=None).first()
    return latest if latest and is_over(latest, HYPERCAPNIA_OVER_KPA) else None


def scale_choose(actor: User, episode: Episode, *, scale: int, sets_limits: bool) -> Episode:
    """Score this episode on scale 1 or 2. With `sets_limits`, set that scale's limits at home too.

    For those who look after the patient, while the episode is open.
    """
    values: dict[str, object] = {"spo2_scale_2": scale == 2}
    if sets_limits:
        values["home_seek_help_spo2"], values["home_emergency_spo2"] = USUAL_HOME_LIMITS[scale]
    with charting(episode, actor) as change:
        write_on_chart(change, values)
    return episode
