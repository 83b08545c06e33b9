"""Sort frames into stacks that pass through each place once, and those into visits."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime, timedelta
from typing import TypeVar

import numpy as np

from inference.codes.refusals import Cause, Refusal
from inference.reading import bounds
from inference.reading.dicom_headers import Frame
from inference.reading.dicom_stack import heights_mm

T = TypeVar("T")
Stack = list[Frame]  # In rising order

SAME_PLACE_MM = 0.02
SEAM_MM = 10  # Acquisitions that follow one another down the body overlap by no more.
LEAST_SWEEP_SLICES, MOST_SWEEPS = 8, 4  # Past these, the instance numbers are just out of order.
ONE_VISIT = timedelta(hours=1)  # A chest and an abdomen are often filed as two studies.


def stacks_of(frames: list[Frame]) -> list[Stack]:
    """Group frames of one series, size and direction into stacks. True duplicates are dropped."""
    return [stack for alike in _grouped(frames, _stack_key) for stack in _acquisitions(alike)]


def visits_of(stacks: list[Stack]) -> list[list[Stack]]:
    """Group stacks into visits, the newest first. Studies within an hour of each other are one.

    Raises `Refusal` for several studies that are undated, anonymous or of two sexes, and for too
    many visits.
    """
    studies = _grouped(stacks, lambda stack: _study(stack[0]))
    if len(studies) == 1:
        return studies
    headers = [study[0][0].header for study in studies]
    people, times = [h.identity() for h in headers], [h.acquired_at() for h in headers]
    clocks = [time.replace(tzinfo=None) for time in times if time]
    sexes = {person.sex.upper() for person in people} & {"F", "M"}
    if len(clocks) < len(studies) or len(sexes) > 1 or any(p.is_anonymous for p in people):
        first, second = (f"{h.text('StudyDescription')} {h.file.name}".strip() for h in headers[:2])
        raise Refusal(Cause.TWO_STUDIES, first=first, second=second)

    visits: list[list[Stack]] = []
    later = datetime.max
    for clock, study in sorted(zip(clocks, studies, strict=True), key=lambda pair: pair[0])[::-1]:
        if not visits or later - clock > ONE_VISIT:
            visits.append([])
        visits[-1] += study
        later = clock
    if len(visits) > bounds.MOST_VISITS:
        raise Refusal(Cause.TOO_MANY_VISITS, most=bounds.MOST_VISITS)
    return visits


def is_measurable(frame: Frame) -> bool:
    """Whether a frame has a place, a pixel size and over 8 bits. If not, it is only a picture."""
    return frame.is_placed and frame.header.value("BitsAllocated") != 8


def _study(frame: Frame) -> Hashable:
    return frame.header.text("StudyInstanceUID"), frame.header.text("StudyDate")


def _stack_key(frame: Frame) -> Hashable:
    return (
        frame.header.text("SeriesInstanceUID")
        or (frame.header.text("SeriesNumber"), _study(frame)),
        frame.header.shape,
        is_measurable(frame),
        tuple(round(value, 2) for value in (*frame.orientation, *frame.pixel_mm_yx)),
    )


def _acquisitions(frames: list[Frame]) -> list[Stack]:
    if not is_measurable(frames[0]):
        return [frames]
    numbered = _grouped(frames, lambda frame: frame.header.text("AcquisitionNumber"))
    sweeps = [sweep for part in numbered for sweep in _sweeps(part)]
    return [stack for chain in _chained(sweeps) for stack in _once_each(chain)]


def _sweeps(frames: list[Frame]) -> list[list[Frame]]:
    """Split where, in the order that the images were made, the table goes back on itself."""
    made = sorted(frames, key=_instance_order)
    heights, starts = heights_mm(made).tolist(), [0]
    for index in range(2, len(made)):
        start = starts[-1]
        so_far, step = heights[index - 1] - heights[start], heights[index] - heights[index - 1]
        if so_far * step < 0:
            starts.append(index)
    if len(starts) > MOST_SWEEPS or np.diff([*starts, len(made)]).min() < LEAST_SWEEP_SLICES:
        return [frames]
    return [made[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True)]


def _chained(parts: list[list[Frame]]) -> list[list[Frame]]:
    """Join the parts that follow one another along the body. Those that overlap stay apart."""
    normal = parts[0][0].normal
    spans = [np.array([frame.position_lps for frame in part]) @ normal for part in parts]
    chains: list[list[Frame]] = []
    tops: list[float] = []
    for part, heights in sorted(zip(parts, spans, strict=True), key=lambda pair: pair[1].min()):
        free = next((n for n, top in enumerate(tops) if top < heights.min() + SEAM_MM), None)
        if free is None:
            chains.append(list(part))
            tops.append(heights.max())
        else:
            chains[free] += part
            tops[free] = max(tops[free], heights.max())
    return chains


def _once_each(frames: list[Frame]) -> list[Stack]:
    """True duplicates are dropped. Other frames at one place go to a stack each."""
    heights = heights_mm(frames)
    order = np.argsort(heights, kind="stable")
    stacks: dict[int, Stack] = defaultdict(list)
    for place in np.split(order, np.flatnonzero(np.diff(heights[order]) > SAME_PLACE_MM) + 1):
        here = [frames[index] for index in place]
        if len(here) > 1:
            here = [same[0] for same in _grouped(here, lambda f: (f.header.instance, f.index))]
            here.sort(key=_instance_order)
        for number, frame in enumerate(here):
            stacks[number].append(frame)
    return list(stacks.values())


def _instance_order(frame: Frame) -> tuple[str, int]:
    return frame.header.text("InstanceNumber").zfill(12), frame.index


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
