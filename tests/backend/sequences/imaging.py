"""Rules for scans and reports."""

from datetime import timedelta

from hypothesis import strategies as st
from hypothesis.stateful import rule

from backend.patients.models import Task
from backend.reports.models import Recall
from backend.scans import identity, jobs
from backend.scans.models import Analysis, JobState
from inference import Stage
from inference.reading.identity import Identity
from tests.backend.sequences.hospital import ANY, Hospital, pick
from tests.backend.sequences.model import Ct, Request
from tests.backend.world import _stored_slices
from tests.scans import phantom_findings

DAYS_AGO = {"today": 0, "last week": 7, "last year": 365, "undated": None, "in 2037": -4000}
TROUBLE = ["none", "none", "none", "junk", "another name", "sent again", "another chart's"]


class Imaging(Hospital):
    def cts(self, status, is_wanted=lambda ct: True):
        found = ((stay, ct) for stay in self.stays for ct in stay.cts)
        return [(stay, ct) for stay, ct in found if ct.status == status and is_wanted(ct)]

    @rule(which=ANY, when=st.sampled_from(list(DAYS_AGO)), trouble=st.sampled_from(TROUBLE))
    def upload(self, which, when, trouble):
        if not (stay := pick(self.open_stays, which)):
            return
        self.pass_time()
        started = self.post(
            self.reader, f"episodes/{stay.id}/uploads/", files=[{"name": "a", "size": 1}]
        )
        pk = self.reader.api.put(f"/api/v1/uploads/{started['id']}/chunks/0/", b"a").json()["scan"]
        stated = None if DAYS_AGO[when] is None else self.now - timedelta(DAYS_AGO[when])
        ct = Ct(pk, self.unique("1.2.9"), stated, stay.chart.number, self.now, None, "ready")
        ours = [one for one in stay.cts if one.status == "ready"]
        theirs = [
            one
            for at, one in self.cts("ready")
            if at.chart is not stay.chart and one.uid not in {c.uid for c in stay.cts}
        ]
        if trouble in ("junk", "another name"):
            ct.status, ct.shown_number = "refused" if trouble == "junk" else "held", "X"
        elif trouble == "sent again" and ours:
            ct.uid, ct.stated, ct.shown_number, ct.status = (
                ours[0].uid,
                ours[0].stated,
                ours[0].shown_number,
                "replaced",
            )
        elif trouble == "another chart's" and theirs:
            ct.uid, ct.stated, ct.status = theirs[0].uid, theirs[0].stated, "held"
        self._analyse(stay, ct)

    def _analyse(self, stay, ct):
        ct.made = ct.stated if ct.stated and ct.stated <= self.now else None
        # Not the next in the queue, where a changed birth date may have left others waiting
        job = Analysis.objects.get(scan=ct.id)
        assert jobs.take(job, None)
        if ct.status == "refused":
            jobs.finish(job, JobState.REFUSED, problem={"code": "no_images", "values": {}})
        else:
            result = phantom_findings(Stage.PROGRESSION).result()
            result["series"] |= {
                "uid": ct.uid,
                "acquired_at": ct.stated and f"{ct.stated:%Y-%m-%dT%X}",
            }
            shown, stored = (
                identity.as_json(Identity(ct.shown_number)),
                _stored_slices(Stage.PROGRESSION),
            )
            jobs.finish(job, JobState.DONE, shown, result=result, archive=stored)
        assert self.reader.get(f"scans/{ct.id}/")["status"] == ct.status
        stay.cts.append(ct)

    @rule(which=ANY)
    def confirm(self, which):
        stay, ct = pick(self.cts("held"), which) or (None, None)
        if ct:
            self.pass_time()
            is_repeat = not ct.reports and any(
                one.uid == ct.uid and one.status == "ready" for one in stay.cts
            )
            ct.status = "replaced" if is_repeat else "ready"
            assert self.post(self.reader, f"scans/{ct.id}/confirm/")["status"] == ct.status

    @rule(which=ANY, days_ago=st.sampled_from([0, 30]))
    def say_when_taken(self, which, days_ago):
        _, ct = pick(self.cts("ready", lambda one: not one.made), which) or (None, None)
        if ct:
            self.pass_time()
            ct.made = ct.uploaded - timedelta(days_ago)
            self.post(self.reader, f"scans/{ct.id}/date/", taken_at=ct.made)

    @rule(which=ANY, to=st.none() | ANY)
    def retract(self, which, to):
        stay, ct = pick(self.cts("ready") + self.cts("held"), which) or (None, None)
        if not ct:
            return
        self.pass_time()
        others = (self.stays_of(chart) for chart in self.charts if chart is not stay.chart)
        rightful = (
            None
            if to is None
            else pick(
                filter(None, (next((s for s in own if not s.closed), None) for own in others)), to
            )
        )
        moved = {"record_number": rightful.chart.number, "is_right_chart": True} if rightful else {}
        had_stood = ct is stay.standing_ct()
        self.post(self.reader, f"scans/{ct.id}/retract/", reason="Someone else's", **moved)
        ct.status, ct.alarms, ct.is_recalled = "retracted", {}, False
        if had_stood and all(
            one.uploaded < ct.uploaded for one in stay.cts if one.status == "ready"
        ):
            assert self.reader.get(f"episodes/{stay.id}/")["ct"]["is_withdrawn"]
        if rightful:
            pk = self.reader.get(f"scans/?episode={rightful.id}")["results"][0]["id"]
            uid, number = self.unique("1.2.9"), rightful.chart.number
            ct.moved_as = Ct(pk, uid, ct.stated, number, self.now, None, "ready")
            self._analyse(rightful, ct.moved_as)

    @rule(
        which=ANY,
        who=ANY,
        stage=st.sampled_from(["early", "progression", "peak"]),
        critical=st.sampled_from(["", "Pneumothorax", "Embolism"]),
        release=st.booleans(),
        recalls=st.booleans(),
    )
    def sign(self, which, who, stage, critical, release, recalls=False):
        _, ct = pick(self.cts("ready"), which) or (None, None)
        if not ct:
            return
        self.pass_time()
        reader, path = pick(self.readers, who), f"scans/{ct.id}/"
        words = {"findings": self.unique("Jargon"), "patient_message": self.unique("Message")}
        words |= {"amendment_reason": "Second look"} if ct.reports else {}
        on = self.now.date() + timedelta(days=next(self.numbers) % 9 * 100 + len(ct.reports) + 1)
        words |= {"follow_up": "CT" * recalls, "follow_up_on": on if recalls else None}
        ct.is_recalled = recalls
        seen = {"amends": len(ct.reports), "correction": reader.get(path)["correction_version"]}
        report = self.post(
            reader,
            f"{path}sign/",
            stage=stage,
            critical_finding=critical,
            release=release,
            **words,
            **seen,
        )
        if critical and not (ct.reports and ct.reports[-1]["critical_finding"] == critical):
            ct.alarms.setdefault(critical, report["id"])
        ct.reports.append(report)
        ct.signed_result = reader.get(path)["result"]

    @rule(which=ANY, who=ANY, priority=st.sampled_from(["routine", "emergency"]))
    def request_ct(self, which, who, priority):
        free = (s for s in self.open_stays if all(r.ct or r.is_cancelled for r in s.requests))
        if person := (stay := pick(free, which)) and pick(self.in_charge(stay), who):
            self.pass_time()
            self.post(person, f"episodes/{stay.id}/ct-requests/", question="?", priority=priority)
            stay.requests.append(Request(self.now))

    @rule(which=ANY, who=ANY)
    def claim(self, which, who):
        _, ct = pick(self.cts("ready", lambda one: not one.reports), which) or (None, None)
        if ct:
            self.pass_time()
            self.post(reader := pick(self.readers, who), f"scans/{ct.id}/claim/", takes_over=True)
            assert Task.open().get(subject_id=ct.id).owner == reader.user

    @rule(which=ANY, who=ANY)
    def close_recall(self, which, who):
        stay, ct = pick(self.cts("ready", lambda one: one.is_recalled), which) or (None, None)
        if person := stay and pick(self.in_charge(stay), who):
            self.pass_time()
            recall = Recall.open().get(report__scan=ct.id)
            self.post(person, f"recalls/{recall.pk}/close/", outcome="Booked")
            ct.is_recalled = False

    @rule(which=ANY)
    def release(self, which):
        waiting = self.cts("ready", lambda one: one.reports and not one.reports[-1]["released_at"])
        _, ct = pick(waiting, which) or (None, None)
        if ct:
            self.pass_time()
            ct.reports[-1] = self.post(self.reader, f"reports/{ct.reports[-1]['id']}/release/")

    @rule(which=ANY, z=st.integers(45, 60))
    def paint(self, which, z):
        _, ct = pick(self.cts("ready"), which) or (None, None)
        if ct:
            self.pass_time()
            stroke = {"slice": z, "lesion": 2, "radius_mm": 30, "points_xy": [[85, 130]]}
            replaces = self.reader.get(f"scans/{ct.id}/")["correction_version"]
            self.reader.post(f"scans/{ct.id}/correct/", replaces=replaces, strokes=[stroke])

    @rule(which=ANY, who=ANY)
    def acknowledge_finding(self, which, who):
        ringing = ((s, ct, finding) for s in self.stays for ct in s.cts for finding in ct.alarms)
        stay, ct, finding = pick(ringing, which) or (None, None, None)
        if person := stay and pick(self.in_charge(stay), who):
            self.pass_time()
            self.post(person, f"reports/{ct.alarms.pop(finding)}/acknowledge/")
