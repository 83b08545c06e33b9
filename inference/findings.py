"""What an analysis found, and its form in `result.json`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inference.assessment import Assessment
from inference.measurements import Measured
from inference.messages import Choice, Limit
from inference.reading.source import Identity, Series, Source
from inference.staging import Staging
from inference.volume import Volume

RESULT_FORMAT = 1


@dataclass(frozen=True)
class Examined(Measured):
    """One series, segmented and measured."""

    series: Series
    missing_parts: list[Limit]
    volume: Volume | None = None  # Only its grid. The values are in `slices`.
    planes: tuple[range, ...] = ()  # The upright planes of `volume` that each slice stands for
    picture_names: tuple[str, ...] = ()

    @property
    def whole_lungs(self) -> bool:
        return self.volume is not None and not self.missing_parts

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
    limits: list[Limit]
    source: Source
    choice: Choice
    skipped: dict[str, str]
    models: dict[str, str]
    seconds: dict[str, float]

    @property
    def identity(self) -> Identity:
        return self.source.identity

    @property
    def staging(self) -> Staging | None:
        """None when withheld; `limits` then says why."""
        return self.assessment.staging

    def as_json(self) -> dict[str, Any]:
        """The content of `result.json`. It leaves out whom the scan shows."""
        return {
            "format": RESULT_FORMAT,
            "input": "volume" if self.scan.is_volume else "pictures",
            "whole_lungs": self.scan.whole_lungs,
            "series": self._series_json(),
            "limits": [str(limit) for limit in self.limits],
            "models": self.models,
            "seconds": {step: round(seconds, 3) for step, seconds in self.seconds.items()},
            **self.assessment.as_json(),
        }

    def _series_json(self) -> dict[str, Any]:
        series, volume = self.scan.series, self.scan.volume
        acquired = series.acquired_at
        numbered = list(enumerate(self.source.candidates, 1))
        return {
            "number": next(number for number, one in numbered if one is series),
            "reason": str(self.choice),
            "format": series.format,
            "description": series.description,
            "uid": series.uid,
            "scanner": series.scanner,
            "acquired_at": acquired and acquired.replace(tzinfo=None).isoformat(),
            "utc_offset": (acquired and f"{acquired:%z}") or None,
            "files": len(series.files),
            "slices": self.scan.planes[-1].stop if volume else len(self.scan.slices),
            "spacing_mm_zyx": volume and [round(mm, 4) for mm in volume.spacing_mm_zyx],
            "shape_zyx": volume and [len(self.scan.slices), *self.scan.slices[0].hu.shape],
            "slice_mm": volume and round(self.scan.slices[0].thickness_mm or 0, 4),
            "lps_from_xyz": volume and self.scan.lps_from_xyz.round(6).tolist(),
            "pictures": list(self.scan.picture_names),
            "others": [
                {"number": number, "description": one.description, "slices": one.slices}
                for number, one in numbered
                if one is not series
            ],
            "skipped": self.skipped,
        }
