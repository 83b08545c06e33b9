"""What reading hands to the analysis, whichever format it came from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from inference.codes.limits import Limit
from inference.codes.reasons import Skip
from inference.image.volume import Volume
from inference.reading.identity import Identity

if TYPE_CHECKING:
    from inference.reading.dicom_headers import Header


@dataclass(frozen=True)
class Picture:
    name: str
    grey: NDArray[np.number]
    is_photograph: bool = False  # Its EXIF data gives a camera's exposure time.


@dataclass(frozen=True)
class Series:
    """One set of images that could be analysed. Its pixels are decoded only by `load`."""

    format: str
    description: str
    files: tuple[str, ...]
    load: Callable[[], Volume | list[Picture]]
    is_volume: bool = True
    slices: int = 0  # Known only for DICOM
    uid: str = ""
    scanner: str = ""
    acquired_at: datetime | None = None  # The scanner's local time, with its offset if it gave one
    limits: tuple[Limit, ...] = ()
    age_years: int | None = None  # On that day
    visit: int = 1  # Counted from the newest
    glance: Callable[[], Volume] | None = None  # Decodes only a slice every few centimetres


@dataclass(frozen=True)
class Source:
    """Everything in an upload: the series by visit and then best first, and what was left out."""

    candidates: list[Series]
    identity: Identity = field(default_factory=Identity)
    skipped: dict[str, Skip] = field(default_factory=dict)  # By file name
    headers: list["Header"] = field(default_factory=list)  # Of every DICOM file
