from django.db import models

from backend.accounts.models import User
from backend.core.models import Record
from backend.core.storage import Lost, open_stored
from inference.segmentation.corrections import Stroke

STROKES = ("strokes", "painters")  # Large fields, which are read only when they are used


class WithoutStrokes(models.Manager["Correction"]):
    def get_queryset(self) -> models.QuerySet["Correction"]:
        return super().get_queryset().defer(*STROKES)


class Correction(Record):
    """All of a radiologist's strokes on a scan at one moment, and what it then measured."""

    scan = models.ForeignKey("scans.Scan", models.PROTECT, related_name="corrections")
    version = models.PositiveIntegerField()
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    strokes = models.JSONField()  # The fields of each `Stroke`
    painters = models.JSONField(default=list)  # For each stroke, the id of whoever made it
    result = models.JSONField()  # A `Result`
    # What the strokes drew, as `mask_archive` packs it. Empty once an unsigned one is superseded.
    masks = models.FileField(max_length=200, default="")

    objects = WithoutStrokes()

    class Meta:
        base_manager_name = "objects"
        constraints = [models.UniqueConstraint(fields=["scan", "version"], name="correction_once")]

    def as_strokes(self) -> list[Stroke]:
        return [Stroke(**stroke) for stroke in self.strokes]

    def read_masks(self) -> bytes:
        """Raises `Lost` if they are not in the store."""
        if not self.masks:
            raise Lost(f"masks of {self}")
        with open_stored(self.masks) as file:
            return file.read()
