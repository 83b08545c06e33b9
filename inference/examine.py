"""Check, segment and measure one series, be it a volume or pictures."""

from inference.bundles.models import Models
from inference.checking.coverage import looks_like_lung, missing_parts, shows_lungs
from inference.checking.pictures import fault_of
from inference.checking.pose import posed, posed_pictures
from inference.checking.quality import quality_limits
from inference.checking.size import check_proportions
from inference.checking.values import check_values
from inference.codes.limits import THICK_FROM_MM, Limit
from inference.codes.refusals import Refusal
from inference.findings import Examined
from inference.image.pictures import as_slice
from inference.image.slabs import Slabs, thicken
from inference.image.slices import Slice
from inference.image.volume import Volume
from inference.measuring.amounts import measure_all
from inference.measuring.emphysema import measure_emphysema
from inference.parallel import parallel_map
from inference.reading.source import Picture, Series
from inference.segmentation.free_air import with_free_air
from inference.segmentation.lobes import with_lobes
from inference.segmentation.pictures import segment_picture
from inference.segmentation.volumes import segment_slabs
from inference.steps import Step, Stopwatch


def examine(series: Series, models: Models, watch: Stopwatch) -> Examined | None:
    """Load, check, segment and measure a series.

    None if it shows no lungs. Raises `Refusal` if it is not fit to be measured.
    """
    with watch.step(Step.READ):
        images = series.load()
    if not isinstance(images, Volume):
        return _examine_pictures(series, images, models, watch)
    with watch.step(Step.CHECK):
        check_values(images)
        images, limits = posed(images, models.pose)
        slabs = thicken(images)
        del images
    return _examine_slabs(series, slabs, limits, models, watch)


def _examine_slabs(
    series: Series, slabs: Slabs, limits: list[Limit], models: Models, watch: Stopwatch
) -> Examined | None:
    with watch.step(Step.SEGMENT) as advance:
        slices = with_free_air(segment_slabs(slabs, models, advance))
    with watch.step(Step.MEASURE):
        gap = slabs.never_scanned()
        lung_in_gap = any(slices[z].lungs.any() for z in gap)
        measured = measure_all([s.cleared() if z in gap else s for z, s in enumerate(slices)])
        if not shows_lungs(measured):
            return None
        slices, missing = measured.slices, missing_parts(slabs, measured, lung_in_gap=lung_in_gap)
        check_proportions(slabs, slices, is_whole=set(missing) <= {Limit.TOO_SHORT})
        limits = [*limits, *missing, *quality_limits(measured), *series.limits]
        if slabs.grid.spacing_mm_zyx[0] > THICK_FROM_MM:
            limits.append(Limit.THICK_SLICES)
        emphysema = measure_emphysema(slabs, slices, limits)
    if not missing and Limit.SIDES_UNKNOWN not in limits:  # Lobes need whole lungs and their sides.
        with watch.step(Step.LOBES):
            slices = with_lobes(slices, models.lobes)
    return Examined(
        slices,
        measured.amounts,
        series,
        limits,
        slabs.grid,
        tuple(slabs.planes),
        emphysema=emphysema,
    )


def _examine_pictures(
    series: Series, pictures: list[Picture], models: Models, watch: Stopwatch
) -> Examined | None:
    """Pictures with a fault are left out, unless they outnumber those that show lung."""
    with watch.step(Step.CHECK):
        faults = list(parallel_map(fault_of, pictures))
        usable = [picture for picture, fault in zip(pictures, faults, strict=True) if not fault]
        turn, limits = posed_pictures([picture.grey for picture in usable], models.pose)

    def segmented(picture: Picture) -> Slice | None:
        estimated = as_slice(turn.do(picture.grey))
        return segment_picture(estimated, models) if estimated else None

    with watch.step(Step.SEGMENT) as advance:
        found = parallel_map(segmented, usable)
        slices, names = [], []
        for done, (picture, plane) in enumerate(zip(usable, found, strict=True), 1):
            if plane is not None and looks_like_lung(plane):
                slices.append(plane)
                names.append(picture.name)
            advance(done / len(usable))
    # If most pictures of an export have a fault, the rest have it too, though it was not detected.
    if len(slices) < len(pictures) - len(usable):
        picture, fault = next((p, f) for p, f in zip(pictures, faults, strict=True) if f)
        raise Refusal(fault, name=picture.name)
    if not slices:
        return None
    with watch.step(Step.MEASURE):
        amounts = measure_all(slices).amounts
    limits = [Limit.PICTURES, *limits, *series.limits]
    return Examined(slices, amounts, series, limits, picture_names=tuple(names), picture_turn=turn)
