from decimal import Decimal
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.models import note
from backend.patients.laboratory import judging
from backend.patients.laboratory.catalogue import TESTS, Range
from backend.patients.laboratory.judging import Answer, Flag
from backend.patients.laboratory.reading import PLACES, plain
from backend.patients.models.entries import ChartEntry, Timed


class Withdrawal(models.TextChoices):
    CORRECTED = "corrected", _("Corrected by the laboratory")
    CANCELLED = "cancelled", _("Cancelled by the laboratory")


def _number() -> "models.DecimalField[Decimal | None, Decimal | None]":
    return models.DecimalField(max_digits=9 + PLACES, decimal_places=PLACES, null=True)


class LabResult(ChartEntry, Timed):
    """`taken_at` is its sample's time. `result` is as it was given, whatever was read in it."""

    is_measured = True

    recorded_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    test = models.CharField(_("test"), max_length=80)
    result = models.CharField(_("result, with its unit"), max_length=120)
    code = models.CharField(max_length=20, blank=True)  # Of the test, if it is in the catalogue
    value = _number()
    comparator = models.CharField(max_length=2, blank=True)
    unit = models.CharField(max_length=40, blank=True)
    answer = models.CharField(max_length=10, choices=Answer.choices, blank=True)
    # Its own reference range, in its own unit
    low = _number()
    high = _number()

    # From the system that sent it
    source = models.CharField(max_length=100, blank=True)  # That system's name
    source_key = models.CharField(max_length=64, blank=True)  # The same for all its versions
    issued_at = models.DateTimeField(null=True)
    loinc = models.CharField(max_length=10, blank=True)
    flag = models.CharField(max_length=10, choices=Flag.choices, blank=True)
    remark = note(_("remark"))
    is_preliminary = models.BooleanField(default=False)
    is_correction = models.BooleanField(default=False)
    withdrawal = models.CharField(max_length=10, choices=Withdrawal, blank=True)  # Struck out too

    # `pathway` sets these two: see `pathway.rules.results.judge_results`.
    is_critical = models.BooleanField(default=False)
    is_outdated = models.BooleanField(default=False)
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["-counts_from", "-taken_at", "-created_at"]
        indexes = [
            models.Index(fields=["episode", "-counts_from"], name="results_in_order"),
            models.Index(fields=["episode", "is_outdated"], name="results_that_stand"),
            models.Index(fields=["source_key"], condition=~Q(source_key=""), name="results_by_key"),
        ]

    @classmethod
    def standing(cls) -> models.QuerySet["LabResult"]:
        """Newest first: each test's latest, and the critical ones that are not acknowledged."""
        return cls._default_manager.filter(is_outdated=False, struck_out_at=None)

    @classmethod
    def unacknowledged(cls) -> models.QuerySet["LabResult"]:
        return cls.standing().filter(is_critical=True, acknowledged_at=None)

    @property
    def label(self) -> Any:
        return TESTS[self.code].label if self.code else self.test

    @property
    def shown(self) -> str:
        """With its unit, even if only one was possible and so none was given."""
        if self.answer and self.result == self.answer:
            return self.get_answer_display()
        is_bare = self.result[-1:].isdecimal() and self.unit not in self.result
        return f"{self.result} {self.unit}" if is_bare else self.result

    @property
    def standard_value(self) -> Decimal | None:
        return judging.standard_value(self)

    @property
    def carbon_dioxide(self) -> "LabResult | None":
        """For a pH, the carbon dioxide of the same gas, which can make the pH critical."""
        gases = self.standing().filter(episode=self.episode_id, code__in=judging.CARBON_DIOXIDE)
        return judging.carbon_dioxide_beside(self, gases)

    @property
    def has_own_range(self) -> bool:
        return self.low is not None or self.high is not None

    @property
    def reference(self) -> Range:
        return (self.low, self.high) if self.has_own_range else judging.adult_range(self)

    @property
    def reference_low(self) -> Decimal | None:
        return self.reference[0]

    @property
    def reference_high(self) -> Decimal | None:
        return self.reference[1]

    @property
    def reference_in_words(self) -> str:
        low, high = (end if end is None else plain(end) for end in self.reference)
        if not (low or high):
            return ""
        ends = f"{low}\u2013{high}" if low and high else f"≥{low}" if low else f"≤{high}"
        words = gettext("range %(ends)s") if self.has_own_range else gettext("adults %(ends)s")
        return words % {"ends": ends}

    @property
    def mark(self) -> str:
        """A `Flag` other than critical, or nothing."""
        own = Flag.ABNORMAL if self.answer == Answer.POSITIVE else ""
        said = "" if self.flag == Flag.CRITICAL else self.flag
        return said or judging.against(self, self.reference) or own

    @property
    def marks(self) -> str:
        """All that is to be said beside it, in words."""
        lacks_unit = self.code and self.value is not None and self.standard_value is None
        words = [
            self.is_critical and self.flag != Flag.UNREAD and Flag.CRITICAL.label,
            self.mark and not self.answer and Flag(self.mark).label,
            lacks_unit and not self.has_own_range and gettext("Unit not clear"),
            self.is_preliminary and gettext("Preliminary"),
            self.is_correction and gettext("Corrected"),
        ]
        return ", ".join(str(one) for one in words if one).capitalize()

    @property
    def in_words(self) -> str:
        return f"{self.label}: {self.shown}" + (f", {self.marks.lower()}" if self.marks else "")
