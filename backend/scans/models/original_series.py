from django.db import models

from backend.accounts.models import User
from backend.core.models import Record
from backend.patients.models import Patient
from backend.scans.models.scan import Scan


class OriginalSeries(Record):
    """A DICOM series among a scan's files or, with an `archive`, among its signed results."""

    scan = models.ForeignKey(Scan, models.CASCADE, related_name="original_series")
    study_uid = models.CharField(max_length=64, db_index=True)
    uid = models.CharField(max_length=64)
    attributes = models.JSONField()  # Of its patient, study and series, by keyword
    # Each has uid, class, syntax and analysed; its file, its member of that, and archives between.
    instances = models.JSONField()
    archive = models.CharField(max_length=200, blank=True)  # A stored zip that holds its files

    class Meta:
        ordering = ["-created_at"]

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["OriginalSeries"]:
        scans = Scan.counted().filter(Patient.seen_by(user, "episode__patient__"))
        return cls._default_manager.filter(scan__in=scans)
