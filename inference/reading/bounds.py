"""The most that one scan may hold. Each check raises `Refusal`, before any pixel is decoded."""

from inference.codes.refusals import Cause, Refusal

MOST_BYTES = 4 * 1024**3
MOST_FILES = 10_000
MOST_NESTING = 3  # Archives inside one another
MOST_VISITS = 10
MOST_INDEX_BYTES = 1024 * MOST_FILES  # A zip's list of its files
MOST_INFLATED_BYTES = 512 * 1024**2  # One DICOM file in the deflated syntax
MOST_SLICES = 3_000
MOST_SIDE_PX = 1_024
MOST_PICTURE_SIDE_PX = 4_096  # A screenshot of a slice is often larger than the slice.
MOST_PICTURE_PX = 256 * 1024**2  # All pictures together: about 1,000 of 512 x 512.
# Together these bound the grid that the network sees, whatever a header claims.
LEAST_SPACING_MM = 0.05
MOST_EXTENT_MM_ZYX = (4_000, 1_000, 1_000)


def check_files(count: int, total_bytes: int) -> None:
    if count > MOST_FILES:
        raise Refusal(Cause.TOO_MANY_FILES, most=f"{MOST_FILES:,}")
    if total_bytes > MOST_BYTES:
        raise Refusal(Cause.TOO_LARGE, most=MOST_BYTES // 1024**3)


def check_nesting(depth: int) -> None:
    if depth > MOST_NESTING:
        raise Refusal(Cause.TOO_NESTED, most=MOST_NESTING)


def check_inflated(size: int) -> None:
    if size > MOST_INFLATED_BYTES:
        raise Refusal(Cause.TOO_LARGE_DEFLATED, most=MOST_INFLATED_BYTES // 1024**2)


def check_grid(slices: int, rows: int, columns: int, most_side_px: int = MOST_SIDE_PX) -> None:
    if slices > MOST_SLICES:
        raise Refusal(Cause.TOO_MANY_SLICES, most=f"{MOST_SLICES:,}")
    if max(rows, columns) > most_side_px:
        raise Refusal(Cause.SLICES_TOO_LARGE, most=most_side_px)
    check_files(0, 2 * slices * rows * columns)


def check_spacing(spacing_mm_zyx: tuple[float, ...], shape_zyx: tuple[int, ...]) -> None:
    for mm, count, most_mm in zip(spacing_mm_zyx, shape_zyx, MOST_EXTENT_MM_ZYX, strict=True):
        if mm < LEAST_SPACING_MM or mm * count > most_mm:
            raise Refusal(Cause.SPACING, size=f"{mm:.3g}")


def check_pictures(count: int, longest_side_px: int, total_px: int) -> None:
    check_grid(count, 0, 0)
    if longest_side_px > MOST_PICTURE_SIDE_PX or total_px > MOST_PICTURE_PX:
        raise Refusal(
            Cause.PICTURES_TOO_LARGE, side=MOST_PICTURE_SIDE_PX, total=MOST_PICTURE_PX // 1024**2
        )
