"""Try a bundle of models on the phantom, before it is installed."""

from pathlib import Path

import numpy as np

from inference.bundles.models import Model, Models, load_models
from inference.bundles.packing import packed, unpacked
from inference.image.slabs import thicken
from inference.phantom.chest import make_phantom
from inference.segmentation.volumes import segment_slabs
from inference.staging.rule import Stage

LEAST_PHANTOM_DICE = 0.85  # For the lungs. A network that has learnt anything reaches 0.95.


def packed_if_fit(folder: Path) -> bytes:
    """The bundle in `folder` as a zip, once it has been tried.

    Raises `ValueError` with the cause if it is incomplete, has other inputs or outputs than ours,
    or misses the phantom's lungs.
    """
    try:
        content = packed(folder)
        _check(unpacked(content))
    except ValueError:
        raise
    except Exception as error:  # onnxruntime's errors have no common base.
        raise ValueError(f"It is not a whole bundle: {error!r}") from error
    return content


def _check(models: Models) -> None:
    for name, shipped in vars(load_models()).items():
        is_own = name != "lesions" or models.sees_fluid
        if is_own and _interface(getattr(models, name)) != _interface(shipped):
            raise ValueError(f"The inputs or outputs of {name} are not those that Lungline uses.")
    phantom = make_phantom(Stage.PROGRESSION)
    found = np.stack([plane.lungs for plane in segment_slabs(thicken(phantom.volume), models)])
    overlap = np.count_nonzero((found == phantom.lungs) & (found > 0))
    if 2 * overlap < LEAST_PHANTOM_DICE * np.count_nonzero([found, phantom.lungs]):
        raise ValueError("It does not find the right and left lungs of the phantom.")


def _interface(model: Model) -> tuple[object, ...]:
    """What the manifest promises, and what the graph itself takes and gives."""
    ends = (*model.session.get_inputs(), *model.session.get_outputs())
    graph = [
        (e.name, e.type, [size if isinstance(size, int) else 0 for size in e.shape]) for e in ends
    ]
    return model.contract["inputs"], model.contract["outputs"], graph
