"""Measure the noise that the severity score and the verdict must ignore, on training patients."""

from collections.abc import Iterator
from pathlib import Path

from export_models.cases import load_cases
from export_models.follow_up import simulate
from inference import analyse
from inference.bundles.models import Models
from inference.follow_up.change import band_ml
from inference.measuring.severity import NOISE_FLOOR_PERCENT


def calibration(data: Path, models: Models) -> Iterator[str]:
    """Lines to print: the opacity of clear lobes in %, and each simulated repeat's change in mL."""
    yield f"Lobes without pneumonia, % opaque (the floor is {NOISE_FLOOR_PERCENT}), and then"
    yield "each scan against itself, moved, resampled, noisier and at a shallower breath, in mL"
    for seed, case in enumerate(c for c in load_cases(data, "train") if c.kind == "volumes"):
        findings = analyse(case.ct_path, models=models)
        if not findings.scan.whole_lungs:
            continue
        first = simulate.as_study(findings)
        shallow = simulate.with_shallower_breath(findings, simulate.volume_of(findings))
        second = simulate.analysed(simulate.rescanned(shallow, seed), models)
        if case.marks() is None:
            for study in (first, second):
                lobes = (study.result["lobes"] or {}).items()
                yield f"{case.name:<16} " + " ".join(
                    f"{n} {v['opacity_percent']}" for n, v in lobes
                )
        opacity, dense = (second.ml(k) - first.ml(k) for k in ("opacity", "consolidation"))
        yield (
            f"{case.name:<16} opacity {first.ml('opacity'):5.0f} {opacity:+5.0f}, consolidation "
            f"{dense:+5.0f}, band {band_ml(first.ml('opacity'), second.ml('opacity')):4.0f}"
        )
