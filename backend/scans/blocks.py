"""A scan's voxels as plain files in the scratch folder, from which any plane is read in a moment.

They are made when first needed. Their names start with the job's id, as its other scratch files do,
so they are deleted when the job is erased, or once nobody has looked at them for a while.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from weakref import WeakValueDictionary

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from backend.core.helper_process import in_helper_process, on_disk
from backend.core.storage import open_stored
from backend.scans import originals
from backend.scans.heavy import write_thin_slices
from backend.scans.mask_archive import each_mask
from backend.scans.models import Correction, Scan
from inference.reading.thin import slab_depth
from inference.writing.slice_archive import load_slices

Voxels = NDArray[np.int16]

MOST_BYTES = 4 * 1024**3  # For all scans. Past this, the least recently used files are deleted.
SLICES_AT_ONCE = 8

_making: "WeakValueDictionary[Path, threading.Lock]" = WeakValueDictionary()
_making_guard = threading.Lock()


@dataclass(frozen=True)
class Block:
    """An upright volume in a file. It is read in rows, as a mapped file would count as memory."""

    file: IO[bytes]
    shape: tuple[int, int, int]
    starts: list[int]  # Of each slice in the file, counted in slices
    patches: dict[int, "Block"] = field(default_factory=dict)  # For the corrected slices

    def rows(self, z: int, rows: range) -> Voxels:
        if z in self.patches:
            return self.patches[z].rows(z, rows)
        _, height, width = self.shape
        out = np.empty((len(rows), width), np.int16)
        os.preadv(
            self.file.fileno(), [out.data], 2 * width * (self.starts[z] * height + rows.start)
        )
        return out

    def plane(self, z: int) -> Voxels:
        return self.rows(z, range(self.shape[1]))

    def across(self, axis: int, span: range) -> Voxels:
        """The planes of `span`, each with the head on top and the right or front on the left."""
        if axis == 0:
            return np.stack([self.plane(z) for z in span])
        count, height, width = self.shape
        planes = np.empty((len(span), count, width if axis == 1 else height), np.int16)
        for row, z in enumerate(reversed(range(count))):
            planes[:, row] = (
                self.rows(z, span) if axis == 1 else self.plane(z)[:, span.start : span.stop].T
            )
        return planes


@contextmanager
def hu_and_labels(
    scan: Scan, correction: Correction | None, *, thin: bool = False
) -> Iterator[tuple[Block, Block]]:
    """Raises `FileNotFoundError` if the `thin` slices cannot be read from the original files."""
    count, height, width = scan.slice_counts.values()
    with ExitStack() as files:

        def opened(name: str, make: Callable[[Path], None], starts: range) -> Block:
            path = settings.SCRATCH_DIR / f"jobs_{scan.analysis.pk}_{name}.voxels"
            file = files.enter_context(_open_or_make(path, make))
            return Block(file, (len(starts), height, width), list(starts))

        hu = opened("slabs", partial(_unpack, scan, count), range(0, 2 * count, 2))
        labels = replace(hu, starts=[start + 1 for start in hu.starts])
        if correction:
            patch = opened(str(correction.pk), partial(_paint, scan, correction), range(count))
            is_painted = os.pread(patch.file.fileno(), count, 2 * count * height * width)
            labels = replace(labels, patches={z: patch for z in range(count) if is_painted[z]})
        if thin and (depth := slab_depth(scan.result_with(None)["series"])) > 1:
            hu = opened("thin", partial(_decode, scan), range(count * depth))
        yield hu, labels


def _unpack(scan: Scan, count: int, path: Path) -> None:
    with open_stored(scan.analysis.archive) as archive, path.open("wb") as file:
        for start in range(0, count, SLICES_AT_ONCE):
            for plane in load_slices(archive, range(count)[start : start + SLICES_AT_ONCE]):
                file.write(plane.hu.tobytes() + plane.labels.tobytes())


def _paint(scan: Scan, correction: Correction, path: Path) -> None:
    """Write each painted slice's labels at its own offset, then a byte per slice: 1 if painted."""
    count, height, width = scan.slice_counts.values()
    levels = set()
    with path.open("wb") as file:
        for z, labels in each_mask(correction.read_masks()):
            file.seek(2 * z * height * width)
            file.write(labels.tobytes())
            levels.add(z)
        file.seek(2 * count * height * width)
        file.write(bytes(z in levels for z in range(count)))


def _decode(scan: Scan, path: Path) -> None:
    folder = path.with_name("originals")
    originals.unpack(scan.upload, folder)
    with on_disk(scan.analysis.archive) as archive:
        if not in_helper_process(
            write_thin_slices, folder, archive, scan.result_with(None)["series"], path
        ):
            raise FileNotFoundError


def _open_or_make(path: Path, make: Callable[[Path], None]) -> IO[bytes]:
    """A viewer's first requests come together, and only one of them makes the file."""
    with _making_guard:
        lock = _making.setdefault(path, threading.Lock())
    with lock:
        with suppress(FileNotFoundError):
            os.utime(path)
            return path.open("rb")
        _make_room()
        with TemporaryDirectory(dir=settings.SCRATCH_DIR) as folder:
            make(draft := Path(folder, "draft"))
            file = draft.open("rb")
            draft.replace(path)
            return file


def _make_room() -> None:
    with suppress(FileNotFoundError):  # Another process is making room too.
        found = [(path.stat(), path) for path in settings.SCRATCH_DIR.glob("*.voxels")]
        room = MOST_BYTES
        for stat, path in sorted(found, key=lambda one: -one[0].st_mtime):
            if (room := room - 512 * stat.st_blocks) < 0:
                path.unlink()
