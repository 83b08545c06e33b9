"""Let a radiologist paint and erase lesions and fluid. The model's own version is never touched."""

import json
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Overtaken, require
from backend.core.helper_process import in_helper_process, on_disk
from backend.core.storage import Lost, discard
from backend.patients.changes import changing
from backend.scans.claims import claim_if_free, may_read
from backend.scans.events import ScanCorrected
from backend.scans.heavy import Painting, measured_again
from backend.scans.installed import in_use
from backend.scans.mask_archive import packed_masks
from backend.scans.models import Correction, InstalledModel, Scan
from inference.segmentation.corrections import Stroke


def measure_with(actor: User, scan: Scan, strokes: list[Stroke]) -> Painting:
    """The masks and result of these strokes. It is slow, so it comes before any lock is taken."""
    require(may_read(actor, scan))
    machine = scan.result_with(None)
    if any(stroke.slice >= len(machine["slices"]) for stroke in strokes):
        raise ValidationError(
            {"strokes": _("A stroke is on a slice that this scan does not have.")}
        )
    bundle = in_use(InstalledModel.Kind.BUNDLE)
    with (
        on_disk(scan.analysis.archive) as archive,
        on_disk(bundle.file) if bundle else nullcontext() as models,
    ):
        painting = in_helper_process(measured_again, archive, strokes, machine, models)
    if painting is None:
        raise ValidationError({"strokes": _("This would leave no lung.")})
    return painting


def require_change(scan: Scan, painting: Painting) -> None:
    """Raises `ValidationError` if the masks are those that the scan already has."""
    with suppress(Lost):
        if painting.masks == (scan.draft.read_masks() if scan.draft else packed_masks({})):
            advice = _(
                "A stroke changed nothing, and was not kept. "
                "To add or remove lung, tick “Move the lung's outline too”."
            )
            raise ValidationError({"strokes": advice})


def store_masks(scan: Scan, masks: bytes) -> str:
    """Store them in the analysis's folder, so that they are erased with it. Returns the name."""
    return default_storage.save(f"jobs/{scan.analysis.pk}/masks-{uuid4()}.zip", ContentFile(masks))


def scan_correct(
    actor: User, scan: Scan, *, replaces: int, strokes: list[Stroke], painting: Painting
) -> Scan:
    """Store the strokes as the scan's draft. Any of its readers may.

    `strokes` replace all earlier ones, and `painting` is what `measure_with` made of them. Raises
    `Overtaken` unless `replaces` is the latest version. On a signed scan, they count only once an
    amendment signs them.
    """
    with changing(scan, actor) as change:
        require(may_read(actor, scan))
        if replaces != scan.correction_version:
            raise Overtaken
        stored = [vars(stroke) for stroke in strokes]
        draft = Correction.objects.create(
            scan=scan,
            version=replaces + 1,
            author=actor,
            strokes=stored,
            painters=_painters(stored, scan.draft, actor),
            result=painting.result,
            masks=store_masks(scan, painting.masks),
        )
        _drop_unsigned_masks(scan)
        scan.update(draft=draft, correction=scan.correction if scan.is_signed else draft)
        claim_if_free(change, scan)
        change.happened(ScanCorrected(scan))
    return scan


def _drop_unsigned_masks(scan: Scan) -> None:
    """Delete the masks of the draft that is being replaced, unless a report has signed them."""
    is_signed = scan.is_signed and scan.draft_id == scan.correction_id
    if scan.draft and scan.draft.masks and not is_signed:
        discard(str(scan.draft.masks))
        scan.draft.update(masks="")


def _painters(strokes: list[dict[str, Any]], before: Correction | None, actor: User) -> list[str]:
    key = partial(json.dumps, sort_keys=True)
    known = dict(zip(map(key, before.strokes), before.painters, strict=True)) if before else {}
    return [known.get(key(stroke), str(actor.pk)) for stroke in strokes]
