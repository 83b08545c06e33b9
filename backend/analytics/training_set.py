"""Write signed scans as a de-identified training set, in the layout that `export_models` reads."""

from collections import Counter
from pathlib import Path

import nibabel as nib
import numpy as np
from django.utils.crypto import salted_hmac
from tqdm import tqdm

from backend.audit.trail import record
from backend.reports.models import Report
from backend.reports.wording import measured_scores
from backend.scans.images import slices_of
from backend.scans.installed import copy_current_bundle
from inference.image.extent import extent
from inference.image.volume import LPS_FROM_RAS
from inference.segmentation.corrections import FLUID_BRUSH
from inference.writing.tables import csv_bytes

TEST_ONE_IN = 5
MARGIN_SLICES = 3  # Beyond the lungs. The rest is left out, and with it any face.
COLUMNS = ("case", "patient", "split", "stage", "masks", "fluid")


def export_training_set(folder: Path) -> Counter[str]:
    """Returns how many scans each split has. Raises `FileExistsError` rather than mix two sets."""
    folder.mkdir(mode=0o700, parents=True)
    copy_current_bundle(folder / "installed")
    (folder / "volumes").mkdir()
    reports = Report.in_force().filter(scan__analysis__result__input="volume")
    rows = [_write(report, folder) for report in tqdm(reports.iterator(100), total=reports.count())]
    (folder / "volumes" / "index.csv").write_bytes(csv_bytes([COLUMNS, *sorted(rows)]))
    return Counter(split for _, _, split, *_ in rows)


def pseudonym(pk: object) -> str:
    """The same in every export, and meaningless without this site's secret key."""
    return salted_hmac("training set", str(pk), algorithm="sha256").hexdigest()[:16]


def split_of(patient: str) -> str:
    """A patient's split never changes, so no later model can have learnt from a test patient."""
    return "test" if int(patient, 16) % TEST_ONE_IN == 0 else "train"


def _write(report: Report, folder: Path) -> tuple[str, ...]:
    slices = slices_of(report.scan, report.correction)
    heights, _box = extent([plane.lungs | plane.fluid for plane in slices])
    slices = slices[max(0, heights.start - MARGIN_SLICES) : heights.stop + MARGIN_SLICES]
    affine = LPS_FROM_RAS @ np.diag([*slices[0].spacing_mm_zyx[::-1], 1])
    case = pseudonym(report.scan_id)
    (folder / "volumes" / case).mkdir()
    layers: dict[str, list[np.ndarray]] = {
        "ct": [plane.hu for plane in slices],
        "lung": [plane.lungs for plane in slices],
        "lesion": [np.where(plane.fluid, np.uint8(FLUID_BRUSH), plane.lesions) for plane in slices],
    }
    for name, planes in layers.items():
        voxels = np.stack(planes).T
        nib.save(nib.Nifti1Image(voxels, affine), folder / "volumes" / case / f"{name}.nii.gz")
    record(None, "training_export", report)
    patient = pseudonym(report.patient_pk)
    stage = report.stage if report.result["whole_lungs"] else ""
    fluid = "drawn" if report.result["effusion_ml"] else ""
    return case, patient, split_of(patient), stage, _verdict_on_masks(report), fluid


def _verdict_on_masks(report: Report) -> str:
    """ "corrected" if painted, "disputed" if the stage or scores were changed, else "accepted"."""
    if report.correction and report.correction.strokes:
        return "corrected"
    result = report.result
    has_scores_as_measured = report.lobe_scores in (measured_scores(result), None)
    agrees = result["stage"] in (report.stage, None) and has_scores_as_measured
    return "accepted" if agrees else "disputed"
