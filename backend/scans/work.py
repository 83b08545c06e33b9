"""A scan's jobs: reading its files, which for a CT is its analysis, and comparing two CTs."""

import time
import zipfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from backend.core.storage import open_stored
from backend.scans import analyser, identity, installed, jobs, originals
from backend.scans.acquisitions import digest_of
from backend.scans.models import Analysis, Comparison
from backend.scans.reanalysis import comparable_studies
from backend.scans.xrays.reading import Xray, read_xray
from inference import Findings, Refusal, analyse
from inference.codes.refusals import Cause
from inference.follow_up import compare
from inference.parallel import parallel_map
from inference.radiomics import lung_features
from inference.steps import Step
from inference.writing.rendering import fitted, jpeg
from inference.writing.slice_archive import save_slices

PROGRESS_EVERY_SECONDS = 0.5


@analyser.does(Analysis)
def read_files(job: Analysis) -> None:
    """Analyse a CT, or prepare an X-ray. DICOM says which it is. For pictures, the sender does."""
    with TemporaryDirectory(dir=settings.SCRATCH_DIR, prefix=f"{job.pk}-") as name:
        originals.unpack(job.scan.upload, folder := Path(name))
        if job.scan.is_xray and (xray := read_xray(folder, job.visit)):
            return _keep_xray(job, xray)
        try:
            findings = _analysed(job, folder)
        except Refusal as refusal:
            if refusal.code == Cause.NO_AXIAL_CT and (xray := read_xray(folder, job.visit)):
                return _keep_xray(job, xray)
            raise
    return _keep_findings(job, findings)


def _keep_xray(job: Analysis, xray: Xray) -> None:
    originals.index(job.scan, xray.headers, {header.file.name for header in xray.headers})
    shown = identity.as_json(xray.identity)
    if jobs.commit(job, xray.record(), xray.save, shown=shown, digest=xray.digest):
        _restore_lost_slices(Analysis.objects.get(pk=job.pk))


def _analysed(job: Analysis, folder: Path) -> Findings:
    reported_at = 0.0

    def progress(_step: Step, share: float) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at > PROGRESS_EVERY_SECONDS:
            reported_at = time.monotonic()
            jobs.report_progress(job, round(95 * share))

    return analyse(
        folder,
        age_years=job.scan.patient.age_years,
        series=job.series,
        visit=job.visit,
        progress=progress,
        models=installed.current_models(),
    )


def _keep_findings(job: Analysis, findings: Findings) -> None:
    series, source = findings.scan.series, findings.source
    of_other_visits = {
        name for one in source.candidates if one.visit != series.visit for name in one.files
    }
    own = [header for header in source.headers if header.file.name not in of_other_visits]
    originals.index(job.scan, own, set(series.files))
    shown = identity.as_json(findings.identity)
    result = findings.result()
    has_features = result["severity_score"] is not None and result["lung_ml"] is not None
    if has_features and (fitted_here := installed.current_cohort_model()):
        result["cohort_model"] = fitted_here.apply(lung_features(findings.scan.slices))
    slices = findings.scan.slices
    if jobs.commit(
        job, result, partial(save_slices, slices), shown=shown, digest=digest_of(slices)
    ):
        _restore_lost_slices(Analysis.objects.get(pk=job.pk))


def _restore_lost_slices(fresh: Analysis) -> None:
    """Copy these slices to any earlier analysis that lost its own and had the same findings."""
    family = Analysis.objects.filter(scan__family=fresh.scan.family, scan__digest=fresh.scan.digest)
    for earlier in family.exclude(pk=fresh.pk).exclude(archive=""):
        results: list[Any] = [earlier.result, fresh.result]
        is_same = all(results[0].get(key) == results[1].get(key) for key in ("models", "slices"))
        if is_same and not default_storage.exists(name := str(earlier.archive)):
            with open_stored(fresh.archive) as file:
                default_storage.save(name, File(file))


@analyser.does(Comparison)
def compare_scans(job: Comparison) -> None:
    assert job.earlier is not None  # Its erasure ends the job.
    earlier, later, is_analysed_again = comparable_studies(job.earlier, job.scan)
    change = compare(earlier, later)

    def heat_map(index: int) -> bytes:
        assert change.subtraction is not None
        plane = later.slices[index]
        return jpeg(fitted(change.subtraction.heat_map(index, plane), plane))

    def save_heat_maps(file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            images = parallel_map(heat_map, range(len(change.earlier_slices)))
            for index, image in enumerate(images):
                archive.writestr(f"{index}.jpg", image)

    jobs.commit(job, change.result() | {"analysed_again": is_analysed_again}, save_heat_maps)
