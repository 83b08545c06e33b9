"""Score pleural fluid, and count the sound scans that the checks wrongly refuse or flag."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from export_models.cases import Case, load_cases
from export_models.metrics import dice
from export_models.predictions import predict_slices
from export_models.tables import Row
from inference import Refusal, analyse
from inference.bundles.models import Models
from inference.codes.limits import NOT_PNEUMONIA, PARTIAL, UNSOUND, Limit

LARGE_EFFUSION = "lung1-024"


def effusion_rows(data: Path, models: Models) -> Iterator[Row]:
    """For each test effusion: how much of it is counted as opacity, and the fluid's Dice."""
    for case in load_cases(data, "test", ("effusion",)):
        slices, drawn = predict_slices(case, models), np.asarray(case.marks()) > 0
        taken = 100 * float(np.mean(np.stack([s.lesions for s in slices])[drawn] > 0))
        yield f"`{case.name}`: fluid counted as opacity", f"{taken:.1f}%", "under 5%", taken < 5
        fluid = np.stack([plane.fluid for plane in slices]) > 0
        overlap, voxel_ml = dice([(fluid, drawn)]), np.prod(case.spacing_mm_zyx()) / 1000
        found = f"{overlap:.3f}: {fluid.sum() * voxel_ml:.0f} mL for {drawn.sum() * voxel_ml:.0f}"
        least = 0.85 if case.name == LARGE_EFFUSION else 0
        yield (
            f"`{case.name}`: fluid Dice",
            found,
            f"at least {least}" if least else "",
            overlap >= least,
        )


def check_rows(data: Path, models: Models) -> Iterator[Row]:
    """What the checks say of every real chest volume, of either split. All are stored rightly."""
    cases: list[Case] = [
        case
        for split in ("train", "test")
        for case in load_cases(data, split, ("volumes", "effusion", "screening/volumes"))
    ]
    scans = {case.name: case.ct_path for case in cases}
    scans |= {path.name: path for path in sorted((data / "dicom").glob("covid-*/"))}
    lost, dry, airy, shaped = [], [], [], []
    for name, path in scans.items():
        try:
            findings = analyse(path, models=models)
        except Refusal as refusal:
            lost.append(f"{name}: {refusal.code}")
            continue
        lost += [
            f"{name}: {one}" for one in findings.limits if one in {*UNSOUND - PARTIAL, Limit.TURNED}
        ]
        airy += [name] * (Limit.FREE_AIR in findings.limits)
        shaped += [f"{name}: {one}" for one in findings.limits if one in NOT_PNEUMONIA]
        if (data / "volumes" / name).exists():
            dry.append(Limit.EFFUSION in findings.limits)

    def listed(names: list[str]) -> str:
        return "; ".join([f"{len(names)} of {len(scans)}", *names])

    found = listed(lost)
    yield "Real scans refused, turned or left with no stage by the checks", found, "none", not lost
    yield "Real scans said to hold free air", listed(airy), "none", not airy
    yield "Real scans with only a round lesion or bands", listed(shaped), "", True
    yield (
        "Scans with no drawn fluid said to have an effusion",
        f"{sum(dry)} of {len(dry)}",
        "",
        True,
    )
