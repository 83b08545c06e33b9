from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models.functions import Upper
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from pydicom import uid

from backend.accounts.models import Facility, User
from backend.accounts.roles import Role
from backend.core.models import Record, Versioned
from backend.patients.laboratory.catalogue import TESTS
from backend.patients.models import EpisodeRecord, Patient
from backend.reports.models import Report
from backend.scans.models import Job, Scan

AE_TITLE = RegexValidator(r"^[ -\[\]-~]+\Z", _("Use plain letters and digits, with no backslash."))
HOST = RegexValidator(r"^[A-Za-z0-9_.:-]+\Z", _("Enter a host name or an IP address."))
CHARACTER_SETS = [
    (name, name)
    for name in (
        *(f"8859/{part}" for part in (*range(1, 10), 15)),
        *("Windows-1250", "Windows-1251", "Windows-1256"),
        *("GB 18030-2000", "BIG-5", "KS X 1001", "ISO IR14", "ISO IR87"),
    )
]
OBJECT_NAMES = {
    uid.EncapsulatedPDFStorage: _("the report (PDF)"),
    uid.SegmentationStorage: _("the masks (SEG)"),
    uid.Comprehensive3DSRStorage: _("the measurements (SR)"),
    uid.KeyObjectSelectionDocumentStorage: _("the rejection note (KO)"),
}


class Peer(Versioned):
    """A scanner, a PACS or a `System`. Only these may call, and only these are called."""

    facility = models.ForeignKey(Facility, models.PROTECT, verbose_name=_("facility"))
    name = models.CharField(_("name"), max_length=120)
    ae_title = models.CharField(_("AE title"), max_length=16, validators=[AE_TITLE])
    host = models.CharField(_("host name or address"), max_length=253, validators=[HOST])
    port = models.PositiveIntegerField(
        _("port"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(65535)],
    )
    issuer = models.CharField(_("issuer of its record numbers"), max_length=64)
    uses_tls = models.BooleanField(_("use TLS"), default=False)
    gets_results = models.BooleanField(_("send it signed results"), default=False)
    is_active = models.BooleanField(_("in use"), default=True)

    # Only a `System` uses the fields below. Its changes are recorded as made by its account.
    account = models.OneToOneField(User, models.PROTECT, null=True, related_name="+")
    application = models.CharField(_("its application (MSH-3)"), max_length=180, default="")
    site = models.CharField(_("its facility (MSH-4)"), max_length=180, blank=True)
    units = models.CharField(_("only patients in these units (PV1-3)"), max_length=500, blank=True)
    time_zone = models.CharField(_("time zone"), max_length=60, blank=True)
    character_set = models.CharField(
        _("character set"), max_length=20, choices=CHARACTER_SETS, default=CHARACTER_SETS[0][0]
    )

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                *map(Upper, ("ae_title", "application", "site")), "host", name="peer_once"
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("network")

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Peer"]:
        peers = cls._default_manager.select_related("facility").filter(account=None)
        return peers if user.is_admin else peers.none()

    @classmethod
    def reachable_at(cls, facility_id: object) -> models.QuerySet["Peer"]:
        return cls._default_manager.filter(facility=facility_id, is_active=True, port__isnull=False)  # type: ignore[misc]

    @classmethod
    def archives_of(cls, facility_id: object) -> models.QuerySet["Peer"]:
        """Those that can be searched for studies."""
        return cls.reachable_at(facility_id).filter(account=None)

    @property
    def speaks_hl7(self) -> bool:
        return self.account_id is not None

    @property
    def zone(self) -> ZoneInfo:
        """The time zone of any time that it sends with no offset."""
        return ZoneInfo(self.time_zone) if self.time_zone else self.facility.zone


class System(Peer):
    """A peer that speaks HL7, such as the hospital's register of patients or its laboratory."""

    class Meta:
        proxy = True

    def get_absolute_url(self) -> str:
        return reverse("system", args=[self.pk])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Any]:
        systems = cls._default_manager.select_related("facility").exclude(account=None)
        return systems if user.is_admin else systems.none()

    @property
    def actor(self) -> User:
        assert self.account is not None
        return self.account


class Meaning(models.TextChoices):
    """What a system's code means, if it is none of the catalogue's tests."""

    OTHER = "other", _("Another test: keep it under its own name")
    LEFT_OUT = "left_out", _("Leave it out, unless it is flagged critical")


class LabCode(Versioned):
    """One of a system's codes for a test. If `meaning` is empty, an administrator must give it."""

    system = models.ForeignKey(System, models.CASCADE, related_name="codes")
    code = models.CharField(_("its code (OBX-3)"), max_length=100)
    name = models.CharField(max_length=100, blank=True)  # The sender's
    meaning = models.CharField(_("meaning"), max_length=20, blank=True)  # Or a test's code
    unit = models.CharField(_("unit, if it sends none"), max_length=20, blank=True)

    class Meta:
        ordering = ["code"]
        constraints = [models.UniqueConstraint(fields=["system", "code"], name="code_once")]

    def __str__(self) -> str:
        return self.code if self.name in ("", self.code) else f"{self.code} · {self.name}"

    def get_absolute_url(self) -> str:
        return reverse("system", args=[self.system_id])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["LabCode"]:
        return cls._default_manager.all() if user.is_admin else super().visible_to(user)

    @property
    def label(self) -> Any:
        test = TESTS.get(self.meaning)
        return test.label if test else Meaning(self.meaning).label if self.meaning else ""


class Hold(models.TextChoices):
    """Why a message waits."""

    EARLY = "early", "What it is about has not come."  # Never shown to staff
    NO_CHART = "no_chart", _("No patient has this record number.")
    ISSUER = "issuer", _("It has none of this facility's record numbers.")
    DIFFERS = "differs", _("Its details differ from the chart with this record number.")
    SEVERAL = "several", _("Its numbers are on more than one chart.")
    LOOKALIKE = "lookalike", _("This patient may have a chart already, under another number.")
    NO_NAME = "no_name", _("It gives no name for a new patient.")
    DEATH = "death", _("It reports a death that does not fit the chart. Check before filing it.")
    ALIVE = (
        "alive",
        _("The chart records a death, but this says they are alive. If so, start a new episode."),
    )
    AFTER_DEATH = (
        "after_death",
        _("The sample was taken after this patient died. It may be someone else's."),
    )
    DIED = (
        "died",
        _("This is on the chart of a patient who has died. Tell their doctor, and dismiss it."),
    )
    MERGE = "merge", _("These charts could not safely be merged. Check both, and merge by hand.")
    CLOCK = (
        "clock",
        _("The sample's time is in the future. If filed, it takes the message's arrival time."),
    )
    CODE = (
        "code",
        _("Some tests have unknown codes. If filed now, they are not checked for danger."),
    )
    REFUSED = "refused", _("One of its values was refused. Try to file it to see which.")
    FAULT = "fault", _("A fault stopped it from being filed. Try again, or type it in.")


class Hl7Message(Record):
    """One patient's part of a message. Its text is kept only while it waits."""

    system = models.ForeignKey(System, models.PROTECT, related_name="+")
    digest = models.CharField(max_length=64)  # The same for a repeat
    kind = models.CharField(max_length=7)  # Such as ADT^A01
    written_at = models.DateTimeField()
    patient = models.ForeignKey(Patient, models.PROTECT, null=True, related_name="+")

    # Kept to compare later messages with
    visit = models.CharField(max_length=64, blank=True)
    says_dead = models.BooleanField(null=True)
    results = models.JSONField(default=list)  # Of each: its order, its sample's time and its key

    # While it waits
    hold = models.CharField(max_length=12, choices=Hold, blank=True, db_index=True)
    content = models.TextField(blank=True)
    number_key = models.TextField(blank=True)
    is_critical = models.BooleanField(default=False)
    tried_at = models.DateTimeField(null=True)  # None when it is to be tried again
    alerted_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-is_critical", "created_at"]
        verbose_name = "hl7 message"
        constraints = [models.UniqueConstraint(fields=["digest", "system"], name="message_once")]

    def get_absolute_url(self) -> str:
        return reverse("arrivals")

    @classmethod
    def waiting(cls) -> models.QuerySet["Hl7Message"]:
        """Those that wait for staff. An early one only waits for another message."""
        return cls._default_manager.filter(hold__in=[one for one in Hold if one != Hold.EARLY])

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Hl7Message"]:
        desks = user.desk_ids if user.role == Role.TRIAGE else ()
        return cls.waiting().filter(system__facility__in=desks).select_related("system__facility")

    @property
    def patient_pk(self) -> UUID | None:
        return self.patient_id

    @property
    def is_adt(self) -> bool:
        return self.kind.startswith("ADT")


class Doubt(models.TextChoices):
    """Why a study waits for a person."""

    NO_CT = "no_ct", _("It holds no CT or X-ray images.")
    ISSUER = "issuer", _("Its record number is from another issuer.")
    NO_CHART = "no_chart", _("No patient has this record number.")
    DIFFERS = "differs", _("Its details differ from the chart with this record number.")
    NO_EPISODE = "no_episode", _("The patient has no open episode.")
    RETRACTED = "retracted", _("More images came for a scan that was retracted.")


class Arrival(Record):
    """One patient's study, sent image by image."""

    facility = models.ForeignKey(Facility, models.PROTECT)
    key = models.CharField(max_length=64)  # A digest of the study's UID and its patient's details
    study_uid = models.CharField(max_length=64, db_index=True)
    sender = models.CharField(max_length=120)
    identity = models.JSONField()  # As in `Scan.identity`
    description = models.CharField(max_length=200)
    made_on = models.DateField(null=True)
    count = models.PositiveIntegerField(default=0)
    size = models.PositiveBigIntegerField(default=0)

    # Put off by each new image, and None once the study has been filed or left for a person.
    complete_at = models.DateTimeField(null=True, db_index=True)
    doubt = models.CharField(max_length=12, choices=Doubt, blank=True, db_index=True)
    scan = models.ForeignKey(Scan, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["created_at"]
        constraints = [models.UniqueConstraint(fields=["facility", "key"], name="arrival_once")]

    def get_absolute_url(self) -> str:
        return reverse("arrivals")

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["Arrival"]:
        """Only while it waits. Once filed, it is a scan."""
        return cls._default_manager.filter(facility__in=user.desk_ids, doubt__in=Doubt.values)


class Image(Record):
    arrival = models.ForeignKey(Arrival, models.CASCADE, related_name="images")
    key = models.CharField(max_length=64)  # The same for an image that is sent again
    is_ct = models.BooleanField()
    is_xray = models.BooleanField(default=False)
    file = models.FileField(max_length=200, db_index=True)
    size = models.PositiveBigIntegerField()

    class Meta:
        ordering = ["created_at"]
        constraints = [models.UniqueConstraint(fields=["arrival", "key"], name="image_once")]


class Trouble(models.TextChoices):
    """Why an errand did not wholly succeed."""

    UNREACHED = "unreached", _("It could not be reached, or did not answer.")
    REJECTED = "rejected", _("It turned us away. Check the AE titles and addresses on both sides.")
    FAILED = "failed", _("It answered that it could not do this.")
    REFUSED = "refused", _("It does not accept these objects.")
    DECLINED = "declined", _("It found an error in the message. Its own log says which.")
    UNMADE = "unmade", _("These objects could not be made from the scan.")
    UNSENT = "unsent", _("It sent no image. Check that it knows our AE title and address.")
    INCOMPLETE = "incomplete", _("It failed to send some of the images.")


class Errand(Record):
    """Something to do at a peer, tried until it is over."""

    peer = models.ForeignKey(Peer, models.PROTECT, related_name="+")
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)  # None once over
    attempts = models.PositiveIntegerField(default=0)
    done_at = models.DateTimeField(null=True)
    trouble = models.CharField(max_length=10, choices=Trouble, blank=True, db_index=True)

    class Meta:
        abstract = True


class Pull(EpisodeRecord, Errand):
    """A study that staff asked a PACS for."""

    study_uid = models.CharField(max_length=64, db_index=True)
    asked_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    missing = models.PositiveIntegerField(default=0)  # Images, by the PACS's own count

    class Meta(EpisodeRecord.Meta):
        pass


class Parcel(Job):
    """The DICOM objects of one signed report or, with no report, of the scan's retraction."""

    scan = models.ForeignKey(Scan, models.PROTECT, related_name="parcels")
    report = models.OneToOneField(Report, models.PROTECT, null=True, related_name="+")


class Delivery(Errand):
    parcel = models.ForeignKey(Parcel, models.CASCADE, related_name="deliveries")
    stored = models.JSONField(default=list)  # The SOP classes that the PACS has taken
    lacking = models.JSONField(default=list)  # Those that it has not, once this is over

    class Meta:
        ordering = ["created_at"]

    @property
    def lacks(self) -> str:
        return ", ".join(str(OBJECT_NAMES[sop_class]) for sop_class in self.lacking)
