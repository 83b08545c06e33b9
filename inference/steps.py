"""Time each step of an analysis, and tell the caller how far it has come."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum


class Step(StrEnum):
    READ = "read"
    CHECK = "check"
    SEGMENT = "segment"
    MEASURE = "measure"
    LOBES = "lobes"
    STAGE = "stage"


# Called with the current step and the share of the whole analysis that is done.
Progress = Callable[[Step, float], None]

SPANS = {
    Step.READ: (0.0, 0.25),
    Step.CHECK: (0.25, 0.3),
    Step.SEGMENT: (0.3, 0.8),
    Step.MEASURE: (0.8, 0.85),
    Step.LOBES: (0.85, 0.9),
    Step.STAGE: (0.9, 1.0),
}


class Stopwatch:
    def __init__(self, progress: Progress | None) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._progress = progress

    @contextmanager
    def step(self, step: Step) -> Iterator[Callable[[float], None]]:
        """Yields a function to call with the share of this step that is done."""
        start, end = SPANS[step]

        def advance(share: float) -> None:
            if self._progress:
                self._progress(step, start + share * (end - start))

        began = time.perf_counter()
        advance(0)
        yield advance
        self.seconds[step.value] += time.perf_counter() - began
