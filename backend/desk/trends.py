"""The chart's line charts of observations."""

from django.utils.translation import gettext as _

from backend.core.trend import Trend, trends
from backend.patients.models import Observation

MOST_POINTS = 12


def observation_trends(observations: list[Observation]) -> list[Trend]:
    """`observations` are oldest first."""
    recent = observations[-MOST_POINTS:]
    scores = [one.news2 for one in recent]
    return trends(
        [one.taken_at for one in recent],
        {
            # An incomplete score would look like an improvement.
            "NEWS2": [score.total if score and score.complete else None for score in scores],
            _("SpO₂, %"): [one.spo2 for one in recent],
            _("Breaths a minute"): [one.respiration for one in recent],
        },
    )
