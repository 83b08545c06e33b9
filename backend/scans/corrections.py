"""Let a radiologist paint and erase lesions and fluid. The model's own version is never touched."""

import json
from contextlib import nullcontext
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Overtaken, require
from backend.core.helper_process import in_helper_process, on_disk
from backend.patients.changes import changing
from backend.scans.claims import claim_if_free, may_read
from backend.scans.events import ScanCorrected
from backend.scans.heavy import measured_again
from backend.scans.installed import in_use
from backend.scans.models import Correction, InstalledModel, Scan
from inference.result import Result
from inference.segmentation.corrections import Stroke


def measure_with(actor: User, scan: Scan, strokes: list[Stroke]) -> Result:
    """The result with these strokes. It is slow, so it comes before any lock is taken."""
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
        result = in_helper_process(measured_again, archive, strokes, machine, models)
    if result is None:
        raise ValidationError({"strokes": _("This would leave no lung.")})
    return result


def scan_correct(
    actor: User, scan: Scan, *, replaces: int, strokes: list[Stroke], result: Result
) -> Scan:
    """`strokes` are all that the draft now has, so undoing one is sending the rest."""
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
            result=result,
        )
        scan.update(draft=draft, correction=scan.correction if scan.is_signed else draft)
        claim_if_free(change, scan)
        change.happened(ScanCorrected(scan))
    return scan


def _painters(strokes: list[dict[str, Any]], before: Correction | None, actor: User) -> list[str]:
    key = partial(json.dumps, sort_keys=True)
    known = dict(zip(map(key, before.strokes), before.painters, strict=True)) if before else {}
    return [known.get(key(stroke), str(actor.pk)) for stroke in strokes]
