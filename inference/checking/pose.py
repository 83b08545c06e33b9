"""Which way does the patient really lie? A small network reads the spine, heart and diaphragm.

It answers three questions of a thumbnail. Each is also asked of the opposite view and the answers
subtracted, so that no bias of the network can favour the header.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from inference.bundles.models import Model
from inference.codes.limits import Limit
from inference.image.body import body_mask
from inference.image.extent import bounding_box
from inference.image.labels import AIR_HU
from inference.image.pictures import Estimated, Turn, as_slice
from inference.image.resample import at_pixel_size, resize, roughly
from inference.image.volume import Volume

Views = NDArray[np.float32]  # (n, 3, y, x): the levels below, at and above

BACK_DOWN, HEART_LEFT, HEAD_UP = range(3)
QUARTER_TURN = np.array([[0.0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])  # As `rot90`
LEAST_AIR_CM2, LEAST_LEVELS, MOST_LEVELS = 30, 4, 12
SURE = 3.0  # A difference of mean logits. The header stands unless the anatomy is this sure.
SURE_OF_PICTURES = 5.0  # Turning pictures needs more: there may be only one, and it may be cropped.


@dataclass(frozen=True)
class Pose:
    """How to turn images so that the anatomy is upright.

    Each score is a difference of mean logits. Over 0, it favours mirroring, or swapping head and
    feet.
    """

    quarter_turns: int
    mirror_score: float
    head_down_score: float


def posed(volume: Volume, model: Model) -> tuple[Volume, list[Limit]]:
    """The volume made upright by its anatomy, and the limits that say if it was turned or in doubt.

    A volume is never mirrored for the heart alone, since a heart can lie on the right. It then gets
    `SIDES_UNKNOWN`.
    """
    views = views_of(volume, model)
    if len(views) < LEAST_LEVELS:
        return volume, []
    pose = estimate_pose(views, model)
    is_mirrored, is_head_down = pose.mirror_score > SURE, pose.head_down_score > SURE
    if not (pose.quarter_turns or is_head_down):
        return volume, [Limit.SIDES_UNKNOWN] if is_mirrored else []
    flips = np.diag([-1.0 if is_mirrored else 1, 1, -1 if is_head_down else 1, 1])
    turn = flips @ np.linalg.matrix_power(QUARTER_TURN, pose.quarter_turns)
    unknown = [Limit.SIDES_UNKNOWN] if abs(pose.mirror_score) <= SURE else []
    return replace(volume, true_from_stated=turn), [Limit.TURNED, *unknown]


def posed_pictures(greys: list[NDArray[np.number]], model: Model) -> tuple[Turn, list[Limit]]:
    """The turn that makes these pictures upright, and limits as in `posed`.

    Pictures that are sent together come from one export, so all get the same turn.
    """
    sample = filter(None, map(as_slice, greys[:: max(1, len(greys) // MOST_LEVELS)]))
    views = [view for one in sample if (view := view_of_picture(one, model)) is not None]
    if not views:
        return Turn(), []
    pose = estimate_pose(np.array(views), model, SURE_OF_PICTURES)
    is_mirrored = pose.mirror_score > SURE
    if not pose.quarter_turns:
        return Turn(), [Limit.SIDES_UNKNOWN] if is_mirrored else []
    unknown = [Limit.SIDES_UNKNOWN] if abs(pose.mirror_score) <= SURE else []
    return Turn(pose.quarter_turns, is_mirrored), [Limit.TURNED, *unknown]


def view_of_picture(picture: Estimated, model: Model) -> NDArray[np.float32] | None:
    """(3, y, x) in HU: one thumbnail, three times over. None if it shows too little air."""
    pixel_mm, side_px = model.contract["pixel_mm"], model.contract["side_px"]
    hu = picture.patient_hu[bounding_box(picture.patient_hu != AIR_HU)]
    plane = at_pixel_size(hu, (picture.pixel_mm,) * 2, pixel_mm)
    air_px = np.count_nonzero(body_mask(plane, pixel_mm) & (plane < -500))
    if air_px * (pixel_mm / 10) ** 2 < LEAST_AIR_CM2:
        return None
    y, x = ((size + side_px) // 2 for size in plane.shape)
    view = np.pad(plane, side_px, constant_values=AIR_HU)[y : y + side_px, x : x + side_px]
    return np.stack([view] * 3)


def estimate_pose(views: Views, model: Model, least_gain: float = SURE) -> Pose:
    """The pose of `views`, in HU. A quarter turn must raise the logit by over `least_gain`."""

    def answers(of: Views) -> NDArray[np.float32]:
        return np.asarray(model.run(hu=np.ascontiguousarray(of))[0].mean(0))

    turned = [answers(np.rot90(views, turns, (2, 3))) for turns in range(4)]
    gains = [float(one[BACK_DOWN] - turned[0][BACK_DOWN]) for one in turned]
    turns = int(np.argmax(gains)) if max(gains) > least_gain else 0
    views, as_is = np.rot90(views, turns, (2, 3)), turned[turns]
    mirror = answers(views[..., ::-1])[HEART_LEFT] - as_is[HEART_LEFT]
    head_down = answers(views[:, ::-1])[HEAD_UP] - as_is[HEAD_UP]
    return Pose(turns, float(mirror), float(head_down))


def views_of(volume: Volume, model: Model) -> Views:
    """Thumbnails in HU of the patient without the table, at the levels that hold the most air."""
    pixel_mm, side_px, step_mm = (model.contract[n] for n in ("pixel_mm", "side_px", "context_mm"))
    upright, (plane_mm, *pixel_mm_yx) = volume.upright(volume.hu), volume.spacing_mm_zyx
    planes, air_cm2, bodies = [], [], []
    for hu in upright[:: max(1, round(step_mm / plane_mm))]:
        plane = roughly(hu, (pixel_mm_yx[0], pixel_mm_yx[1]), pixel_mm / 2)
        bodies.append(body := body_mask(plane, pixel_mm / 2))
        air_cm2.append(np.count_nonzero(body & (plane < -500)) * (pixel_mm / 20) ** 2)
        planes.append(np.pad(np.where(body, plane, AIR_HU), side_px, constant_values=AIR_HU))
    least_cm2 = max(LEAST_AIR_CM2, max(air_cm2) / 4)
    levels = [z for z in range(1, len(planes) - 1) if air_cm2[z] >= least_cm2]
    if not levels:
        return np.empty((0, 3, side_px, side_px), np.float32)
    levels = levels[:: -(-len(levels) // MOST_LEVELS)]
    y, x = np.argwhere(bodies[levels[len(levels) // 2]]).mean(0).astype(int)
    small = [
        resize(p[y : y + 2 * side_px, x : x + 2 * side_px], (side_px, side_px)) for p in planes
    ]
    return np.array([small[z - 1 : z + 2] for z in levels])
