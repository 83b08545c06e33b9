"""Compare two analysed scans."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from inference.codes.limits import ChangeLimit
from inference.follow_up.comparability import LEAST_OVERLAP, obstacles
from inference.follow_up.pairing import Pair, is_borne_out, pair_lesions
from inference.follow_up.registration import Lungs, Mapping, register
from inference.follow_up.subtraction import Subtraction, subtract
from inference.image.slices import Slice
from inference.result import Result, volume_ml

CHANGE_FORMAT = 1
# About twice the largest difference between a training scan and a simulated repeat of it.
# `python -m export_models calibrate` measures that.
BAND_ML, BAND_SHARE = 15.0, 0.10


class Verdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    NO_CLEAR_CHANGE = "no clear change"
    NOT_COMPARABLE = "not comparable"


@dataclass(frozen=True)
class Study:
    """An analysed scan: its slices from feet to head, and the result that they gave."""

    slices: list[Slice]
    result: Result

    def ml(self, kind: str) -> float:
        """The volume of "opacity", "ggo" or "consolidation"."""
        return volume_ml(self.result, kind)

    def lungs(self) -> Lungs:
        hu, mask = np.stack([s.hu for s in self.slices]), np.stack([s.lungs for s in self.slices])
        return Lungs(hu, mask > 0, self.slices[0].spacing_mm_zyx)


@dataclass(frozen=True)
class Change:
    """What changed from the earlier scan to the later. In `change_ml`, over 0 means more.

    Scans that are not comparable get no numbers. They still get `subtraction` and `earlier_slices`
    if their lungs could be aligned.
    """

    verdict: Verdict
    limits: list[ChangeLimit]
    subtraction: Subtraction | None = None
    earlier_slices: list[int] = field(default_factory=list)  # The match for each later slice
    change_ml: dict[str, float] = field(default_factory=dict)
    band_ml: float | None = None
    pairs: list[Pair] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        """The content of `change.json`."""
        return worded_change(self.result())

    def result(self) -> dict[str, Any]:
        """The change with codes and no sentences, as it is stored."""
        return {
            "format": CHANGE_FORMAT,
            "verdict": str(self.verdict),
            "opacity_change_ml": self.change_ml.get("opacity"),
            "consolidation_change_ml": self.change_ml.get("consolidation"),
            "no_clear_change_within_ml": self.band_ml,
            "limit_codes": list(map(str, self.limits)),
            "lesions": list(map(_pair_json, self.pairs)),
            "earlier_slices": self.earlier_slices,
        }


def worded_change(result: dict[str, Any]) -> dict[str, Any]:
    """A stored `Change.result`, with an English sentence for each limit."""
    return result | {"limits": [ChangeLimit(code).sentence for code in result["limit_codes"]]}


def compare(earlier: Study, later: Study) -> Change:
    """Align two scans' lungs, pair their lesions, and judge whether the opacity is better or worse.

    Scans that cannot be compared get `NOT_COMPARABLE`, with limits that say why. The caller must
    check that both are one patient's, and in order.
    """
    limits = obstacles(earlier.result, later.result)
    if ChangeLimit.NOT_WHOLE in limits or ChangeLimit.NO_SCALE in limits:
        return Change(Verdict.NOT_COMPARABLE, limits)
    before, after = earlier.lungs(), later.lungs()
    to_later, to_earlier = register(before, after)
    if min(_overlap(before, after, to_later), _overlap(after, before, to_earlier)) < LEAST_OVERLAP:
        return Change(Verdict.NOT_COMPARABLE, [*limits, ChangeLimit.MISALIGNED])
    subtraction = subtract(before, after, to_earlier)
    matches = _matching_slices(before, after, to_earlier)
    if limits:
        return Change(Verdict.NOT_COMPARABLE, limits, subtraction, matches)

    change_ml = {k: round(later.ml(k) - earlier.ml(k), 1) for k in ("opacity", "consolidation")}
    band = band_ml(earlier.ml("opacity"), later.ml("opacity"))
    pairs = pair_lesions(earlier.slices, later.slices, (to_later, to_earlier), subtraction)
    borne_out_ml = sum(
        pair.later_ml - pair.earlier_ml
        for pair in pairs
        if is_borne_out(pair.earlier_ml, pair.later_ml, pair.change_hu)
    )
    verdict, limits = judge(change_ml["opacity"], borne_out_ml, change_ml["consolidation"], band)
    return Change(verdict, limits, subtraction, matches, change_ml, band, pairs)


def band_ml(earlier_ml: float, later_ml: float) -> float:
    """The largest change that counts as noise, between scans with these volumes of opacity."""
    return round(BAND_ML + BAND_SHARE * (earlier_ml + later_ml) / 2, 1)


def judge(
    marked_ml: float, borne_out_ml: float, consolidation_ml: float, band: float
) -> tuple[Verdict, list[ChangeLimit]]:
    """The verdict, from three changes in mL (later less earlier) and the `band_ml`.

    `marked_ml` is the change in the opacity's masks, and `borne_out_ml` that of the lesions whose
    density moved the same way. Only as much as both show counts. Consolidation counts by itself, so
    ground glass that turns solid is worse at the same extent.
    """
    opacity_ml = sorted((0, marked_ml, borne_out_ml))[1]  # The smaller, or 0 if their signs differ
    rose, fell = max(opacity_ml, consolidation_ml) > band, min(opacity_ml, consolidation_ml) < -band
    if rose and fell:
        return Verdict.NO_CLEAR_CHANGE, [ChangeLimit.MIXED]
    if rose or fell:
        return Verdict.WORSE if rose else Verdict.BETTER, []
    return Verdict.NO_CLEAR_CHANGE, [ChangeLimit.MARKS_ONLY] if abs(marked_ml) > band else []


def _sample(lungs: Lungs) -> NDArray[np.int_]:
    """(zyx, n): every sixth lung pixel each way, on every slice."""
    return np.array(np.nonzero(lungs.mask[:, ::6, ::6])) * np.array([[1], [6], [6]])


def _overlap(source: Lungs, target: Lungs, mapping: Mapping) -> float:
    points = _sample(source)
    return float(ndimage.map_coordinates(target.mask, mapping(points), order=0).mean())


def _matching_slices(earlier: Lungs, later: Lungs, to_earlier: Mapping) -> list[int]:
    """For each slice of the later scan, the index of the earlier slice at the same level."""
    points = _sample(later)
    with_lung = np.unique(points[0])
    levels = ndimage.mean(to_earlier(points)[0], points[0], with_lung)
    # Above and below the lungs, slices are matched by each scan's spacing alone.
    heights, pace = np.arange(len(later.hu)), later.spacing_mm_zyx[0] / earlier.spacing_mm_zyx[0]
    matches = heights * pace + np.interp(heights, with_lung, levels - with_lung * pace)
    rising = np.maximum.accumulate(np.rint(matches).clip(0, len(earlier.hu) - 1))
    return [int(level) for level in rising]


def _pair_json(pair: Pair) -> dict[str, Any]:
    return {
        "course": str(pair.course),
        "lobe": pair.largest.lobe and pair.largest.lobe.name,
        "place_zyx": list(pair.place_zyx),
        "earlier_ml": round(pair.earlier_ml, 2),
        "later_ml": round(pair.later_ml, 2),
        "change_hu": round(pair.change_hu),
    }
