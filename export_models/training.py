"""The seeded, resumable loop that trains every network."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_swa_avg_fn
from tqdm import trange

Network = TypeVar("Network", bound=nn.Module)

CHECKPOINT_EVERY_STEPS = 200
AVERAGED_SHARE = 0.3  # The last steps, whose weights are also kept as their mean
AVERAGE_EVERY_STEPS = 10


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float
    seed: int


@dataclass(frozen=True)
class Start:
    """Weights to fine-tune, and the manifest's account of how they were trained."""

    weights: dict[str, Tensor]
    training: dict[str, Any]


def trained(network: Network, checkpoint: Path, weights: str = "network") -> Network:
    """`network` with the last weights of a finished run, or their mean if `weights` is "average".

    Raises `SystemExit` if the checkpoint is missing or unfinished.
    """
    if not checkpoint.exists():
        raise SystemExit(f"{checkpoint} does not exist. Run the training command first.")
    saved = torch.load(checkpoint, map_location="cpu")
    if saved["step"] != saved["schedule"]["steps"]:
        raise SystemExit(f"{checkpoint} is unfinished. Run the training command again to resume.")
    network.load_state_dict(saved[weights])
    return network.eval()


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def half_precision(device: torch.device) -> torch.autocast:
    """Only where the hardware has bfloat16. Emulated, it is far slower than float32."""
    is_native = device.type == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)


def fit(
    network: nn.Module,
    batch_loss: Callable[[], Tensor],
    schedule: Schedule,
    checkpoint: Path,
    patients: list[str],
    start: Start | None = None,
) -> None:
    """Minimise `batch_loss`, carrying on from `checkpoint` if there is one.

    Each step seeds itself, so a resumed run draws the batches that an unbroken one would.
    """
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    rate = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, schedule.learning_rate, total_steps=schedule.steps, pct_start=0.1
    )
    parts: dict[str, nn.Module | torch.optim.Optimizer | torch.optim.lr_scheduler.LRScheduler]
    # On a GPU, the default way to average fails on batch norm's integer counts.
    average = AveragedModel(network, avg_fn=get_swa_avg_fn(), use_buffers=True)
    results = {"network": network, "average": average.module}
    parts = {"network": network, "averaging": average, "optimiser": optimiser, "rate": rate}
    done, rounds = 0, [asdict(schedule)]
    if start:
        network.load_state_dict(start.weights)
        rounds = [*start.training["rounds"], *rounds]
        patients = sorted({*start.training["patients"], *patients})
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        if saved["schedule"] != asdict(schedule):
            raise SystemExit(f"{checkpoint} was trained with {saved['schedule']}. Use a new --run.")
        done = saved["step"]
        if done == schedule.steps:
            parts = dict(results)
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    network.train()
    progress = trange(
        done, schedule.steps, initial=done, total=schedule.steps, desc=checkpoint.stem
    )
    for step in progress:
        torch.manual_seed(schedule.seed * 1_000_003 + step)
        loss = batch_loss()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        rate.step()
        finished = step + 1 == schedule.steps
        left = schedule.steps - step - 1
        if left <= AVERAGED_SHARE * schedule.steps and left % AVERAGE_EVERY_STEPS == 0:
            average.update_parameters(network)
        if finished or (step + 1) % CHECKPOINT_EVERY_STEPS == 0:
            progress.set_postfix(loss=f"{loss.item():.3f}")
            kept = results if finished else parts
            state = {name: part.state_dict() for name, part in kept.items()}
            facts = {"step": step + 1, "schedule": asdict(schedule)}
            history = {"rounds": rounds, "patients": patients}
            torch.save(state | facts | history, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
    network.eval()
