"""Before two scans are compared, analyse again any that an older model outlined."""

from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings

from backend.core.storage import Lost
from backend.scans import installed, originals
from backend.scans.images import slices_of
from backend.scans.models import Scan
from inference import Refusal, analyse
from inference.bundles.models import Models
from inference.follow_up import Study
from inference.follow_up.comparability import have_same_models, is_outlined_by
from inference.segmentation.corrections import painted
from inference.staging.assessment import reassessed


def comparable_studies(earlier: Scan, later: Scan) -> tuple[Study, Study, bool]:
    """Both scans, and whether either was analysed again. Nothing that is stored changes."""
    then, now = (
        Study(slices_of(scan, scan.correction), scan.result_with(scan.correction))
        for scan in (earlier, later)
    )
    is_whole = then.result["whole_lungs"] and now.result["whole_lungs"]
    if have_same_models(then.result, now.result) or not is_whole:
        return then, now, False
    models = installed.current_models()
    fresh_then = _outlined_by(models, earlier, then)
    fresh_now = fresh_then and _outlined_by(models, later, now)
    return (fresh_then, fresh_now, True) if fresh_then and fresh_now else (then, now, False)


def _outlined_by(models: Models, scan: Scan, stored: Study) -> Study | None:
    """The scan as `models` outline it, with its strokes. None if its files cannot give that."""
    if is_outlined_by(stored.result, models.versions()):
        return stored
    series = stored.result["series"]
    try:
        with TemporaryDirectory(dir=settings.SCRATCH_DIR, prefix=f"{scan.pk}-") as folder:
            originals.unpack(scan.upload, Path(folder))
            findings = analyse(
                folder, age_years=scan.patient.age_years, series=series["number"], models=models
            )
    except (Refusal, Lost):
        return None
    slices, result = findings.scan.slices, findings.result()
    if any(result["series"].get(key) != series.get(key) for key in ("uid", "shape_zyx")):
        return None
    if scan.correction:
        changed = painted(slices, scan.correction.as_strokes())
        slices = [changed.get(z, plane) for z, plane in enumerate(slices)]
        if not any(plane.lungs.any() for plane in slices):
            return None
        result = reassessed(result, slices, models)
    return Study(slices, result)
