"""The labelled public CT: what there is, whose it is, and how to load it."""

import csv
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import Literal

import cv2
import nibabel as nib
import numpy as np
from numpy.typing import NDArray

from export_models.folds import FOLDS

Kind = Literal["volumes", "slices", "effusion", "screening/slices", "screening/volumes"]


class Mark(IntEnum):
    """The values in the radiologists' lesion masks."""

    GGO = 1
    CONSOLIDATION = 2
    UNSPLIT_OPACITY = 3
    EFFUSION = 4


def is_opacity(marks: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.isin(marks, (Mark.GGO, Mark.CONSOLIDATION, Mark.UNSPLIT_OPACITY))


@dataclass(frozen=True)
class Case:
    """A volume or a single picture. Arrays are indexed (z, y, x), towards head, back and left."""

    name: str
    patient: str
    kind: Kind
    folder: Path
    fold: int
    stage: str = ""  # Of the whole scan, if a radiologist signed one
    masks: str = "drawn"  # In a site's set: corrected, accepted or disputed
    knows_fluid: bool = True  # False for a site's scan whose models did not look for fluid

    @property
    def ct_path(self) -> Path:
        return self._path("ct")

    def spacing_mm_zyx(self) -> tuple[float, float, float]:
        x, y, z = nib.Nifti1Image.from_filename(self.ct_path).header.get_zooms()
        return float(z), float(y), float(x)

    def ct(self) -> NDArray[np.float32]:
        """HU, or for a picture its greys from 0 to 255."""
        return self._load("ct").astype(np.float32)

    def marks(self) -> NDArray[np.uint8] | None:
        """A `Mark` or 0 for each voxel. None if nothing was drawn.

        In an `effusion` case only the fluid is drawn, so no mark does not mean clear.
        """
        if self.kind == "effusion":
            return (self._load("effusion") > 0) * np.uint8(Mark.EFFUSION)
        return self._load("lesion").astype(np.uint8) if self._path("lesion").exists() else None

    def lung(self) -> NDArray[np.bool_] | None:
        """The lung with all of its opacity, and without effusion. None if it is not known."""
        if not self._path("lung").exists():
            return None
        if (marks := self.marks()) is None:
            return self._load("lung") > 0 if self.kind == "screening/slices" else None
        return ((self._load("lung") > 0) | is_opacity(marks)) & (marks != Mark.EFFUSION)

    def _path(self, stem: str) -> Path:
        return self.folder / (stem + (".png" if self.kind == "slices" else ".nii.gz"))

    def _load(self, stem: str) -> NDArray[np.number]:
        if self.kind == "slices":
            return np.asarray(cv2.imread(str(self._path(stem)), cv2.IMREAD_GRAYSCALE))[None]
        return load_upright(self._path(stem))


def load_upright(path: Path) -> NDArray[np.number]:
    """A NIfTI file's values as (z, y, x). Raises `ValueError` unless it is stored as LPS."""
    image = nib.Nifti1Image.from_filename(path)
    if nib.aff2axcodes(image.affine) != ("L", "P", "S"):
        raise ValueError(f"{path} must be stored in LPS axis order.")
    return np.ascontiguousarray(np.asarray(image.dataobj).T)


def load_cases(
    data: Path, split: Literal["train", "test"], kinds: tuple[Kind, ...] = ("volumes", "slices")
) -> list[Case]:
    """The cases of one split. All cases of a patient share a cross-validation fold."""
    cases = []
    for kind in kinds:
        if kind != "volumes" and not (data / kind).exists():
            continue
        with (data / kind / "index.csv").open(newline="", encoding="utf-8-sig") as index:
            rows = [row for row in csv.DictReader(index) if row["split"] == split]
        patients = sorted({row["patient"] for row in rows})
        for row in rows:
            fold = patients.index(row["patient"]) % FOLDS
            folder = data / kind / row["case"]
            case = Case(row["case"], row["patient"], kind, folder, fold)
            if "stage" in row:
                knows_fluid = bool(row.get("fluid"))
                case = replace(
                    case, stage=row["stage"], masks=row["masks"], knows_fluid=knows_fluid
                )
            cases.append(case)
    return cases
