from django.db import models

from backend.accounts.models import Facility
from backend.core.models import Record


class KeptMeasure(Record):
    """What an erased patient had added to a month's figures. Nothing in it leads back to them."""

    facility = models.ForeignKey(Facility, models.PROTECT, related_name="+")
    month = models.DateField(db_index=True)  # Its first day
    name = models.CharField(max_length=20)
    value = models.FloatField()
