"""CT in, findings out."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
from nibabel.spatialimages import SpatialImage
from numpy.typing import ArrayLike, NDArray

from inference.bundles.models import Models, load_models
from inference.checking.size import is_child_sized, is_childs_age
from inference.choosing import Chooser
from inference.codes.limits import Limit
from inference.codes.reasons import Choice, Skip
from inference.codes.refusals import Cause, Refusal
from inference.examine import examine
from inference.findings import Examined, Findings
from inference.reading.in_memory import memory_source
from inference.reading.opening import open_scan
from inference.reading.source import Series, Source
from inference.staging.assessment import assess
from inference.steps import Progress, Step, Stopwatch
from inference.writing.overview import overview_png


def analyse(
    scan: PathLike[str] | str | SpatialImage | NDArray[np.number],
    *,
    affine: ArrayLike | None = None,
    age_years: int | None = None,
    series: int | None = None,
    visit: int | None = None,
    progress: Progress | None = None,
    models: Models | None = None,
) -> Findings:
    """Analyse a DICOM folder or archive, a NIfTI file, or BMP, PNG or JPEG slices.

    `scan` may also be a nibabel image, or an array in HU with the `affine` from its indices to RAS
    millimetres. `series` and `visit` are numbers from an earlier result; visit 1 is the newest.
    `progress` is called with the current step and the share that is done, from 0 to 1. `models`
    default to the shipped ones.

    The stage is withheld where `limits` says so: for part of the lungs, or when `age_years`, the
    files or the chest's size say that the patient is a child. Raises `Refusal` when there is
    nothing to report on.
    """
    watch = Stopwatch(progress)
    with ExitStack() as files:
        with watch.step(Step.READ), ThreadPoolExecutor(1) as meanwhile:
            loading = meanwhile.submit(lambda: models or load_models())
            source = files.enter_context(_opened(scan, affine))
        models = loading.result()
        chooser = Chooser(partial(examine, models=models, watch=watch))
        examined, choice = chooser.choose(_asked_for(source.candidates, series, visit))

    with watch.step(Step.STAGE):
        limits = [*examined.limits, *_patient_limits(examined, source, age_years)]
        assessment = assess(examined, limits, models, knows_fluid=models.sees_fluid)

    return Findings(
        scan=examined,
        assessment=assessment,
        source=source,
        choice=Choice.ASKED if series else choice,
        skipped=source.skipped | _left_out(examined, [one for one, _ in chooser.refused]),
        models=models.versions(),
        seconds=dict(watch.seconds),
        draw=overview_png,
    )


def _opened(
    scan: PathLike[str] | str | SpatialImage | NDArray[np.number], affine: ArrayLike | None
) -> AbstractContextManager[Source]:
    if not isinstance(scan, str | PathLike):
        return nullcontext(memory_source(scan, affine))
    if affine is not None:
        raise TypeError("Files say where their voxels lie, so `affine` is only for an array.")
    return open_scan(Path(scan))


def _asked_for(candidates: list[Series], series: int | None, visit: int | None) -> list[Series]:
    asked = [
        one
        for number, one in enumerate(candidates, 1)
        if series in (None, number) and visit in (None, one.visit)
    ]
    if not asked and series is None:
        raise Refusal(Cause.NO_SUCH_VISIT, number=visit)
    if not asked:
        raise Refusal(Cause.NO_SUCH_SERIES, number=series)
    return asked


def _patient_limits(examined: Examined, source: Source, age_years: int | None) -> list[Limit]:
    on_the_day = examined.series.age_years
    stated = source.identity.age_years if on_the_day is None else on_the_day
    ages = [age for age in (age_years, stated) if age is not None]
    applies = {
        Limit.CHILD: any(map(is_childs_age, ages)),
        Limit.SMALL_CHEST: not ages and examined.whole_lungs and is_child_sized(examined),
        Limit.OTHER_VISITS: source.candidates[-1].visit > 1,
    }
    return [limit for limit, is_true in applies.items() if is_true]


def _left_out(examined: Examined, refused: list[Series]) -> dict[str, Skip]:
    used = examined.series.files if examined.volume else examined.picture_names
    reasons = {name: Skip.REFUSED for series in refused for name in series.files}
    reasons |= dict.fromkeys(examined.series.files, Skip.NO_LUNG)
    return {name: reasons[name] for name in sorted(reasons.keys() - set(used))}
