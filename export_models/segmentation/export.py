"""The segmentation networks as ONNX in 8 bits, with their contracts."""

import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from export_models import metrics
from export_models.folds import checkpoint_path, training_folds
from export_models.onnx_export import Exported, to_onnx
from export_models.segmentation import contract
from export_models.segmentation.dataset import SliceSampler
from export_models.segmentation.network import ENCODER, LesionNet, SegmentationNet
from export_models.training import trained
from inference.bundles.models import Model, Models, load_models, open_session
from inference.bundles.runtime import load_onnxruntime
from inference.image.labels import AIR_HU

SAMPLES = 48  # Training slices to set the ranges of int8 by, and as many to check them on
LEAST_INT8_DICE = 0.97


def contract_of(network: type[SegmentationNet | LesionNet]) -> dict[str, Any]:
    """The manifest's description of what this network takes and gives."""
    outputs = network.outputs
    return {
        "inputs": {
            "hu": "float32 (1, 3, y, x): upright slices below, at and above; air outside body"
        },
        "outputs": {"logits": f"float32 (1, {len(outputs)}, y, x): {', '.join(outputs)}"},
        "pixel_mm": contract.PIXEL_MM,
        "context_mm": contract.CONTEXT_MM,
        "size_multiple": network.size_multiple,
        "hu_range": contract.HU_RANGE,
        "padding_hu": AIR_HU,
    } | ({"least_mean_logit": contract.LEAST_MEAN_LOGIT} if network is LesionNet else {})


def models_without(run: Path, fold: int) -> Models:
    """The shipped models, with the run's lesion network that never saw this fold.

    If the run was not cross-validated, its final network is used, which has seen every fold.
    """
    checkpoint = checkpoint_path(run, ENCODER, fold)
    held_out = fold if checkpoint.exists() else None
    checkpoint = checkpoint if checkpoint.exists() else checkpoint_path(run, "lesions", None)
    graph = checkpoint.with_suffix(".onnx")
    if not graph.exists() or graph.stat().st_mtime < checkpoint.stat().st_mtime:
        graph.write_bytes(in_int8(LesionNet(), checkpoint, held_out)[0])
    lesions = Model(checkpoint.stem, contract_of(LesionNet), open_session(graph.read_bytes()))
    return replace(load_models(), lesions=lesions)


def in_int8(
    network: SegmentationNet | LesionNet, checkpoint: Path, held_out: int | None = None
) -> Exported:
    """A checkpoint as an 8-bit ONNX graph, with how closely it follows the float network.

    Raises `ValueError` if their masks agree at under `LEAST_INT8_DICE`.
    """
    torch.manual_seed(0)
    sampler = SliceSampler(checkpoint.parent, training_folds(held_out), torch.device("cpu"))
    slices = sampler.draw(2 * SAMPLES).hu[:, None, :, 48:-48, 32:-32].contiguous()
    rows, columns = (network.size_multiple * torch.export.Dim(n, min=2, max=64) for n in "yx")
    examples = [{"hu": slices[0]}, {"hu": slices[1, ..., :192, :128].contiguous()}]
    trained(network, checkpoint)
    if isinstance(network, LesionNet):
        network.add_logit_offsets()
    exact, agreement = to_onnx(network, examples, ["logits"], {"hu": {2: rows, 3: columns}})
    feeds = [{"hu": hu.numpy()} for hu in slices]
    quick = _quantised(exact, feeds[:SAMPLES])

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


def _quantised(graph: bytes, feeds: list[dict[str, np.ndarray]]) -> bytes:
    unread = iter(feeds)
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(graph)
        logging.disable(logging.WARNING)  # It asks for steps that torch's exporter has taken.
        quantization = load_onnxruntime("quantization")
        quantization.quantize_static(
            source,
            target,
            SimpleNamespace(get_next=lambda: next(unread, None)),
            op_types_to_quantize=["Conv", "Relu", "Add", "Resize", "MaxPool"],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
        )
        logging.disable(logging.NOTSET)
        return target.read_bytes()
