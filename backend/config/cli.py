"""The `lungline` command. Those that need no database start without Django."""

import argparse
import gc
import os
import sys
import warnings

from backend.config.data_dir import data_dir, hold_data_dir, prepare_data_dir
from backend.core.stack import with_room

USAGE = """\
usage: lungline [--data-dir DIR] COMMAND

  demo [--port N] [--scans DIR]    serve a fictional hospital on this machine
  serve [--host H] [--port N]      serve the app, with a worker
  worker [--queues NAME...]        run a worker alone
  createsuperuser                  make the first administrator
  doctor                           say what is wrong, and what to do
  backup FILE, restore FILE        all records and files, in one zip
  training-set DIR                 export signed scans, de-identified
  models [--install PATH]          show, install or roll back a site's own models

With no database:
  analyse SCAN... --out DIR        analyse one scan or many
  compare EARLIER LATER --out DIR  say what changed between two scans
  features IMAGE MASK              radiomic features; or --lungs SCAN...
  sample OUT                       write a synthetic chest CT to try these on
  --version                        the release, and its models

Each takes --help. `lungline help` lists Django's other commands."""


def _version() -> str:
    from importlib import metadata

    from inference.bundles.models import SHIPPED, manifest_of

    models = (f"{name} {one['version']}" for name, one in manifest_of(SHIPPED)["models"].items())
    return f"Lungline {metadata.version('lungline')}\nShipped models: {', '.join(models)}"


def _analyse(arguments: list[str]) -> int:
    """It is over in two seconds, so what a process does to start and to end counts."""
    gc.disable()
    # pydicom would import it, to download its own test files.
    sys.modules["requests"] = None  # type: ignore[assignment]
    # Slices are spread over the cores, and these pools would only spin beside them.
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    from inference.cli.analyse import analyse_command

    status = analyse_command(arguments)
    gc.freeze()  # Or Python would walk every object once more on its way out.
    return status


def main() -> int:
    parser = argparse.ArgumentParser("lungline", add_help=False, allow_abbrev=False)
    parser.add_argument("--data-dir")
    options, arguments = parser.parse_known_args()
    if not arguments or arguments[0] in ("-h", "--help"):
        print(USAGE)
        return 0
    if arguments[0] in ("--version", "version"):
        print(_version())
        return 0
    if arguments[0] == "sample":
        from inference.cli.sample import sample_command

        return sample_command(arguments[1:])
    if arguments[0] == "analyse":
        return _analyse(arguments[1:])
    if arguments[0] == "compare":
        from inference.cli.compare import compare_command

        return compare_command(arguments[1:])

    if arguments[0] == "features":
        from inference.cli.features import features_command

        return features_command(arguments[1:])

    wants_help = not {"-h", "--help"}.isdisjoint(arguments)
    if options.data_dir:
        os.environ["LUNGLINE_DATA_DIR"] = options.data_dir
    if arguments[0] == "demo":
        os.environ.setdefault("LUNGLINE_DATA_DIR", "lungline-demo")
        os.environ["DJANGO_SETTINGS_MODULE"] = "backend.config.demo_settings"
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "backend.config.settings")
    os.umask(0o077)  # Whatever the app writes is patient data.
    warnings.filterwarnings("ignore", module="pydicom|highdicom")  # They quote header values.
    is_local = not os.environ.get("LUNGLINE_DATABASE_URL", "").strip()
    if arguments[0] == "backup" and is_local and not data_dir().is_dir() and not wants_help:
        sys.exit(f"No backup was made: there is no data folder at {data_dir()}.")
    prepare_data_dir()
    hold_data_dir(alone=arguments[0] == "restore" and not (wants_help or "--check" in arguments))
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line
    from django.db import OperationalError, ProgrammingError

    command = arguments[0].replace("training-set", "training_set")
    try:
        with_room(execute_from_command_line, ["lungline", command, *arguments[1:]])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except (OperationalError, ProgrammingError) as error:
        sys.exit(f"The database is not ready: {error}\n`lungline doctor` says what to do.")
    return 0
