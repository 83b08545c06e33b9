"""A bundle of ONNX models, checked against its manifest."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.bundles.runtime import load_onnxruntime

SHIPPED = Path(__file__).parents[1] / "weights"
MANIFEST = "manifest.json"
# Whichever this build of onnxruntime has, in this order.
PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "CPUExecutionProvider")
AVX512_VNNI = 23  # OpenCV's number for it


@dataclass(frozen=True)
class Model:
    version: str
    contract: dict[str, Any]  # What the manifest says that the inputs must be
    session: Any  # An onnxruntime.InferenceSession

    def run(self, **inputs: NDArray[np.generic]) -> list[NDArray[np.float32]]:
        return list(self.session.run(None, inputs))


@dataclass(frozen=True)
class Models:
    segmentation: Model  # The fast network, which finds the lungs
    lesions: Model  # The strong one, which outlines them. The fast one stands in if there is none.
    pose: Model
    lobes: Model
    stage_image: Model
    stage_head: Model

    @property
    def sees_fluid(self) -> bool:
        return self.lesions is not self.segmentation

    def versions(self) -> dict[str, str]:
        return {name: model.version for name, model in vars(self).items()}


@cache
def load_models(folder: Path = SHIPPED) -> Models:
    return read_models(folder)


def read_models(bundle: Traversable) -> Models:
    """Raises `ValueError` if a file is not the one that its manifest describes."""
    models = {name: _model(bundle, entry) for name, entry in manifest_of(bundle)["models"].items()}
    # A site's bundle from 0.1.0 has neither.
    if "pose" not in models:
        models["pose"] = _model(SHIPPED, manifest_of(SHIPPED)["models"]["pose"])
    return Models(**{"lesions": models["segmentation"]} | models)


def _model(bundle: Traversable, entry: dict[str, Any]) -> Model:
    return Model(entry["version"], entry["contract"], open_session(verified(bundle, entry)))


def manifest_of(bundle: Traversable) -> dict[str, Any]:
    return dict(json.loads((bundle / MANIFEST).read_bytes()))


def verified(bundle: Traversable, entry: dict[str, Any]) -> bytes:
    content = (bundle / entry["file"]).read_bytes()
    if hashlib.sha256(content).hexdigest() != entry["sha256"]:
        raise ValueError(f"{entry['file']} does not match the checksum in its manifest.")
    return content


def open_session(graph: bytes) -> Any:
    onnxruntime = load_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # One slice to a core beats one slice over all cores.
    if not cv2.checkHardwareSupport(AVX512_VNNI):
        # The quickest x86 kernels would overflow on 8-bit weights. These give the same answer.
        options.add_session_config_entry("session.x64quantprecision", "1")
    providers = [name for name in PROVIDERS if name in onnxruntime.get_available_providers()]
    return onnxruntime.InferenceSession(graph, options, providers=providers)
