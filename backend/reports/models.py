from uuid import UUID

from django.db import models
from django.db.models import Exists, F, OuterRef
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.models import Record, note
from backend.patients.models import Episode, EpisodeRecord, Patient
from backend.reports.stages import SignedStage
from backend.scans.models import Correction, Scan, counting, counting_once, not_withdrawn
from inference.result import Result

CRITICAL_FINDINGS = ("embolism", "pneumothorax")  # Seeing one raises the alarm.
OTHER_FINDINGS = (*CRITICAL_FINDINGS, "nodule")


class RsnaCategory(models.TextChoices):
    TYPICAL = "typical", _("Typical")
    INDETERMINATE = "indeterminate", _("Indeterminate")
    ATYPICAL = "atypical", _("Atypical")
    NEGATIVE = "negative", _("Negative")


class Course(models.TextChoices):
    BETTER = "better", _("Better")
    SAME = "same", _("The same")
    WORSE = "worse", _("Worse")


class Report(Record):
    """What a radiologist has signed. It never changes: an amendment is the next version."""

    scan = models.ForeignKey(Scan, models.PROTECT, related_name="reports")
    version = models.PositiveSmallIntegerField()
    signed_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    stage = models.CharField(_("stage"), max_length=12, choices=SignedStage)
    correction = models.ForeignKey(Correction, models.PROTECT, null=True, related_name="+")
    lobe_scores = models.JSONField(null=True)  # As signed, by lobe
    summary = note(_("measurements"))  # Drafted from them, in the signer's language
    rsna_category = models.CharField(
        _("RSNA category"), max_length=15, choices=RsnaCategory, blank=True
    )
    co_rads = models.PositiveSmallIntegerField(
        "CO-RADS", choices=[(grade, str(grade)) for grade in range(7)], null=True, blank=True
    )
    embolism = models.BooleanField(_("pulmonary embolism"), default=False)
    pneumothorax = models.BooleanField(_("pneumothorax"), default=False)
    nodule = models.BooleanField(_("nodule"), default=False)
    findings = note(_("other findings, for clinicians"))
    follow_up = models.CharField(_("follow-up needed"), max_length=300, blank=True)
    follow_up_on = models.DateField(_("follow up by"), null=True, blank=True)
    critical_finding = note(_("critical finding"))
    patient_message = note(_("message for the patient"))
    amendment_reason = models.CharField(_("reason for amending"), max_length=300, blank=True)
    course = models.CharField(_("since the last scan"), max_length=6, choices=Course, blank=True)
    compared_with_id = models.UUIDField(null=True)  # That scan
    distances = models.JSONField(default=list)  # As in `annotations`, like the next
    key_image = models.JSONField(null=True)

    # The version that raised the alarm for its critical finding: itself, unless it repeats one.
    alarm_of = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")

    # What happens to the report afterwards.
    released_at = models.DateTimeField(null=True)
    acknowledged_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    acknowledged_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [models.UniqueConstraint(fields=["scan", "version"], name="version_once")]
        indexes = [
            models.Index(fields=["scan"], condition=models.Q(released_at=None), name="unreleased")
        ]

    def get_absolute_url(self) -> str:
        return self.scan.get_absolute_url()

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Report"]:
        reports = cls._default_manager.select_related("scan__episode", "signed_by")
        return reports.filter(not_withdrawn("scan__"), scan__in=Scan.visible_to(user))

    @classmethod
    def in_force(cls) -> models.QuerySet["Report"]:
        """The reports that count: the latest version for each of `Scan.counted_once`."""
        later = cls._default_manager.filter(scan=OuterRef("scan"), version__gt=OuterRef("version"))
        return cls._default_manager.filter(~Exists(later), counting_once("scan__"))

    @classmethod
    def alarms(cls) -> models.QuerySet["Report"]:
        """Those whose critical finding nobody has acknowledged.

        Only a retraction ends one otherwise. A held scan may well be this patient's.
        """
        raised = cls._default_manager.filter(alarm_of=F("pk"), acknowledged_at=None)
        return raised.filter(not_withdrawn("scan__"))

    @property
    def result(self) -> Result:
        """The measurements as they stood at signing."""
        return self.scan.result_with(self.correction)

    @property
    def severity_score(self) -> int | None:
        return sum(self.lobe_scores.values()) if self.lobe_scores else None

    @property
    def seen(self) -> list[str]:
        """Which of `OTHER_FINDINGS` the radiologist saw."""
        return [name for name in OTHER_FINDINGS if getattr(self, name)]

    def other_findings(self) -> list[tuple[str, str]]:
        """Labelled, all that it says beside the pneumonia."""
        seen = ", ".join(self.labelled(name)[0] for name in self.seen)
        written = (
            name for name in ("findings", "follow_up", "follow_up_on") if getattr(self, name)
        )
        return [*([(gettext("Also seen"), seen)] if seen else []), *map(self.labelled, written)]

    def categories(self) -> dict[str, tuple[str, str, str]]:
        """Those that were signed, each with its label, and its value's code and meaning."""
        codes = {
            "stage": self.stage,
            "rsna_category": self.rsna_category and f"rsna-{self.rsna_category}",
            "co_rads": "" if self.co_rads is None else f"co-rads-{self.co_rads}",
        }
        labels = {name: self.labelled(name) for name, code in codes.items() if code}
        return {name: (label, codes[name], value) for name, (label, value) in labels.items()}

    def in_lines(self) -> list[str]:
        """Its words, for a format that has no place for each."""
        before, after = (
            ("critical_finding", "summary", "rsna_category", "co_rads"),
            ("amendment_reason",),
        )
        said = [*map(self.labelled, before), *self.other_findings(), *map(self.labelled, after)]
        return [f"{label}: {text}" for label, text in said if text != "—"]

    @property
    def standing_course(self) -> str:
        """`course`, unless the scan that it was judged against has proved another patient's."""
        if not (self.course and self.compared_with_id):
            return self.course
        theirs = Scan.objects.filter(episode__patient=self.patient_pk)
        earlier = theirs.filter(pk=self.compared_with_id).first()
        return self.course if earlier and not earlier.doubt else ""

    @property
    def awaits_acknowledgement(self) -> bool:
        return self.alarm_of_id is not None and self.acknowledged_at is None

    @property
    def episode(self) -> Episode:
        return self.scan.episode

    @property
    def patient_pk(self) -> UUID:
        return self.scan.patient_pk

    @property
    def patient(self) -> Patient:
        return self.scan.patient


class Recall(EpisodeRecord):
    """A follow-up that a report asks for. It stays open, with its task, after the episode ends."""

    report = models.ForeignKey(Report, models.PROTECT, related_name="+")  # The latest to ask it
    due_on = models.DateField()
    closed_at = models.DateTimeField(null=True)
    closed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    outcome = note(_("what was done"))  # Empty if an amendment or a retraction withdrew it

    class Meta:
        ordering = ["due_on"]

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Recall"]:
        recalls = super().visible_to(user).select_related("report")
        return recalls.filter(counting("report__scan__"))

    @classmethod
    def open(cls) -> models.QuerySet["Recall"]:
        """Those that need a task now. One whose scan is held waits until that is settled."""
        return cls._default_manager.filter(counting("report__scan__"), closed_at=None)

    @property
    def reason(self) -> str:
        return self.report.follow_up


class DraftReport(Record):
    """What one radiologist has typed and not yet signed. Nobody else sees it."""

    scan = models.ForeignKey(Scan, models.CASCADE, related_name="draft_reports")
    author = models.ForeignKey(User, models.CASCADE, related_name="+")
    amends = models.PositiveSmallIntegerField()  # The version that was in force as they typed
    typed = models.JSONField()  # By field, only those that they have touched

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan", "author"], name="one_draft_each")]
