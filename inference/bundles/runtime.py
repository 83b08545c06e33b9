"""Import onnxruntime with its telemetry off. Nothing else may import it."""

import os
from importlib import import_module
from types import ModuleType


def load_onnxruntime(part: str = "") -> ModuleType:
    """The package, or its module `part`. It reads the telemetry setting only on first import."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return import_module(f"onnxruntime.{part}" if part else "onnxruntime")
