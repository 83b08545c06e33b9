"""A small fictional network, driven through the API as each of its people."""

import io
from datetime import datetime, time, timedelta
from functools import cache
from uuid import uuid4

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone
from pydicom.uid import generate_uid
from pypdf import PdfReader

from backend.accounts.models import User
from backend.accounts.tokens import token_issue
from backend.exchange.intake import file_complete_studies
from backend.exchange.models import Arrival
from backend.home.models import Pass
from backend.inbox.models import Notification
from backend.pathway.clock import settle_due
from backend.patients.models import Episode, Task
from backend.referrals.models import Referral
from backend.scans import analyser, identity, jobs
from backend.scans.models import JobState, Scan
from backend.staffing.handovers import lapse_old_offers
from inference import Stage
from inference.writing.slice_archive import save_slices
from tests.backend.factories import (
    BedFactory,
    EpisodeFactory,
    FacilityFactory,
    ScanFactory,
    TeamFactory,
    UserFactory,
)
from tests.backend.page_forms import PageForm
from tests.scans import IDENTITY, encoded, phantom_findings
from tests.xrays import xray_dataset

NORMAL = {
    "respiration": 16,
    "spo2": 98,
    "on_oxygen": False,
    "blood_pressure": "120/80",
    "pulse": 70,
    "consciousness": "alert",
    "temperature": 37,
}
NEWS2_OF_8 = NORMAL | {
    "respiration": 22,
    "spo2": 93,
    "blood_pressure": "105/70",
    "pulse": 112,
    "temperature": "38,5",
}
TO_THE_WARD = ("acknowledge", "accept", "depart", "arrive")


def words_in(pdf):
    """On one line."""
    pages = PdfReader(io.BytesIO(pdf)).pages
    return " ".join(" ".join(page.extract_text() for page in pages).split())


class Person:
    """One user's API token and browser session."""

    def __init__(self, user):
        self.user = user
        secret = token_issue(user, name="Test").secret
        self.api = Client(headers={"Authorization": f"Bearer {secret}"})
        self.browser = Client()
        self.browser.force_login(user)

    def as_stored(self):
        """Their account as it is now. `user` is as it was when they were hired."""
        return User.objects.get(pk=self.user.pk)

    def attempt(self, path, /, **fields):
        return self.api.post(f"/api/v1/{path}", fields, content_type="application/json")

    def post(self, path, /, **fields):
        response = self.attempt(path, **fields)
        assert response.status_code < 300, response.content
        return response.json() if response.content else None

    def get(self, path):
        response = self.api.get(f"/api/v1/{path}")
        assert response.status_code == 200, response.content
        return response.json()

    def listed(self, path):
        return self.get(path)["results"]

    def ids(self, path):
        return [row["id"] for row in self.listed(path)]

    def pdf(self, path):
        return words_in(self.download(f"/api/v1/{path}"))

    def attach(self, episode, content=b"%PDF-1.4 fictional", name="ecg.pdf", **headers):
        fields = {"name": "ECG", "file": SimpleUploadedFile(name, content)}
        return self.api.post(f"/api/v1/episodes/{episode.pk}/attachments/", fields, headers=headers)

    def download(self, url):
        response = self.api.get(url)
        assert response.status_code == 200, response.content
        return b"".join(response)

    def submit(self, url, /, **fields):
        """Post a page's form."""
        self._sign_in_again()
        return self.browser.post(url, fields)

    def form(self, url, on=None):
        """The form that posts to `url`, which is `on` that page unless another is named."""
        self._sign_in_again()
        response = self.browser.get(on or url)
        assert response.status_code == 200
        return PageForm(self.browser, response, url)

    def page(self, url):
        self._sign_in_again()
        response = self.browser.get(url, follow=True)
        assert response.status_code == 200
        return response.text

    def _sign_in_again(self):
        """If time has passed, and the session with it."""
        if not self.browser.session.keys() and self.as_stored().can_sign_in:
            self.browser.force_login(self.as_stored())

    def unread(self):
        return [row.text for row in Notification.visible_to(self.user).filter(read_at=None)]

    def sees(self, episode):
        return self.api.get(f"/api/v1/episodes/{episode.pk}/").status_code == 200

    def inbox(self):
        return [row.text for row in Notification.visible_to(self.user)]


class World:
    def __init__(self, clock):
        self.clock = clock
        self.home = FacilityFactory(name="Home", time_zone="America/Mexico_City")
        self.north = FacilityFactory(name="North", time_zone="Europe/Oslo")
        self.desk = TeamFactory(
            facility=self.home, name="Desk", phone="555 0101", takes_referrals=False
        )
        self.covid = TeamFactory(facility=self.north, name="Covid", phone="555 0102")
        # In the patient's own facility, which must earn it nothing.
        self.other = TeamFactory(facility=self.home, name="Other", phone="555 0103")
        self.bed = BedFactory(team=self.covid, name="W1")

        self.triage = self.hire("triage", "triage", self.home, self.desk, on_call=True)
        self.radiologist = self.hire("radiologist", "radiologist", self.home)
        self.team = self.hire("team", "team", self.north, self.covid, on_call=True)
        self.lead = self.hire("lead", "team", self.north, self.covid, is_lead=True)
        self.outsider = self.hire("outsider", "team", self.home, self.other, on_call=True)
        self.admin = self.hire("admin", "admin", None)
        self.episode = self.register(
            family_name="Zorrilla", given_name="Inés", record_number="R-100", sex="F"
        )

    def wait(self, **span):
        """Let time pass, and the timer run."""
        self.clock.shift(timedelta(**span))
        lapse_old_offers()
        settle_due()

    def tasks(self, episode=None):
        """The kind and the owner's username of each that is open."""
        tasks = Task.open().filter(episode=episode or self.episode)
        return sorted((task.kind, task.owner and task.owner.username) for task in tasks)

    def wait_until(self, hour, days=0):
        """The next time that the patient's clock shows this hour, or that many days after it."""
        now = timezone.localtime(timezone=self.home.zone)
        then = datetime.combine(now.date(), time(), now.tzinfo) + timedelta(hours=hour)
        self.wait(days=days + (then <= now), seconds=(then - now).total_seconds())

    def day(self, ahead=0):
        return str(timezone.localdate(timezone=self.home.zone) + timedelta(days=ahead))

    def task(self, kind, episode=None):
        return Task.open().get(episode=episode or self.episode, kind=kind)

    def minutes_left(self, kind, episode=None):
        return round((self.task(kind, episode).escalates_at - timezone.now()).total_seconds() / 60)

    def reading_group(self, *facilities):
        """Its one member, who works at North."""
        covered = [facility.pk for facility in facilities]
        group = {"name": "Nights", "phone": "1", "facility": self.north.pk, "reads_for": covered}
        self.group = self.admin.post("reading-groups/", **group)["id"]
        reader = self.hire("reader", "radiologist", self.north)
        self.admin.post(f"teams/{self.group}/members/", user=reader.user.pk, on_call=True)
        return reader

    def intensive_care(self):
        """Its one doctor. The team, `icu`, is at North and has the bed I1."""
        self.icu = TeamFactory(facility=self.north, name="ICU", phone="555 0104")
        BedFactory(team=self.icu, name="I1", kind="intensive")
        return self.hire("intensivist", "team", self.north, self.icu, on_call=True)

    def admit(self, episode=None):
        """To the Covid team's bed W1, at North."""
        referral = self.refer(episode=episode)
        self.move(referral, "accept", bed_kind="ward")
        self.move(referral, "arrive")
        return referral

    def refer_onward(self, sender, team, episode=None):
        """Returns the path of the referral."""
        draft = sender.post(f"episodes/{(episode or self.episode).pk}/referrals/")
        sheet = {
            "version": draft["version"],
            "team": team.pk,
            "reason": "Worse",
            "sent_urgency": "routine",
        }
        sender.post(f"referrals/{draft['id']}/send/", **sheet)
        return f"referrals/{draft['id']}/"

    def transfer(self, sender, team, receiver, bed_kind="", episode=None):
        referral = self.refer_onward(sender, team, episode)
        receiver.post(f"{referral}accept/", bed_kind=bed_kind)
        receiver.post(f"{referral}arrive/")
        return referral

    def set_task(self, by, owner=None, episode=None, what="Give enoxaparin", hours=1):
        due_at = (timezone.now() + timedelta(hours=hours)).isoformat()
        path = f"episodes/{(episode or self.episode).pk}/tasks/"
        return Task.objects.get(
            pk=by.post(path, what=what, owner=(owner or by).user.pk, due_at=due_at)["id"]
        )

    def hand_over(self, giver, taker):
        offer = giver.post("handovers/", taker=taker.user.pk)
        return taker.post(f"handovers/{offer['id']}/accept/")

    def request_ct(self, by=None, episode=None, **request):
        path = f"episodes/{(episode or self.episode).pk}/ct-requests/"
        return (by or self.triage).post(path, **{"question": "Pneumonia?"} | request)

    def discharge(self, by=None, episode=None, **plan):
        """To be watched by the Covid team, unless `team` says otherwise. Returns the plan."""
        episode = episode or self.episode
        fields = {"summary": "You had pneumonia.", "team": self.covid.pk} | plan
        (by or self.triage).post(f"episodes/{episode.pk}/discharge/", **fields)
        return episode.monitoringplans.first()

    def hire(self, username, role, facility, team=None, **duties):
        duties = {f"team__{name}": value for name, value in duties.items()}
        return Person(
            UserFactory(username=username, role=role, facility=facility, team=team, **duties)
        )

    def register(self, **details):
        return EpisodeFactory(actor=self.triage.as_stored(), **details)

    def chart(self, episode=None):
        return self.triage.get(f"episodes/{(episode or self.episode).pk}/")

    def close(self, episode=None, by=None, outcome="home"):
        path = f"episodes/{(episode or self.episode).pk}/close/"
        return (by or self.triage).post(path, outcome=outcome)

    def reopen(self):
        """A new episode of the same patient."""
        opened = self.triage.post(f"patients/{self.episode.patient_id}/episodes/")
        return Episode.objects.get(pk=opened["id"])

    def merge(self, duplicate, /, **fields):
        fields = {"record_number": "R-100", "reason": "Twice", "is_right_chart": True} | fields
        return self.triage.post(f"patients/{duplicate.patient_id}/merge/", **fields)

    def retract(self, scan, reason="Wrong chart"):
        return self.triage.post(f"scans/{scan.pk}/retract/", reason=reason)

    def edit(self, what="edit", episode=None, **fields):
        path = f"episodes/{(episode or self.episode).pk}/"
        return self.triage.post(
            f"{path}{what}/", version=self.triage.get(path)["version"], **fields
        )

    def observe(self, vitals=NORMAL, episode=None, **changes):
        path = f"episodes/{(episode or self.episode).pk}/"
        self.triage.post(f"{path}observations/", **vitals | changes)
        return self.triage.get(path)

    def upload(self, content=b"scan", episode=None, name="scan.zip"):
        return self.upload_files({name: content}, episode)

    def xray(self, episode=None, **changes):
        """A DICOM one, ready to be read."""
        return self.worked(self.upload(encoded(xray_dataset(**changes)), episode, "chest.dcm"))

    def upload_files(self, contents, episode=None, **said):
        files = [{"name": name, "size": len(content)} for name, content in contents.items()]
        content = b"".join(contents.values())
        upload = self.triage.post(
            f"episodes/{(episode or self.episode).pk}/uploads/", files=files, **said
        )
        for at in range(0, len(content), 2**23):
            answer = self.put(upload, at, content[at : at + 2**23])
        return Scan.objects.get(pk=answer.json()["scan"])

    def put(self, upload, offset, chunk):
        return self.triage.api.put(f"/api/v1/uploads/{upload['id']}/chunks/{offset}/", chunk)

    def analysed(
        self, episode=None, shown=IDENTITY, stage=Stage.PROGRESSION, made=None, digest="", **series
    ):
        """A new acquisition, with the phantom's real findings, which are worked out only once."""
        episode = Episode.with_place().get(pk=(episode or self.episode).pk)
        scan = ScanFactory(actor=self.triage.as_stored(), episode=episode)
        stored = _stored_slices(stage)
        result = phantom_findings(stage).result()
        result["series"] |= {"acquired_at": made, "uid": generate_uid()} | series
        job = jobs.claim()
        assert job.scan == scan
        assert jobs.finish(
            job, JobState.DONE, identity.as_json(shown), digest, result=result, archive=stored
        )
        return Scan.objects.get(pk=scan.pk)

    def worked(self, scan):
        while analyser.run_next():
            pass
        return Scan.objects.get(pk=scan.pk)

    def stow(self, slices, path="studies"):
        """Send these over DICOMweb, and let the study go quiet."""
        parts = (
            b"--cut\r\nContent-Type: application/dicom\r\n\r\n%b\r\n" % encoded(d) for d in slices
        )
        kind = 'multipart/related; type="application/dicom"; boundary=cut'
        body = b"".join([*parts, b"--cut--"])
        response = self.triage.api.generic("POST", f"/dicomweb/{path}", body, kind)
        Arrival.objects.exclude(complete_at=None).update(complete_at=timezone.now())
        file_complete_studies()
        return response

    def sign(self, scan, **report):
        report = {"stage": "progression", "release": True} | report
        return self.radiologist.post(f"scans/{scan.pk}/sign/", **report)

    def draft(self, episode=None):
        draft = self.triage.post(f"episodes/{(episode or self.episode).pk}/referrals/")
        return Referral.objects.get(pk=draft["id"])

    def refer(self, *moves, episode=None, **sheet):
        """Send a referral, then make these moves."""
        referral = self.draft(episode)
        sheet = {"version": 1, "team": self.covid.pk, "reason": "Hypoxia"} | sheet
        self.triage.post(f"referrals/{referral.pk}/send/", **{"sent_urgency": "routine"} | sheet)
        for move in moves:
            self.move(referral, move)
        referral.refresh_from_db()
        return referral

    def move(self, referral, move, **fields):
        person = self.triage if move in ("depart", "cancel") else self.team
        if move in ("advise", "decline", "cancel"):
            fields.setdefault("decision", "Because")
        return person.post(f"referrals/{referral.pk}/{move}/", **fields)

    def slip(self, episode=None, **fields):
        """The holder of a new slip, with its `code` and `pk`."""
        issued = self.triage.post(f"episodes/{(episode or self.episode).pk}/slip/", **fields)
        holder = Person(Pass.objects.get(pk=issued["id"]).holder)
        holder.code, holder.pk = issued["code"], issued["id"]
        return holder


@cache
def _stored_slices(stage):
    save_slices(phantom_findings(stage).scan.slices, buffer := io.BytesIO())
    return default_storage.save(f"jobs/{uuid4()}/1.zip", ContentFile(buffer.getvalue()))
