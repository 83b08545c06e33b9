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
AVX512_VNNI = 23  # OpenCV's number for this processor feature


@dataclass(frozen=True)
class Model:
    version: str
    contract: dict[str, Any]  # What the manifest says that the inputs must be
    session: Any  # An onnxruntime.InferenceSession

    def run(self, **inputs: NDArray[np.generic]) -> list[NDArray[np.float32]]:
        """The graph's outputs, in order. `contract` gives each input's name, shape and unit."""
        return list(self.session.run(None, inputs))


@dataclass(frozen=True)
class Models:
    segmentation: Model  # The fast network, which finds the lungs
    lesions: Model  # The strong network, which outlines them. In a bundle without it, the fast one
    pose: Model
    lobes: Model
    stage_image: Model
    stage_head: Model

    @property
    def sees_fluid(self) -> bool:
        """Whether the bundle has the lesion network, which alone outlines pleural fluid."""
        return self.lesions is not self.segmentation

    def versions(self) -> dict[str, str]:
        return {name: model.version for name, model in vars(self).items()}


@cache
def load_models(folder: Path = SHIPPED) -> Models:
    """The bundle in `folder`, as `read_models` gives it. A process reads each folder only once."""
    return read_models(folder)


def read_models(bundle: Traversable) -> Models:
    """Open the models in a folder or zip. Raises `ValueError` if a file fails its checksum."""
    models = {name: _model(bundle, entry) for name, entry in manifest_of(bundle)["models"].items()}
    # A site's bundle from 0.1.0 has no pose network and no lesion network.
    if "pose" not in models:
        models["pose"] = _model(SHIPPED, manifest_of(SHIPPED)["models"]["pose"])
    return Models(**{"lesions": models["segmentation"]} | models)


def _model(bundle: Traversable, entry: dict[str, Any]) -> Model:
    return Model(entry["version"], entry["contract"], open_session(verified(bundle, entry)))


def manifest_of(bundle: Traversable) -> dict[str, Any]:
    return dict(json.loads((bundle / MANIFEST).read_bytes()))


def verified(bundle: Traversable, entry: dict[str, Any]) -> bytes:
    """The bytes of a manifest entry's file. Raises `ValueError` if they fail its checksum."""
    content = (bundle / entry["file"]).read_bytes()
    if hashlib.sha256(content).hexdigest() != entry["sha256"]:
        raise ValueError(f"{entry['file']} does not match the checksum in its manifest.")
    return content


def open_session(graph: bytes) -> Any:
    """An onnxruntime session for a serialised graph, on a GPU if this build can use one."""
    onnxruntime = load_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # It is quicker to give each core a slice of its own.
    if not cv2.checkHardwareSupport(AVX512_VNNI):
        # Without VNNI, the quickest x86 kernels overflow on 8-bit weights. This picks exact ones.
        options.add_session_config_entry("session.x64quantprecision", "1")
    providers = [name for name in PROVIDERS if name in onnxruntime.get_available_providers()]
    return onnxruntime.InferenceSession(graph, options, providers=providers)
