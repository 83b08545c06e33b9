from uuid import UUID

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Facility, Team, User
from backend.accounts.roster import Party
from backend.core.models import Versioned, note
from backend.patients.models.episode import EpisodeRecord
from backend.patients.models.patient import Patient
from backend.patients.severity import Urgency
from backend.patients.task_kinds import KINDS, Kind, TaskKind, TaskOutcome


class Task(EpisodeRecord, Versioned):
    """One person's duty to act by a certain time. `pathway` opens, moves and closes them."""

    kind = models.CharField(max_length=24, choices=TaskKind.choices)
    what = models.CharField(_("what is to be done"), max_length=300, blank=True)  # Of a `TODO`
    asked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    urgency = models.CharField(
        max_length=12, choices=Urgency.choices, default=Urgency.ROUTINE.value
    )

    # What it is about: one at most, of those that its kind names.
    referral = models.ForeignKey(
        "referrals.Referral", models.PROTECT, null=True, related_name="tasks"
    )
    scan = models.ForeignKey("scans.Scan", models.PROTECT, null=True, related_name="tasks")
    ct_request = models.ForeignKey(
        "scans.CtRequest", models.PROTECT, null=True, related_name="tasks"
    )
    report = models.ForeignKey("reports.Report", models.PROTECT, null=True, related_name="tasks")
    recall = models.ForeignKey("reports.Recall", models.PROTECT, null=True, related_name="tasks")
    lab_result = models.ForeignKey(
        "patients.LabResult", models.PROTECT, null=True, related_name="tasks"
    )
    home_reading = models.ForeignKey(
        "home.HomeReading", models.PROTECT, null=True, related_name="tasks"
    )
    message = models.ForeignKey("home.Message", models.PROTECT, null=True, related_name="tasks")
    plan = models.ForeignKey("home.MonitoringPlan", models.PROTECT, null=True, related_name="tasks")

    # Whose work it is: a team, or else the facility's triage or radiology.
    facility = models.ForeignKey(Facility, models.PROTECT, related_name="+")
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+")
    # By the id of each facility that has had it, whether it was missed there.
    missed_at = models.JSONField(default=dict)
    # None if nobody is left.
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="tasks")

    due_at = models.DateTimeField()  # Missing it does not move it.
    escalates_at = models.DateTimeField()  # When it next passes on, or its notice is renewed
    times_missed = models.PositiveIntegerField(default=0)
    tried = models.JSONField(default=list)  # The ids of those who have let it pass
    is_exhausted = models.BooleanField(default=False)  # All were tried, and the leads told.
    awaits_retry = models.BooleanField(default=False)  # A call did not reach them.

    closed_at = models.DateTimeField(null=True)
    closed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    closed_with = models.CharField(max_length=40, blank=True)  # The code of the event that did it
    outcome = models.CharField(max_length=10, choices=TaskOutcome.choices, blank=True)
    review = note(_("what you found, and the plan"))  # Or why it was cancelled

    class Meta:
        ordering = ["due_at"]
        indexes = [
            models.Index(
                fields=["owner", "due_at"], condition=Q(closed_at=None), name="open_tasks"
            ),
            models.Index(
                fields=["episode"], condition=Q(closed_at=None), name="open_tasks_in_episode"
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(closed_at=None, outcome="")
                | Q(~Q(outcome=""), closed_at__isnull=False),
                name="closed_with_an_outcome",
            )
        ]

    def get_absolute_url(self) -> str:
        page = self.rules.page
        holder = self.report or self  # A critical finding is read on its report's scan.
        return reverse(page, args=[getattr(holder, f"{page}_id")])

    @classmethod
    def open(cls) -> models.QuerySet["Task"]:
        return cls._default_manager.filter(closed_at=None)

    @classmethod
    def open_of(cls, patient: Patient) -> models.QuerySet["Task"]:
        """In any of their episodes."""
        return cls.open().filter(episode__patient=patient)

    @classmethod
    def pressing(cls) -> models.QuerySet["Task"]:
        """The open ones, less the recalls that are still to come."""
        return cls.open().exclude(kind=TaskKind.RECALL, due_at__gt=timezone.now())

    @property
    def rules(self) -> Kind:
        return KINDS[self.kind]

    @property
    def party(self) -> Party:
        return Party(self.facility_id, self.team_id)

    @property
    def subject_id(self) -> UUID | None:
        """A task that someone set is its own subject."""
        ids = (getattr(self, f"{name}_id") for name in self.rules.subjects)
        return self.pk if self.kind == TaskKind.TODO else next(filter(None, ids), None)

    @property
    def title(self) -> str:
        return self.what or self.get_kind_display()

    @property
    def title_with_result(self) -> str:
        """Names the laboratory result too, if it is about one. A list must select `lab_result`."""
        return f"{self.title} ({self.lab_result.in_words})" if self.lab_result else self.title

    @property
    def is_overdue(self) -> bool:
        return self.closed_at is None and self.due_at <= timezone.now()
