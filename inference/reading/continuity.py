"""A body changes little from one slice to the next. A slice that jumps is not what it claims."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from inference.codes.refusals import Cause, Refusal, damaged
from inference.image.resample import resize

BLOCKS = (16, 16)  # Coarse enough that noise and vessels average out
# A slice jumps when it differs from each neighbour by this much more than they do from each other.
JUMP_FACTOR, JUMP_HU = 3, 25
# In one pass, slices two steps apart differ by about twice as much as neighbours do.
ALTERNATING_FACTOR, ALTERNATING_HU, LEAST_ALTERNATING = 1.1, 3, 12


def check_continuity(planes: Sequence[NDArray[np.int16]], file_of: Callable[[int], str]) -> None:
    """Raises `Refusal` for two passes shuffled together, or one slice of garbage.

    `planes` are in HU, in order along the body. `file_of` names the file of a plane's index.
    """
    if len(planes) < 3:
        return
    blocks = np.stack([resize(plane[::4, ::4], BLOCKS) for plane in planes])
    steps, leaps = (np.abs(blocks[n:] - blocks[:-n]).mean((1, 2)) for n in (1, 2))
    nearest = np.minimum(steps[:-1], steps[1:])
    alternating = np.count_nonzero(nearest > ALTERNATING_FACTOR * leaps + ALTERNATING_HU)
    if alternating > max(LEAST_ALTERNATING, len(planes) / 5):
        raise Refusal(Cause.MIXED_PASSES)
    if (jumps := np.flatnonzero(nearest > JUMP_FACTOR * leaps + JUMP_HU)).size:
        raise damaged(file_of(int(jumps[0]) + 1))
