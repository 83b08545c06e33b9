"""When a difference between two scans could be the scanner's, the breath's or the model's."""

from inference.codes.limits import NOT_ADULT, UNSOUND, ChangeLimit, Limit
from inference.result import Result, limits_of

MOST_VOLUME_RATIO = 1.25
LEAST_OVERLAP = 0.9  # Of each scan's lungs with the other's, once registered
OUTLINING_MODELS = ("segmentation", "lesions")


def obstacles(earlier: Result, later: Result) -> list[ChangeLimit]:
    """Why two results cannot be compared. Empty if they can."""
    both = (earlier, later)
    if not all(result["whole_lungs"] for result in both):
        return [ChangeLimit.NOT_WHOLE]
    if any(result["lung_ml"] is None for result in both):
        return [ChangeLimit.NO_SCALE]
    then, now = (set(limits_of(result)) for result in both)
    smaller_ml, larger_ml = sorted(result["lung_ml"] or 0 for result in both)
    applies = {
        ChangeLimit.CHILD: (then | now) & NOT_ADULT,
        ChangeLimit.NO_STAGE: (then | now) & (UNSOUND - NOT_ADULT),
        ChangeLimit.CONTRAST: Limit.CONTRAST in then ^ now,
        ChangeLimit.KERNEL: Limit.SHARP_KERNEL in then ^ now,
        ChangeLimit.THICKNESS: Limit.THICK_SLICES in then ^ now,
        ChangeLimit.BREATH: larger_ml > MOST_VOLUME_RATIO * smaller_ml,
        ChangeLimit.MODELS: not have_same_models(earlier, later),
    }
    return [obstacle for obstacle, is_true in applies.items() if is_true]


def have_same_models(one: Result, other: Result) -> bool:
    return is_outlined_by(one, other["models"])


def is_outlined_by(result: Result, versions: dict[str, str]) -> bool:
    """Whether the result's masks came from these versions of the two segmentation networks."""
    return all(result["models"].get(name) == versions.get(name) for name in OUTLINING_MODELS)
