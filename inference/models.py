"""A bundle of ONNX models, checked against its manifest."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inference.runtime import load_onnxruntime

SHIPPED = Path(__file__).parent / "weights"
MANIFEST = "manifest.json"
# Whichever this build of onnxruntime has, in this order.
PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "CPUExecutionProvider")


@dataclass(frozen=True)
class Model:
    version: str
    contract: dict[str, Any]  # What the manifest says that the inputs must be
    session: Any  # An onnxruntime.InferenceSession

    def run(self, **inputs: NDArray[np.generic]) -> list[NDArray[np.float32]]:
        return list(self.session.run(None, inputs))


@dataclass(frozen=True)
class Models:
    segmentation: Model
    lobes: Model
    stage_image: Model
    stage_head: Model

    def versions(self) -> dict[str, str]:
        return {name: model.version for name, model in vars(self).items()}


@cache
def load_models(folder: Path = SHIPPED) -> Models:
    return read_models(folder)


def read_models(bundle: Traversable) -> Models:
    """Raises `ValueError` if a file is not the one that its manifest describes."""
    return Models(
        **{
            name: Model(entry["version"], entry["contract"], open_session(verified(bundle, entry)))
            for name, entry in manifest_of(bundle)["models"].items()
        }
    )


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
    providers = [name for name in PROVIDERS if name in onnxruntime.get_available_providers()]
    return onnxruntime.InferenceSession(graph, options, providers=providers)
