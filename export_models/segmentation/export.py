"""The segmentation network as ONNX, with its contract."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import torch

from export_models import metrics
from export_models.folds import checkpoint_path, training_folds
from export_models.onnx_export import Exported, to_onnx
from export_models.segmentation import contract
from export_models.segmentation.dataset import SliceSampler
from export_models.segmentation.network import SegmentationNet
from export_models.training import trained
from inference.labels import AIR_HU
from inference.models import open_session
from inference.phantom import make_phantom
from inference.runtime import load_onnxruntime
from inference.stage_rule import Stage

SAMPLES = 48  # Training slices to set the ranges of int8 by, and as many to check them on
LEAST_INT8_DICE = 0.97

CONTRACT = {
    "inputs": {"hu": "float32 (1, 3, y, x): upright slices below, at and above; air outside body"},
    "outputs": {"logits": f"float32 (1, 4, y, x): {', '.join(contract.OUTPUTS)}"},
    "pixel_mm": contract.PIXEL_MM,
    "context_mm": contract.CONTEXT_MM,
    "size_multiple": contract.SIZE_MULTIPLE,
    "hu_range": contract.HU_RANGE,
    "padding_hu": AIR_HU,
}


def segmentation_onnx(run: Path, held_out: int | None) -> Exported:
    network = trained(SegmentationNet(), checkpoint_path(run, "segmentation", held_out))
    chest = make_phantom(Stage.PROGRESSION).volume.hu.T.astype(np.float32)
    crops = (chest[None, 40:45:2, 32:256], chest[None, 10:15:2, :192, :256])
    rows, columns = (contract.SIZE_MULTIPLE * torch.export.Dim(n, min=2, max=64) for n in "yx")
    examples = [{"hu": torch.from_numpy(crop.copy())} for crop in crops]
    return to_onnx(network, examples, ["logits"], {"hu": {2: rows, 3: columns}})


def segmentation_int8(run: Path) -> Exported:
    """Raises `ValueError` if its masks stray from those of the float network."""
    exact, agreement = segmentation_onnx(run, None)
    torch.manual_seed(0)
    sampler = SliceSampler(run, training_folds(None), torch.device("cpu"))
    feeds = [{"hu": hu[None].numpy()} for hu in sampler.draw(2 * SAMPLES).hu]
    unread = iter(feeds[:SAMPLES])
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(exact)
        logging.disable(logging.WARNING)  # It asks for steps that torch's exporter has taken.
        quantization = load_onnxruntime("quantization")
        quantization.quantize_static(
            source,
            target,
            SimpleNamespace(get_next=lambda: next(unread, None)),
            op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # Without VNNI, a CPU overflows on full 8-bit weights.
        )
        logging.disable(logging.NOTSET)
        quick = target.read_bytes()

    def masks(graph: bytes) -> np.ndarray:
        session = open_session(graph)
        found = np.concatenate([session.run(None, feed)[0] > 0 for feed in feeds[SAMPLES:]])
        return np.asarray(found & found[:, contract.LUNG, None])

    ours, theirs = masks(quick), masks(exact)
    for output in (contract.LUNG, contract.OPACITY):
        dice = metrics.dice([(ours[:, output], theirs[:, output])])
        if dice < LEAST_INT8_DICE:
            raise ValueError(f"In int8, {contract.OUTPUTS[output]} agrees at only Dice {dice:.3f}.")
        agreement[f"int8_{contract.OUTPUTS[output]}_dice"] = round(float(np.nan_to_num(dice)), 4)
    return quick, agreement
