from django.db import models

from backend.core.models import Record


class InstalledModel(Record):
    """A site's own. The newest of each kind that has not been removed is in use."""

    class Kind(models.TextChoices):
        BUNDLE = "bundle"
        COHORT = "cohort"

    kind = models.CharField(max_length=6, choices=Kind)
    name = models.CharField(max_length=200)
    file = models.FileField(max_length=200)
    removed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]
