"""A bundle as one zip, which is how a site stores the one that it has installed."""

import io
import zipfile
from pathlib import Path

from inference.bundles.models import MANIFEST, Models, manifest_of, read_models, verified


def packed(folder: Path) -> bytes:
    """The bundle in `folder` as a zip. Raises `ValueError` if a file fails its checksum."""
    manifest = manifest_of(folder)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.write(folder / MANIFEST, MANIFEST)
        for entry in [*manifest["models"].values(), *manifest["weights"].values()]:
            if entry["file"].endswith(".pt") and not (folder / entry["file"]).exists():
                continue  # Only fine-tuning needs it, and the wheel leaves the largest out.
            archive.writestr(entry["file"], verified(folder, entry))
    return buffer.getvalue()


def unpacked(content: bytes) -> Models:
    """The models in a zip that `packed` made."""
    return read_models(zipfile.Path(io.BytesIO(content)))
