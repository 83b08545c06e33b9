"""The checks on registration and on the verdict."""

from collections.abc import Iterator
from pathlib import Path

import nibabel as nib
import numpy as np
from numpy.typing import NDArray

from export_models.cases import load_upright
from export_models.follow_up import simulate
from export_models.tables import Row
from inference import analyse
from inference.bundles.models import Models
from inference.follow_up import Verdict, compare
from inference.follow_up.pairing import Course
from inference.follow_up.registration import Lungs, register
from inference.image.volume import LPS_FROM_RAS

BEND_MM, GROWTH_MM = 5, 12


def landmark_rows(data: Path) -> Iterator[Row]:
    """The registration's error in mm on a real pair with landmarks, and whether it folds."""
    (first, first_marks), (second, second_marks) = (
        _visit(data / "follow-up" / name) for name in ("baseline", "followup")
    )
    there, back = register(first, second)
    errors = [
        np.linalg.norm((mapping(source) - target).T * lungs.spacing_mm_zyx, axis=1).mean()
        for mapping, source, target, lungs in (
            (there, first_marks, second_marks, second),
            (back, second_marks, first_marks, first),
        )
    ]
    found = "{:.2f} mm, {:.2f} mm".format(*errors)
    yield "Mean landmark error, each way", found, "under 2.0 mm", bool(max(errors) < 2)
    least = min(there.least_jacobian(), back.least_jacobian())
    yield "Least Jacobian; 0 would be folding", f"{least:.2f}", "over 0", least > 0


def verdict_rows(data: Path, models: Models) -> Iterator[Row]:
    """The verdict on simulated changes to one real scan, and on a real pair of clear scans."""
    findings, name = analyse(data / "dicom" / "covid-mild", models=models), "`covid-mild`"
    volume, original = simulate.volume_of(findings), simulate.as_study(findings)
    growing, *others = findings.assessment.foci or []
    going = next(focus for focus in others if focus.lobe != growing.lobe)

    def row(what: str, verdict: Verdict, wanted: Verdict) -> Row:
        return f"{name}, {what}", verdict, wanted, verdict is wanted

    same = simulate.analysed(simulate.rescanned(volume, seed=100), models)
    yield row("moved and resampled", compare(original, same).verdict, Verdict.NO_CLEAR_CHANGE)

    grown = simulate.with_lesion_grown(findings, volume, growing, GROWTH_MM)
    worse = simulate.analysed(simulate.rescanned(grown, 101, BEND_MM), models)
    yield row("warped, one lesion grown", compare(original, worse).verdict, Verdict.WORSE)
    yield row("the reverse", compare(worse, original).verdict, Verdict.BETTER)

    both = simulate.rescanned(simulate.with_lesion_removed(findings, grown, going), 102, BEND_MM)
    pairs = compare(original, simulate.analysed(both, models)).pairs
    first_two = [(pair.course, pair.largest.lobe) for pair in pairs[:2]]
    met = first_two == [(Course.GROWN, growing.lobe), (Course.RESOLVED, going.lobe)]
    found = ", ".join(f"{p.course} {p.later_ml - p.earlier_ml:+.1f} mL" for p in pairs[:2])
    rest = sum(pair.course is not Course.STABLE for pair in pairs[2:])
    found += f"; {rest} of the other {len(pairs) - 2} not stable"
    yield f"{name}, warped, one lesion grown and one removed", found, "grown, resolved", met

    visits = (
        analyse(data / "volumes" / f"petct-t{n}" / "ct.nii.gz", models=models) for n in (0, 1)
    )
    verdict = compare(*map(simulate.as_study, visits)).verdict
    is_neither = verdict not in (Verdict.BETTER, Verdict.WORSE)
    yield "`petct-t0` against `petct-t1`", verdict, "neither better nor worse", is_neither


def _visit(stem: Path) -> tuple[Lungs, NDArray[np.float64]]:
    """The lung, and its landmarks as (zyx, n) indices."""
    image = nib.Nifti1Image.from_filename(f"{stem}.nii.gz")
    hu, mask = (load_upright(Path(f"{stem}{part}.nii.gz")) for part in ("", "-lung"))
    marks_lps = np.loadtxt(f"{stem}-landmarks.csv", delimiter=",", skiprows=1)
    marks = nib.affines.apply_affine(np.linalg.inv(LPS_FROM_RAS @ image.affine), marks_lps)
    x, y, z = map(float, image.header.get_zooms())
    return Lungs(hu.astype(np.int16), mask > 0, (z, y, x)), marks.T[::-1]
