"""Train, export and evaluate the models: `python -m export_models --help`."""

import argparse
import shutil
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from export_models.folds import FOLDS, checkpoint_path
from export_models.run_folder import tie_to_data

if TYPE_CHECKING:
    from export_models.training import Schedule, Start

ENCODERS = ["resnet18", "resnet34"]
STUDIES = (
    *("active-contour", "superpixels", "alexnet", "shape-prior", "cohort", "lobe-severity"),
    *("adaptive-threshold", "lesion-classification", "second-opinions"),
)


def main(arguments: list[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    options.command(options)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m export_models", description=__doc__)
    commands = parser.add_subparsers(required=True)
    data, run, models = (argparse.ArgumentParser(add_help=False) for _ in range(3))
    data.add_argument("--data", type=Path, required=True, help="folder with volumes/ and slices/")
    run.add_argument("--run", type=Path, default=Path("runs/main"), help="folder for checkpoints")
    models.add_argument("--models", type=Path, help="a bundle; default: the one shipped")

    for command, parents in {
        train_segmentation: [data, run, _training(7000, 16, 3e-3)],
        train_lesions: [data, run, _training(7500, 12, 1e-3)],
        train_pose: [data, run, _training(2500, 63, 4e-3)],
        train_stage: [data, run, _training(2000, 32, 3e-3)],
        train_lobes: [data, run, _training(6000, 8, 3e-3)],
        cross_validate: [data, run, _training(1200, 12, 1e-3)],
        ablate: [data, run, _training(800, 6, 1e-3)],
        fine_tune: [data, run, _training(1500, 12, 2e-4)],
        calibrate_stage: [run],
        export: [run],
        compare: [data],
        evaluate: [data, models],
        calibrate: [data, models],
        study: [run],
    }.items():
        name = command.__name__.replace("_", "-")
        commands.add_parser(name, parents=parents, help=command.__doc__).set_defaults(
            command=command
        )

    add = {name: sub.add_argument for name, sub in commands.choices.items()}
    for name in (name for name in add if name.startswith("train-")):
        add[name]("--hold-out", type=int, choices=range(FOLDS), help="a fold to leave out")
    for name in ("train-segmentation", "train-lesions", "train-stage", "export"):
        add[name]("--base", type=Path, help="a bundle to start from")
    add["cross-validate"]("--encoders", nargs="+", choices=ENCODERS, default=ENCODERS)
    add["ablate"]("--hold-out", type=int, choices=range(FOLDS), default=0, help="the fold to score")
    add["export"]("--out", type=Path, default=Path("inference/weights"))
    add["export"]("--data", type=Path, help="needed to replace a bundle, which is first compared")
    add["export"]("--accept-worse", metavar="REASON", help="why to ship a bundle that is worse")
    add["export"]("--card", type=Path, default=Path("docs/models.md"), help="where that is said")
    add["fine-tune"]("--out", type=Path, required=True, help="folder for the new bundle")
    for name in ("export", "fine-tune"):
        add[name]("--version", required=True)
    add["compare"]("candidate", type=Path, help="a bundle")
    add["study"]("name", choices=STUDIES)
    add["study"]("--data", type=Path, required=True, help="the public data, or a cohort's table")
    add["study"]("--out", type=Path, default=Path("runs/studies"))
    add["study"]("--positive", help="in a cohort's table, the diagnosis to predict")
    return parser


def _training(steps: int, batch_size: int, learning_rate: float) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--batch-size", type=int, default=batch_size)
    parser.add_argument("--learning-rate", type=float, default=learning_rate)
    parser.add_argument("--seed", type=int, default=0)
    return parser


# Each command imports what it needs: evaluating takes no torch, and training on a prepared
# run folder takes no image library.


def train_segmentation(options: argparse.Namespace) -> None:
    """Train the fast network that finds the lungs, or resume its training."""
    _train_outlining(options, "segmentation")


def train_lesions(options: argparse.Namespace) -> None:
    """Train the strong network that outlines lungs, opacity and fluid, or resume its training."""
    _train_outlining(options, "lesions")


def train_pose(options: argparse.Namespace) -> None:
    """Train the network that tells which way a patient lies."""
    from export_models.pose import train

    _prepare_segmentation(options)
    train.train(options.run, _schedule(options), options.hold_out)


def train_stage(options: argparse.Namespace) -> None:
    """Train the stage model. It needs the trained lesion network."""
    from export_models.stage import dataset, prepare, train

    if not (options.run / dataset.TRAINING_SET).exists():
        prepare.prepare(options.data, options.run)
    train.train(options.run, _schedule(options), options.hold_out, _start(options, "stage"))


def train_lobes(options: argparse.Namespace) -> None:
    """Train the lobe network, or resume its training."""
    from export_models.lobes import train

    if not (options.run / train.TRAINING_SET).exists():
        train.prepare(options.data, options.run)
    train.train(options.run, _schedule(options), options.hold_out)


def cross_validate(options: argparse.Namespace) -> None:
    """Compare encoders, flips and averaged weights, on the training patients alone."""
    from export_models.segmentation.cross_validate import cross_validate

    _prepare_segmentation(options)
    print(cross_validate(options.run, _schedule(options), options.encoders))


def ablate(options: argparse.Namespace) -> None:
    """Leave each kind of simulation out of training in turn, on the training patients alone."""
    from export_models.segmentation.ablate import ablate

    _prepare_segmentation(options)
    print(ablate(options.run, _schedule(options), options.hold_out))


def calibrate_stage(options: argparse.Namespace) -> None:
    """Fit the stage's probabilities to the errors of the cross-validated masks."""
    from export_models.stage.calibration import calibrate

    print(calibrate(options.run))


def fine_tune(options: argparse.Namespace) -> None:
    """Go on training a site's installed models on its own training set, and export a bundle."""
    from export_models import bundle

    tie_to_data(options.run, options.data)
    options.base, options.hold_out = options.data / "installed", None
    train_lesions(options)
    train_stage(options)
    bundle.export(options.run, options.out, options.version, options.base)


def export(options: argparse.Namespace) -> None:
    """Write the ONNX files and their manifest, after checking them against torch and against the
    bundle that they replace."""
    from export_models import bundle, release
    from inference.bundles.models import MANIFEST, read_models

    is_replacing = (options.out / MANIFEST).exists()
    if is_replacing and options.data is None:
        raise SystemExit(f"{options.out} holds a bundle. Give --data, to compare the two.")
    with TemporaryDirectory() as folder:
        bundle.export(options.run, candidate := Path(folder), options.version, options.base)
        if is_replacing:
            both = (read_models(one) for one in (options.out, candidate))
            found = release.changes(*(release.headline_tallies(options.data, m) for m in both))
            print(release.as_table(found))
            release.answer_for_losses(found, options.version, options.accept_worse, options.card)
        options.out.mkdir(parents=True, exist_ok=True)
        for file in candidate.iterdir():
            shutil.copyfile(file, options.out / file.name)


def compare(options: argparse.Namespace) -> None:
    """Compare a bundle with the installed one, on a site's test patients."""
    from export_models.site import comparison

    print(comparison(options.data, options.data / "installed", options.candidate))


def evaluate(options: argparse.Namespace) -> None:
    """Print the accuracy tables, from the test patients."""
    from export_models.evaluate import report
    from inference.bundles.models import SHIPPED, load_models

    print(report(options.data, load_models(options.models or SHIPPED)))


def calibrate(options: argparse.Namespace) -> None:
    """Print the noise that the severity score and the change verdict must ignore."""
    from export_models.follow_up.calibrate import calibration
    from inference.bundles.models import SHIPPED, load_models

    for line in calibration(options.data, load_models(options.models or SHIPPED)):
        print(line, flush=True)


def study(options: argparse.Namespace) -> None:
    """Run one of the papers' methods beside ours, and write its tables and figures."""
    module = import_module(f"export_models.studies.{options.name.replace('-', '_')}")
    out = options.out / options.name
    out.mkdir(parents=True, exist_ok=True)
    extra = {"cohort": [options.positive], "second-opinions": [options.run]}.get(options.name, [])
    text = "\n\n".join(map(str, module.run(options.data, out, *extra)))
    (out / "tables.md").write_text(text + "\n", encoding="utf-8")
    print(text)


def _train_outlining(options: argparse.Namespace, name: str) -> None:
    import torch

    from export_models.segmentation import network, train

    _prepare_segmentation(options)
    torch.manual_seed(options.seed)
    net = network.LesionNet() if name == "lesions" else network.SegmentationNet()
    checkpoint = checkpoint_path(options.run, name, options.hold_out)
    train.train(net, checkpoint, _schedule(options), options.hold_out, _start(options, name))


def _prepare_segmentation(options: argparse.Namespace) -> None:
    from export_models.segmentation.dataset import TRAINING_SET

    if not (options.run / TRAINING_SET).exists():
        from export_models.segmentation.prepare import prepare

        prepare(options.data, options.run)


def _schedule(options: argparse.Namespace) -> "Schedule":
    from export_models.training import Schedule

    return Schedule(options.steps, options.batch_size, options.learning_rate, options.seed)


def _start(options: argparse.Namespace, network: str) -> "Start | None":
    if options.base is None:
        return None
    from export_models.bundle import start_from

    return start_from(options.base, network)


if __name__ == "__main__":
    main()
