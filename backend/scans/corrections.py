"""Let a radiologist paint and erase lesions and fluid. The model's own version is never touched."""

import json
from dataclasses import asdict
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from backend.accounts.models import Role, User
from backend.core.errors import Overtaken, require
from backend.patients.changes import changing
from backend.scans.events import ScanCorrected
from backend.scans.images import painted
from backend.scans.installed import current_models
from backend.scans.models import Correction, Scan, Status
from inference.result import Result
from inference.segmentation.corrections import Stroke
from inference.staging.assessment import reassessed


def may_read(actor: User, scan: Scan) -> bool:
    is_reader = actor.role == Role.RADIOLOGIST and scan.patient.is_at_desk_of(actor)
    return is_reader and scan.status == Status.READY


def measure_with(actor: User, scan: Scan, strokes: list[Stroke]) -> Result:
    """The result with these strokes. It is slow, so it comes before any lock is taken."""
    require(may_read(actor, scan))
    machine = scan.result_with(None)
    if any(stroke.slice >= len(machine["slices"]) for stroke in strokes):
        raise ValidationError(
            {"strokes": _("A stroke is on a slice that this scan does not have.")}
        )
    slices = painted(scan, strokes)
    if not any(plane.lungs.any() for plane in slices):
        raise ValidationError({"strokes": _("This would leave no lung.")})
    return reassessed(machine, slices, current_models())


def scan_correct(
    actor: User, scan: Scan, *, replaces: int, strokes: list[Stroke], result: Result
) -> Scan:
    """`strokes` are all that the draft now has, so undoing one is sending the rest."""
    with changing(scan, actor) as change:
        require(may_read(actor, scan))
        if replaces != scan.correction_version:
            raise Overtaken
        stored = list(map(asdict, strokes))
        draft = Correction.objects.create(
            scan=scan,
            version=replaces + 1,
            author=actor,
            strokes=stored,
            painters=_painters(stored, scan.draft, actor),
            result=result,
        )
        scan.update(draft=draft, correction=scan.correction if scan.is_signed else draft)
        change.happened(ScanCorrected(scan))
    return scan


def _painters(strokes: list[dict[str, Any]], before: Correction | None, actor: User) -> list[str]:
    key = partial(json.dumps, sort_keys=True)
    known = dict(zip(map(key, before.strokes), before.painters, strict=True)) if before else {}
    return [known.get(key(stroke), str(actor.pk)) for stroke in strokes]
