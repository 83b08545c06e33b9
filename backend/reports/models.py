from uuid import UUID

from django.db import models
from django.db.models import Exists, F, OuterRef
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.models import Record, note
from backend.patients.models import Episode, EpisodeRecord, Patient
from backend.reports.diagnoses import PNEUMONIAS, TOLD_IN_PERSON, Diagnosis
from backend.reports.stages import SignedStage
from backend.scans.models import Correction, Scan, counting, counting_once, not_withdrawn
from inference.result import Result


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
    diagnoses = models.JSONField(default=list)  # Of `Diagnosis`, the gravest first
    # It was signed with a stage and no diagnoses, so its signer expected the patient to read only
    # the stage.
    is_by_stage = models.BooleanField(default=False)
    impression = note(_("impression"))
    stage = models.CharField(_("stage"), max_length=12, choices=SignedStage)  # An X-ray has none.
    correction = models.ForeignKey(Correction, models.PROTECT, null=True, related_name="+")
    lobe_scores = models.JSONField(null=True)  # As signed, by lobe
    summary = note(_("measurements"))  # Drafted from them, in the signer's language
    rsna_category = models.CharField(
        _("RSNA category"), max_length=15, choices=RsnaCategory, blank=True
    )
    co_rads = models.PositiveSmallIntegerField(
        "CO-RADS", choices=[(grade, str(grade)) for grade in range(7)], null=True, blank=True
    )
    findings = note(_("findings"))
    is_as_drafted = models.BooleanField(default=False)  # Impression and findings are unedited.
    follow_up = models.CharField(_("follow-up needed"), max_length=300, blank=True)
    follow_up_on = models.DateField(_("follow up by"), null=True, blank=True)
    why_no_follow_up = models.CharField(_("why it needs no follow-up"), max_length=300, blank=True)
    critical_finding = note(_("critical finding"))
    patient_message = note(_("message for the patient"))
    amendment_reason = models.CharField(_("reason for amending"), max_length=300, blank=True)
    course = models.CharField(_("since the last scan"), max_length=6, choices=Course, blank=True)
    compared_with_id = models.UUIDField(null=True)  # The scan that `course` refers to
    distances = models.JSONField(default=list)  # `annotations` defines these three.
    regions = models.JSONField(default=list)
    key_image = models.JSONField(null=True)

    # The version that raised the alarm for its critical finding: itself, unless it repeats one.
    alarm_of = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")

    # What happens to the report afterwards.
    released_at = models.DateTimeField(null=True)
    # Whether someone has the task of telling the patient while it is held. It is False only for
    # reports that an upgrade found held in an ended episode. Those show only in radiology's queue.
    is_someones_to_tell = models.BooleanField(default=True)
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
    def to_be_told(cls) -> models.QuerySet["Report"]:
        return cls.in_force().filter(released_at=None, is_someones_to_tell=True)

    @classmethod
    def alarms(cls) -> models.QuerySet["Report"]:
        """The reports that raised a critical finding which nobody has acknowledged.

        Retracting the scan ends the alarm. Holding it does not, as it may well be this patient's.
        """
        raised = cls._default_manager.filter(alarm_of=F("pk"), acknowledged_at=None)
        return raised.filter(not_withdrawn("scan__"))

    @property
    def result(self) -> Result:
        """A CT's measurements, as they stood at signing."""
        return self.scan.result_with(self.correction)

    @property
    def severity_score(self) -> int | None:
        return sum(self.lobe_scores.values()) if self.lobe_scores else None

    @property
    def is_pneumonia(self) -> bool:
        return not set(self.diagnoses).isdisjoint(PNEUMONIAS)

    @property
    def is_viral(self) -> bool:
        return Diagnosis.VIRAL_PNEUMONIA in self.diagnoses

    @property
    def is_of_the_unmeasured(self) -> bool:
        """Whether it is about something that no model looks for, so their figures would mislead."""
        is_grave = any(one in TOLD_IN_PERSON for one in self.diagnoses)
        return is_grave and not (self.is_viral or self.is_by_stage)

    @property
    def headline(self) -> str:
        """The diagnoses in words, gravest first. Every list, page and PDF leads with this."""
        viral = gettext("Viral pneumonia (%(stage)s)") % {"stage": self.get_stage_display().lower()}
        return " · ".join(
            viral if one == Diagnosis.VIRAL_PNEUMONIA and self.stage else str(Diagnosis(one).label)
            for one in self.diagnoses
        )

    def written(self, *names: str) -> list[tuple[str, str]]:
        """The label and value of each of these fields that is not empty."""
        return [self.labelled(name) for name in names if getattr(self, name) not in ("", None)]

    def conclusions(self) -> list[tuple[str, str]]:
        """What it says under its headline, even where it is shown in short."""
        said = "impression" if self.impression else "findings"
        return self.written(said, "follow_up", "follow_up_on", "why_no_follow_up")

    def details(self) -> list[tuple[str, str]]:
        """What follows the conclusions, where it is shown whole."""
        course = ["course"] if self.standing_course else []
        findings = ["findings"] if self.impression else []
        summary = [] if self.is_of_the_unmeasured else ["summary"]
        return self.written(*course, *findings, "rsna_category", "co_rads", *summary)

    def categories(self) -> dict[str, tuple[str, str, str]]:
        """The signed stage, RSNA category and CO-RADS, each as its label, code and words."""
        codes = {
            "stage": self.stage if self.is_viral else "",
            "rsna_category": self.rsna_category and f"rsna-{self.rsna_category}",
            "co_rads": "" if self.co_rads is None else f"co-rads-{self.co_rads}",
        }
        labels = {name: self.labelled(name) for name, code in codes.items() if code}
        return {name: (label, codes[name], value) for name, (label, value) in labels.items()}

    def in_lines(self) -> list[str]:
        """The whole report as labelled lines, for a format that takes only plain text."""
        said = [
            *self.written("critical_finding"),
            (gettext("Diagnosis"), self.headline),
            *self.conclusions(),
            *self.details(),
            *self.written("amendment_reason"),
        ]
        return [f"{label}: {text}" for label, text in said]

    @property
    def standing_course(self) -> str:
        """`course`, or nothing if the other scan may be another patient's or is the later one."""
        if not (self.course and self.compared_with_id):
            return self.course
        theirs = Scan.objects.filter(episode__patient=self.patient_pk)
        earlier = theirs.filter(pk=self.compared_with_id).first()
        stands = earlier and not earlier.doubt and earlier.taken_at <= self.scan.taken_at
        return self.course if stands else ""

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

    # The latest version that asks for it
    report = models.ForeignKey(Report, models.PROTECT, related_name="+")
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
        """The recalls that need a task now. One is left out for as long as its scan is held."""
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

    @classmethod
    def of(cls, author: User, scan: Scan) -> models.QuerySet["DraftReport"]:
        """Newest first. What was typed follows the CT when it is analysed again."""
        same_ct = {"scan__family": scan.family, "scan__episode": scan.episode_id}
        return cls._default_manager.filter(author=author, **same_ct).order_by("-scan__created_at")
