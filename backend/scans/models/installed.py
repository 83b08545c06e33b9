from django.db import models

from backend.core.models import Record


class InstalledModel(Record):
    """A model that a site has installed. The newest of each kind is in use, unless removed."""

    class Kind(models.TextChoices):
        BUNDLE = "bundle"
        COHORT = "cohort"

    kind = models.CharField(max_length=6, choices=Kind)
    name = models.CharField(max_length=200)
    file = models.FileField(max_length=200)
    removed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]
