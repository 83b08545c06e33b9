"""Keep a site's run folder to one training set."""

import hashlib
from pathlib import Path

FINGERPRINT = "data.sha256"


def tie_to_data(run: Path, data: Path) -> None:
    """Record in `run` which of a site's training sets it is for.

    Training resumes from what the folder holds, and would never read newer scans. So this raises
    `SystemExit` if the folder holds work on any other training set.
    """
    record, fingerprint = run / FINGERPRINT, _fingerprint(data)
    if record.exists() and record.read_text(encoding="ascii") == fingerprint:
        return
    if any(run.glob("*.npz")) or any(run.glob("*.pt")):
        raise SystemExit(f"{run} was not started from the training set in {data}. Use a new --run.")
    run.mkdir(parents=True, exist_ok=True)
    record.write_text(fingerprint, encoding="ascii")


def _fingerprint(data: Path) -> str:
    """Of the scans, their masks and the installed models. A copy of the folder has the same one."""
    digest = hashlib.sha256()
    for path in sorted([*data.glob("volumes/**/*"), *data.glob("installed/*")]):
        if path.is_file():
            digest.update(path.relative_to(data).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()
