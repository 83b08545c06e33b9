from functools import cached_property

from django.db import models
from django.utils import timezone

from backend.accounts.models import Facility
from backend.home.models import MonitoringPlan
from backend.patients.curb65 import Curb65, curb65
from backend.patients.laboratory.series import in_panel_order
from backend.patients.models import Episode, LabResult, Observation
from backend.patients.severity import Severity, Urgency
from backend.referrals.models import Referral
from backend.reports.models import Report
from backend.scans.models import Scan


def bear_on_a_row() -> models.QuerySet[LabResult]:
    """The results that a row of a list needs: the critical ones, and urea for CURB-65."""
    return LabResult.standing().filter(models.Q(is_critical=True) | models.Q(code="urea"))


class Standing(models.Model):
    """What stands in an episode, as of its last change. With it a row of a list costs the same,
    whatever lies behind it. Only `applying` writes it.
    """

    episode = models.OneToOneField(Episode, models.CASCADE, primary_key=True)
    version = models.PositiveIntegerField(default=1)  # 0 from an upgrade until it is first settled
    # If this is in the future, the clock has been put back since.
    settled_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Of the patient's current episode: when to settle them next, and who goes first if many wait.
    look_at = models.DateTimeField(null=True, db_index=True)
    priority = models.PositiveSmallIntegerField(default=0)

    urgency = models.CharField(
        max_length=12, choices=Urgency.choices, default=Urgency.UNASSESSED.value
    )
    score = models.PositiveSmallIntegerField(null=True)  # NEWS2, complete or not
    score_before = models.PositiveSmallIntegerField(null=True)  # The last set, if it was complete
    concerns = models.CharField(max_length=200, blank=True)  # Their codes, with spaces
    # Where NEWS2 does not apply, the highest SpO2 since the last alert
    spo2_mark = models.PositiveSmallIntegerField(null=True)
    observations_due_at = models.DateTimeField(null=True)
    # Observations are due, and can raise an alert. False once ended, and in comfort care.
    is_observed = models.BooleanField(default=True)

    # As in `StandingScans`, so that one template shows either.
    scan = models.ForeignKey(Scan, models.SET_NULL, null=True, related_name="+")
    report = models.ForeignKey(Report, models.SET_NULL, null=True, related_name="+")
    pending = models.ForeignKey(Scan, models.SET_NULL, null=True, related_name="+")
    is_withdrawn = models.BooleanField(default=False)
    # The same for X-rays. After a withdrawal the first two are empty.
    xray = models.ForeignKey(Scan, models.SET_NULL, null=True, related_name="+")
    xray_report = models.ForeignKey(Report, models.SET_NULL, null=True, related_name="+")
    xray_pending = models.ForeignKey(Scan, models.SET_NULL, null=True, related_name="+")
    has_critical_finding = models.BooleanField(default=False)  # In any of the patient's episodes

    referral = models.ForeignKey(
        Referral, models.SET_NULL, null=True, related_name="+"
    )  # The latest
    plan = models.ForeignKey(
        MonitoringPlan, models.SET_NULL, null=True, related_name="+"
    )  # Running
    # The facility whose triage has the patient on its list, if no team has.
    desk = models.ForeignKey(Facility, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Standing {self.pk}"

    @cached_property
    def sets(self) -> list[Observation]:
        """Those that stand. A list has fetched them for all its rows, as `standing_sets`."""
        fetched = getattr(self.episode, "standing_sets", None)
        return list(Observation.standing().filter(episode=self.pk) if fetched is None else fetched)

    @cached_property
    def results(self) -> list[LabResult]:
        """Those that `bear_on_a_row`. A list has fetched them, as `standing_results`."""
        fetched = getattr(self.episode, "standing_results", None)
        return list(bear_on_a_row().filter(episode=self.pk) if fetched is None else fetched)

    @property
    def critical_results(self) -> list[LabResult]:
        """Each shows until a later result is better or, after the episode, until acknowledged."""
        if self.episode.patient.died_at:
            return []
        critical = in_panel_order(one for one in self.results if one.is_critical)
        return [one for one in critical if not (self.episode.closed_at and one.acknowledged_at)]

    @cached_property
    def curb65(self) -> Curb65 | None:
        """With pneumonia in an adult. A clinician's "no" overrules a signed scan."""
        episode = self.episode
        reports = filter(None, (None if self.is_withdrawn else self.report, self.xray_report))
        is_signed = episode.pneumonia is None and any(one.is_pneumonia for one in reports)
        if episode.is_child or not (episode.pneumonia or is_signed):
            return None
        return curb65(self.severity.vitals, self.results, episode.age_years)

    @cached_property
    def severity(self) -> Severity:
        """Worked out as it is read, so it is right even if the clock's worker is down."""
        return self.episode.severity(self.sets)

    @property
    def direction(self) -> str:
        """Which way the last set moved NEWS2. Empty unless it was complete before, and is now."""
        now, before = self.severity.news2, self.score_before
        if before is None or now is None or not now.complete:
            return ""
        return "up" if now.total > before else "down" if now.total < before else "level"

    @property
    def pendings(self) -> list[Scan]:
        return [scan for scan in (self.pending, self.xray_pending) if scan]

    @property
    def draft(self) -> Scan | None:
        return self.scan if self.scan and not self.scan.is_signed else None
