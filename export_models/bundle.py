"""Export the trained networks and describe them in a manifest."""

import hashlib
import io
import json
from functools import partial
from pathlib import Path
from typing import Any

import torch

from export_models.folds import checkpoint_path
from export_models.lobes.network import LobeNet
from export_models.onnx_export import Exported, to_onnx
from export_models.pose import network as pose
from export_models.segmentation.export import contract_of, in_int8
from export_models.segmentation.network import LesionNet, SegmentationNet
from export_models.stage.network import FEATURES, StageNet
from export_models.training import Start, trained
from inference.bundles.models import MANIFEST, SHIPPED, manifest_of, verified
from inference.segmentation.lobes import GRID_ZYX
from inference.staging.fusion import FUSED_PX
from inference.staging.rule import Stage

LICENCE = "CC-BY-NC-SA-4.0"
STAGES = f"float32 (1, 4): {', '.join(Stage)}"
FEATURE_ROW = f"float32 (1, {FEATURES})"
CONTRACTS: dict[str, dict[str, Any]] = {
    "segmentation": contract_of(SegmentationNet),
    "lesions": contract_of(LesionNet),
    "pose": pose.CONTRACT,
    "lobes": {
        "inputs": {
            "lungs": f"float32 {(1, 2, *GRID_ZYX)}: right and left, in the box around both",
            "size_mm": "float32 (1, 3): that box's height, depth and width",
        },
        "outputs": {"logits": "float32, at half that resolution: RUL, RML, RLL, LUL, LLL"},
    },
    "stage_image": {
        "inputs": {"fused": f"uint8 (1, {FUSED_PX}, {FUSED_PX}, 3): the RGB jet fused image"},
        "outputs": {"features": FEATURE_ROW, "probabilities": STAGES},
    },
    "stage_head": {
        "inputs": {
            "features": f"{FEATURE_ROW}: the mean over slices, weighted by lung area",
            "shares": "float32 (1, 2): opacity in % of lung, consolidation as a share of opacity",
        },
        "outputs": {"probabilities": STAGES},
    },
}
LABELS = {
    "segmentation": "Radiologists' masks; lungs by threshold where none were drawn",
    "lesions": "Radiologists' masks of opacity and fluid; drawn or thresholded lungs; screening "
    "slices taken as clear; simulated other lungs",
    "pose": "None: upright scans, turned at random",
    "lobes": "Public lobe masks, without their CT",
    "stage": "Rule-derived from radiologists' masks",
}


def export(run: Path, out: Path, version: str, base: Path | None = None) -> None:
    """Write the run's networks to `out` as a bundle. Any that it has not trained come from `base`.

    Raises `ValueError`, and writes nothing, if any graph disagrees with its torch network.
    """
    empty: dict[str, Any] = {"licence": LICENCE, "models": {}, "weights": {}}
    manifest = _filled_out(base) if base else empty
    entries = [*manifest["models"].values(), *manifest["weights"].values()]
    files = {entry["file"]: _file(base, entry) for entry in entries} if base else {}

    def add(file: str, content: bytes) -> dict[str, str]:
        files[file] = content
        return {"file": file, "sha256": hashlib.sha256(content).hexdigest()}

    for network, graphs in NETWORKS.items():
        checkpoint = checkpoint_path(run, network, None)
        if base and not checkpoint.exists():
            continue
        exported, saved = graphs(run), torch.load(checkpoint, map_location="cpu")
        training = {
            "labels": LABELS[network],
            "rounds": saved["rounds"],
            "patients": saved["patients"],
        }
        for name, (graph, agreement) in exported.items():
            entry = add(f"{name}.onnx", graph)
            manifest["models"][name] = entry | {
                "version": f"{version}+{entry['sha256'][:8]}",
                "against_torch": agreement,
                "contract": CONTRACTS[name],
                "training": training,
            }
        if network in TUNABLE:
            manifest["weights"][network] = add(f"{network}.pt", _halved(saved["network"]))

    out.mkdir(parents=True, exist_ok=True)
    for file, content in files.items():
        (out / Path(file).name).write_bytes(content)
    (out / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def start_from(bundle: Path, network: str) -> Start:
    """The torch weights of one of `TUNABLE` in a bundle, or ours if the bundle has none."""
    manifest = _filled_out(bundle)
    weights = torch.load(io.BytesIO(_file(bundle, manifest["weights"][network])))
    return Start(weights, manifest["models"][TUNABLE[network]]["training"])


def _filled_out(bundle: Path) -> dict[str, Any]:
    """The bundle's manifest, with the shipped networks wherever it has none."""
    ours, theirs = manifest_of(SHIPPED), manifest_of(bundle)
    return theirs | {part: ours[part] | theirs[part] for part in ("models", "weights")}


def _file(bundle: Path, entry: dict[str, Any]) -> bytes:
    for folder in (bundle, SHIPPED):
        if (folder / entry["file"]).exists():
            return verified(folder, entry)
    raise SystemExit(f"{entry['file']} is too large for the wheel. Run this from a clone.")


def _halved(weights: dict[str, torch.Tensor]) -> bytes:
    """The weights as a torch file, with convolutions in 16 bits to halve its size."""
    small = {name: w.bfloat16() if w.ndim == 4 else w for name, w in weights.items()}
    torch.save(small, buffer := io.BytesIO())
    return buffer.getvalue()


def _pose(run: Path) -> dict[str, Exported]:
    network = trained(pose.PoseNet(), checkpoint_path(run, "pose", None))
    torch.manual_seed(0)
    examples = [{"hu": 1000 * torch.rand(n, 3, pose.SIDE_PX, pose.SIDE_PX) - 900} for n in (5, 2)]
    return {"pose": to_onnx(network, examples, ["logits"], {"hu": {0: torch.export.Dim("n")}})}


def _outlining(
    name: str, kind: type[SegmentationNet | LesionNet], run: Path
) -> dict[str, Exported]:
    return {name: in_int8(kind(), checkpoint_path(run, name, None))}


def _lobes(run: Path) -> dict[str, Exported]:
    network = trained(LobeNet(), checkpoint_path(run, "lobes", None))
    torch.manual_seed(0)
    example = {"lungs": torch.rand(1, 2, *GRID_ZYX), "size_mm": torch.full((1, 3), 240.0)}
    return {"lobes": to_onnx(network, [example], ["logits"])}


def _stage(run: Path) -> dict[str, Exported]:
    network = trained(StageNet(), checkpoint_path(run, "stage", None))
    torch.manual_seed(0)
    shape = (1, FUSED_PX, FUSED_PX, 3)
    images = [{"fused": torch.randint(256, shape, dtype=torch.uint8)} for _ in range(3)]
    rows = [
        {"features": torch.rand(1, FEATURES), "shares": torch.tensor([pair])}
        for pair in ([12.0, 0.3], [0.0, 0.0], [60.0, 0.9])
    ]
    return {
        "stage_image": to_onnx(network.image, images, ["features", "probabilities"]),
        "stage_head": to_onnx(network.head, rows, ["probabilities"]),
    }


NETWORKS: dict[str, Any] = {
    "segmentation": partial(_outlining, "segmentation", SegmentationNet),
    "lesions": partial(_outlining, "lesions", LesionNet),
    "pose": _pose,
    "lobes": _lobes,
    "stage": _stage,
}
# A bundle carries these networks' torch weights, so that a site can go on training them.
TUNABLE = {"segmentation": "segmentation", "lesions": "lesions", "stage": "stage_image"}
