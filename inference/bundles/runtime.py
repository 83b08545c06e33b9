"""The one way to onnxruntime, whose official builds otherwise report to their maker."""

import os
from importlib import import_module
from types import ModuleType


def load_onnxruntime(part: str = "") -> ModuleType:
    """The package, or one of its modules. It reads the variable once, as it loads."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return import_module(f"onnxruntime.{part}" if part else "onnxruntime")
