"""Keep CPython from asking the kernel for memory at each deep call.

CPython holds frames in chunks of 16 KB, and frees a chunk as soon as the calls in it return. A loop
that happens to run at the edge of a chunk maps and unmaps one at every turn. Django's stacks are
deep enough to cross several edges.
"""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# A chunk is doubled until the frame fits. This one gets 1 MB, and leaves almost half for its calls.
WORDS = 2**16


def with_room(function: Callable[P, T], /, *arguments: P.args, **options: P.kwargs) -> T:
    """Call `function` from a frame so large that all deeper frames fit in the rest of its chunk."""
    return function(*arguments, **options)


with_room.__code__ = with_room.__code__.replace(co_stacksize=WORDS)
