"""`lungline sample`: write the phantom as DICOM, so that there is something to analyse."""

import argparse
import sys
from pathlib import Path

from inference.codes.refusals import REFUSED
from inference.phantom import make_phantom, write_dicom
from inference.reading.identity import Identity
from inference.staging.rule import Stage


def sample_command(arguments: list[str]) -> int:
    """Returns the exit status: 0, or `REFUSED` if the folder is not empty or not writable."""
    parser = argparse.ArgumentParser(
        "lungline sample", description="Write a synthetic chest CT as DICOM. It shows no person."
    )
    parser.add_argument("out", type=Path, metavar="OUT", help="a new or empty folder")
    parser.add_argument("--stage", type=Stage, choices=list(Stage), default=Stage.PROGRESSION)
    options = parser.parse_args(arguments)
    try:
        if options.out.exists() and any(options.out.iterdir()):
            raise FileExistsError(f"{options.out} is not empty. Give a new folder.")
        identity = Identity("SAMPLE", "Phantom^Synthetic", None, "O")
        write_dicom(make_phantom(options.stage).volume, options.out, identity)
    except OSError as error:
        print(error, file=sys.stderr)
        return REFUSED
    print(f"Written to {options.out}. Next: lungline analyse {options.out} --out result")
    return 0
