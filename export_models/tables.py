"""Tables of results, as Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

Row = tuple[str, str, str, bool]  # A measure, what was found, its target, and whether that is met


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def __str__(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)
