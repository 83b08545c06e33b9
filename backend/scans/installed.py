"""The models that a site has installed. They are stored like scans, so every worker has them."""

import io
import zipfile
from functools import lru_cache
from pathlib import Path
from shutil import copytree
from uuid import uuid4

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from backend.audit.trail import record
from backend.core.storage import open_stored
from backend.scans.models import InstalledModel
from inference.bundles.models import SHIPPED, Models, load_models
from inference.bundles.packing import unpacked
from inference.phantom.trial import packed_if_fit
from inference.radiomics.cohort_model import CohortModel

Kind = InstalledModel.Kind


def install(path: Path) -> InstalledModel:
    """A bundle's folder, or a cohort model's file. Raises `ValueError` if it is neither."""
    if path.is_dir():
        content = packed_if_fit(path)
        kind, name = Kind.BUNDLE, unpacked(content).lesions.version
    else:
        content = path.read_bytes()
        kind, name = Kind.COHORT, CohortModel.loads(content).diagnosis
    stored = default_storage.save(f"models/{uuid4()}", ContentFile(content))
    with transaction.atomic():
        model = InstalledModel.objects.create(kind=kind, name=name[:200], file=stored)
        record(None, "model_install", model)
    return model


@transaction.atomic
def roll_back(kind: str) -> InstalledModel | None:
    """Take the newest out of use, and return it. The one before, or ours, takes its place."""
    if model := in_use(kind):
        model.update(removed_at=timezone.now())
        record(None, "model_roll_back", model)
    return model


def in_use(kind: str) -> InstalledModel | None:
    return InstalledModel.objects.filter(kind=kind, removed_at=None).first()


def current_models() -> Models:
    bundle = in_use(Kind.BUNDLE)
    return _models_in(bundle) if bundle else load_models()


def current_cohort_model() -> CohortModel | None:
    model = in_use(Kind.COHORT)
    return CohortModel.loads(_content(model)) if model else None


def copy_current_bundle(folder: Path) -> None:
    if bundle := in_use(Kind.BUNDLE):
        zipfile.ZipFile(io.BytesIO(_content(bundle))).extractall(folder)
    else:
        copytree(SHIPPED, folder)


@lru_cache(maxsize=1)
def _models_in(bundle: InstalledModel) -> Models:
    return unpacked(_content(bundle))


def _content(model: InstalledModel) -> bytes:
    with open_stored(model.file) as file:
        return bytes(file.read())
