"""Choose the series to report on. Headers only rank them; the pixels decide."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from inference.codes.reasons import Choice
from inference.codes.refusals import Cause, Refusal
from inference.findings import Examined
from inference.image.body import body_mask
from inference.image.labels import AIR_HU
from inference.image.resample import roughly
from inference.reading.source import Series

MOST_SERIES_TRIED = 8  # Of one visit
DEEPER_FROM = 1.06  # A ratio of air volumes. Reconstructions of one breath differ by less.
GLANCE_PIXEL_MM, AERATED_BELOW_HU = 4.0, -300


@dataclass
class Chooser:
    """Examines series until one is fit to report on, and keeps those that were refused."""

    examine: Callable[[Series], Examined | None]
    refused: list[tuple[Series, Refusal]] = field(default_factory=list)

    def choose(self, candidates: list[Series]) -> tuple[Examined, Choice]:
        """The series to report on, and why. `candidates` are in the order of `Source.candidates`.

        It comes from the newest visit that shows any lung. If none of a visit's series can be used
        and one was refused, that `Refusal` is raised: an older visit never takes its place.
        """
        for _, of_visit in groupby(candidates, lambda series: series.visit):
            visit = list(of_visit)[:MOST_SERIES_TRIED]
            if chosen := self._best(visit):
                return chosen[0], Choice.ONLY if len(visit) == 1 else chosen[1]
            if self.refused:
                raise self.refused[0][1]
        first = candidates[0]
        raise Refusal(Cause.NO_LUNGS, series=first.description or first.files[0])

    def _best(self, visit: list[Series]) -> tuple[Examined, Choice] | None:
        """The first series with whole lungs, unless a later one has them at a deeper breath.

        If none has whole lungs, the one that shows the most lung.
        """
        most = None
        for place, series in enumerate(visit):
            if (most or self.refused) and not series.is_volume:
                break  # Screenshots of a partial scan must not earn it a stage.
            found = self._tried(series)
            if found and (found.whole_lungs or not series.is_volume):
                deepest = self._deepest(found, visit[place + 1 :])
                return deepest, Choice.WHOLE if deepest is found else Choice.BREATH
            if found and (most is None or found.total.lung > most.total.lung):
                most = found
        return (most, Choice.MOST) if most else None

    def _deepest(self, best: Examined, rest: list[Series]) -> Examined:
        rest = [series for series in rest if series.glance]
        least_ml = DEEPER_FROM * _glanced_air_ml(best.series) if rest else 0
        for series in rest:
            found = self._tried(series) if _glanced_air_ml(series) > least_ml else None
            if found and found.whole_lungs and _air_ml(found) > DEEPER_FROM * _air_ml(best):
                best = found
        return best

    def _tried(self, series: Series) -> Examined | None:
        try:
            return self.examine(series)
        except Refusal as refusal:
            # The traceback would keep the series' pixels in memory.
            self.refused.append((series, refusal.with_traceback(None)))
            return None


def _glanced_air_ml(series: Series) -> float:
    """All of the air in the body, from a few slices."""
    with suppress(Refusal):
        if series.glance:
            volume, air_px = series.glance(), 0.0
            for hu in volume.upright(volume.hu):
                plane = roughly(hu, volume.spacing_mm_zyx[1:], GLANCE_PIXEL_MM)
                is_aerated = body_mask(plane, GLANCE_PIXEL_MM) & (plane < AERATED_BELOW_HU)
                air_px += float(plane[is_aerated].sum()) / AIR_HU
            return air_px * GLANCE_PIXEL_MM**2 * volume.spacing_mm_zyx[0] / 1000
    return 0


def _air_ml(found: Examined) -> float:
    return float(sum(np.sum(s.hu, where=s.lungs > 0) / AIR_HU * s.per_pixel for s in found.slices))
