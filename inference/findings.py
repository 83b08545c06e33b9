"""What an analysis found, and its form in `result.json`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inference.codes.limits import PARTIAL, Limit
from inference.codes.reasons import Choice, Skip
from inference.image.volume import Volume
from inference.measuring.amounts import Measured
from inference.reading.identity import Identity
from inference.reading.source import Series, Source
from inference.result import RESULT_FORMAT, Result, SeriesResult, worded
from inference.staging.assessment import Assessment
from inference.staging.model import Staging


@dataclass(frozen=True)
class Examined(Measured):
    """One series, segmented and measured."""

    series: Series
    limits: list[Limit]
    volume: Volume | None = None  # Only its grid. The values are in `slices`.
    planes: tuple[range, ...] = ()  # The upright planes of `volume` that each slice stands for
    picture_names: tuple[str, ...] = ()

    @property
    def whole_lungs(self) -> bool:
        return self.volume is not None and PARTIAL.isdisjoint(self.limits)

    @property
    def lps_from_xyz(self) -> NDArray[np.float64]:
        """Places (column, row, slice) of `slices` in the patient."""
        assert self.volume is not None
        depth = len(self.planes[0])
        plane_from_slab = np.eye(4)
        plane_from_slab[2, 2:] = depth, (depth - 1) / 2
        return self.volume.lps_from_upright_xyz @ plane_from_slab

    def unslabbed(self, masks: list[NDArray[np.uint8]]) -> NDArray[np.uint8]:
        """One mask for each slice, as one for each upright plane of the volume."""
        return np.stack([mask for mask, zs in zip(masks, self.planes, strict=True) for _ in zs])


@dataclass(frozen=True)
class Findings:
    scan: Examined
    assessment: Assessment
    source: Source
    choice: Choice
    skipped: dict[str, Skip]
    models: dict[str, str]
    seconds: dict[str, float]

    @property
    def identity(self) -> Identity:
        return self.source.identity

    @property
    def staging(self) -> Staging | None:
        """None when withheld; `limits` then says why."""
        return self.assessment.staging

    @property
    def limits(self) -> list[Limit]:
        return self.assessment.limits

    def as_json(self) -> dict[str, Any]:
        """The content of `result.json`."""
        return worded(self.result())

    def result(self) -> Result:
        """It leaves out whom the scan shows."""
        return {
            "format": RESULT_FORMAT,
            "input": "volume" if self.scan.is_volume else "pictures",
            "whole_lungs": self.scan.whole_lungs,
            "series": self._series(),
            "models": self.models,
            "seconds": {step: round(seconds, 3) for step, seconds in self.seconds.items()},
            **self.assessment.result(),
        }

    def _series(self) -> SeriesResult:
        scan, series, volume = self.scan, self.scan.series, self.scan.volume
        acquired = series.acquired_at
        numbered = list(enumerate(self.source.candidates, 1))
        return {
            "number": next(number for number, one in numbered if one is series),
            "visit": series.visit,
            "reason_code": str(self.choice),
            "format": series.format,
            "description": series.description,
            "uid": series.uid,
            "scanner": series.scanner,
            "acquired_at": acquired.replace(tzinfo=None).isoformat() if acquired else None,
            "utc_offset": f"{acquired:%z}" or None if acquired else None,
            "files": len(series.files),
            "slices": scan.planes[-1].stop if volume else len(scan.slices),
            "spacing_mm_zyx": [round(mm, 4) for mm in volume.spacing_mm_zyx] if volume else None,
            "shape_zyx": [len(scan.slices), *scan.slices[0].hu.shape] if volume else None,
            "slice_mm": round(scan.slices[0].thickness_mm or 0, 4) if volume else None,
            "lps_from_xyz": scan.lps_from_xyz.round(6).tolist() if volume else None,
            "pictures": list(scan.picture_names),
            "others": [
                {
                    "number": n,
                    "description": one.description,
                    "slices": one.slices,
                    "visit": one.visit,
                }
                for n, one in numbered
                if one is not series
            ],
            "skipped_codes": {name: str(reason) for name, reason in self.skipped.items()},
        }
