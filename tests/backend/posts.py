"""Every POST of the API, with a body that it takes. One that has no body here is sent empty."""

from django.urls import NoReverseMatch, resolve, reverse
from django.utils import timezone

from backend.exchange.models import Hl7Message
from backend.patients.models import Episode, Patient
from backend.patients.numbers import Number
from backend.reports.drafting import normal_text
from backend.scans.models import Scan
from backend.ward.models import Bed
from tests.backend.routes import TABLE, requests_served, row_for
from tests.backend.sample_records import sample_records
from tests.backend.test_reading import DAB

# These change no record of a patient, or are repeatable by their own standard.
NEED_NO_KEY = {"portal-open", "socket-ticket", "episode-pacs-search", "qido", "wado"}
NEED_NO_KEY |= {"fhir-posted-search", "import-preview"}
NEED_NO_KEY |= {"fhir-patients", "fhir-observations"}  # Theirs is tested with FHIR.
NEED_NO_KEY |= {"episode-scans"}  # It takes a file, and its repeat is tested with the scans.
# Their repeats are tested with the ward.
TAKE_A_FILE = ("episode-attachments", "referral-attachments")
SECRET = "a long new password"


def bodies(world, records):
    """Each raises every question that its action can ask, and answers it."""
    world.register(
        record_number="R-0200", family_name="Quiroga", identifiers=[Number("NHS", "9434765870")]
    )
    discharged = Patient.objects.get(pk=records["discharged"])
    other = {"record_number": "R-0200", "is_right_chart": True}
    similar = {"record_number": "R-200", "is_different_person": True}
    facility = {"name": "South", "time_zone": "UTC", "phone": "1", "emergency_number": "112"}
    team = {"name": "Lungs", "phone": "1", "facility": world.home.pk}
    peer = {"name": "Scanner", "ae_title": "CT1", "host": "127.0.0.1", "issuer": "Home"}
    peer["is_other_issuer"] = True
    world.home.update(issuer="")
    sheet = {"team": world.covid.pk, "reason": "Hypoxia"}
    dose = {"dose": "200 mg", "allergies_checked": True}
    to_take = {"medicines": "Doxy", "allergies_checked": True}
    Patient.objects.filter(episodes=records["at_home"]).update(allergies="Latex")
    decision, answer = {"decision": "Because"}, {"answer": "Rung"}
    others = Scan.objects.get(pk=records["two_series"]).result["series"]["others"]
    return {
        "facility-new": facility,
        "team-new": team,
        "team-members": {"user": world.outsider.user.pk},
        "team-beds": {"name": "W2", "kind": "ward"},
        "user-new": {"username": "new", "name": "New", "role": "admin", "password": SECRET},
        "user-reset": {"password": SECRET},
        "failed-work-retry": {"id": Scan.objects.get(pk=records["failed"]).analysis.pk},
        "import-apply": {"entries": [{"kind": "facility", "where": "2", **facility}]},
        "token-new": {"name": "Script"},
        "pushsubscription-new": {
            "endpoint": "https://fcm.googleapis.com/fictional",
            "p256dh": "key",
            "auth": "key",
        },
        "peer-new": peer | {"facility": world.home.pk},
        "peer-edit": peer,
        "system-new": {"facility": world.home.pk, "name": "Lab", "host": "::1", "application": "L"},
        "system-codes": {"code": "NA", "meaning": "sodium"},
        "hl7message-place": other,
        "patient-new": {"family_name": "Paz", "birth_date": "1980-01-01"} | similar,
        "patient-unknown": {"estimated_age": 50},
        "patient-edit": similar,
        "patient-identifiers": {"issuer": "North", "identifier": "N-7"},
        "patient-merge": other | {"reason": "Twice", "numbers_differ": True},
        "patient-erase": {"record_number": discharged.record_number},
        "grant-emergency": {
            "facility": world.home.pk,
            "record_number": "R-100",
            "reason": "Collapsed in the corridor",
        },
        "episode-edit": {"allergies": "Latex"},
        "episode-assess": {"spo2_scale_2": True, "keeps_home_limits": True},
        "episode-scale-2": {"home_limits": "usual"},
        "episode-close": {"outcome": "home", "leaves_critical": True},
        "episode-observations": {"pulse": 280, "values_checked": True},
        "episode-lab-results": {"test": "Hb", "result": "9 g/L", "values_checked": True},
        "episode-lab-panel": {"pao2": "55", "pao2_unit": "kPa", "values_checked": True},
        "scan-draft-report": {"amends": 1, "typed": {"findings": "Rib"}},
        "episode-uploads": {"files": [{"name": "scan.zip", "size": 4}]},
        "episode-pulls": {"study_uid": "1.3", "peer": records["peer"]},
        "episode-medicines": dose | {"name": "Doxy", "is_second_line": True},
        "episode-check-medicines": {"allergies_checked": True},
        "medicine-change": dose,
        "task-cancel": {"reason": "Stopped"},
        "letter-withdraw": {"reason": "Wrong chart"},
        "task-review": {"review": "Seen"},
        "homereading-new": {"spo2": 88},
        "homereading-answer": answer | {"reached": True},
        "pass-carer": {"carer_name": "A fictional son"},
        "scan-retract": other | {"reason": "Wrong chart"},
        "scan-date": {"taken_at": "2021-03-05T10:00"},
        "scan-series": {"series": others[0]["number"]},
        "scan-correct": {"replaces": 0, "strokes": [DAB]},
        "scan-sign": {
            "amends": 1,
            "amendment_reason": "On review",
            "stage": "peak",
            "drafted_stage": "peak",
            "keeps_stage": True,
            "critical_finding": "",
            "removes_finding": True,
            "nodule": True,
            "release": True,
            "diagnoses": [],
            "asks_diagnosis": False,
            "impression": "No mass.",
            "suspects_no_cancer": True,
            "needs_no_follow_up": True,
            "findings": normal_text().findings,
            "keeps_findings": True,
        },
        "arrival-file": other,
        "referral-save": sheet,
        "referral-send": sheet,
        "referral-advise": decision,
        "referral-decline": decision,
        "referral-cancel": decision,
        "referral-hold-bed": {"bed_kind": "ward"},
        "referral-comments": {"text": "Sats are falling"},
        "referral-opinions": {"team": world.other.pk, "question": "Embolism?"},
        "opinion-answer": answer,
        "readinggroup-new": team | {"reads_for": [world.home.pk]},
        "readinggroup-edit": {"reads_for": [world.home.pk]},
        "membership-on-call": {"on_call": False, "keeps_work": True, "leaves_nobody": True},
        "handover-new": {"taker": world.hire("relief", "triage", world.home).user.pk},
        "episode-ct-requests": {"question": "Pneumonia?"},
        "episode-xray-requests": {"question": "Pneumonia?"},
        "ctrequest-cancel": {"cancellation_reason": "Pregnant"},
        "recall-close": {"outcome": "Booked"},
        **{
            f"episode-{what}": {"text": "Better"} for what in ("notes", "family-update", "messages")
        },
        "message-new": {"text": "Hello", "phone": "555 0111"},
        "sighting-new": {
            "news": world.triage.post(f"episodes/{world.episode.pk}/messages/", text="Rest")["id"]
        },
        "message-answer": {"text": "Yes"},
        "episode-tasks": {"what": "Gases"},
        "episode-bed": {"bed": Bed.free().get().pk},
        "episode-cases": {"question": "Steroids?"},
        "case-decide": {"decision": "Admit", "tasks": "Find a bed"},
        "meeting-look": {"case_id": records["case"], "view": "#plane=axial"},
        "episode-discharge": {
            "summary": "Pneumonia",
            "team": world.covid.pk,
            "leaves_critical": True,
        }
        | to_take,
        "letter-correct": to_take,
        "episode-monitoring-plans": {"team": world.covid.pk},
        "monitoringplan-end": {"ending": "recovered"},
        "episode-home-readings": {"spo2": 97},
    }


def make_it_ask(world, post):
    """For the questions that depend on the state of things, and not on the body."""
    if post.name == "patient-episodes":
        Patient.objects.update(died_at=timezone.now())
    elif post.name in ("episode-close", "episode-discharge"):
        Patient.objects.update(home_team=world.covid)
        post.body = {name: value for name, value in post.body.items() if name != "team"}
    elif post.name == "hl7message-dismiss":
        Hl7Message.objects.update(is_critical=True)
    elif post.name == "merge-undo":
        patient, stay = world.episode.patient, world.episode.stay
        Episode.objects.create(patient=patient, opened_by=world.triage.user, stay=stay)
    elif post.name in ("user-remove", "membership-remove"):
        world.covid.memberships.filter(user=world.lead.user).delete()
        world.covid.memberships.update(user=world.radiologist.user)


class Post:
    """One endpoint, with someone who may use it and a body that it takes."""

    def __init__(self, world, records, bodies, name):
        roles, record = TABLE[row_for(name, "POST")]
        self.name = name.removeprefix("api:").replace("-list", "-new")
        record = "discharged" if self.name == "patient-erase" else record
        usual = ("triage", "team", "radiologist", "admin", "patient", "lead", "outsider")
        self.person = getattr(world, next(role for role in usual if role in roles))
        self.arguments = [records[record]] if record else []
        self.url, self.body = reverse(name, args=self.arguments), bodies.get(self.name, {})
        try:
            self.page_url = reverse(self.name, args=self.arguments)
            self.action = resolve(self.page_url).func.action
        except NoReverseMatch:
            self.page_url = self.action = None
        if self.action and "version" in self.action.base_fields:
            subject = self.action.model.objects.get(pk=records[record])
            self.body = self.body | {"version": subject.version}

    def send(self, key="", **changes):
        headers = {"Idempotency-Key": key} if key else {}
        body = self.body | changes
        return self.person.api.post(self.url, body, "application/json", headers=headers)


def every_post(world):
    records = sample_records(world)
    world.admin.post(f"teams/{world.covid.pk}/beds/", name="W3", kind="ward")
    records["token"] = world.triage.post("tokens/", name="Not the one in use")["id"]
    known = bodies(world, records)
    served = [name for name, method in requests_served() if method == "POST"]
    names = [
        name for name in served if name.removeprefix("api:") not in {*NEED_NO_KEY, *TAKE_A_FILE}
    ]
    return [Post(world, records, known, name) for name in names]
