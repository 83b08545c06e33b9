"""What must hold after every step, and what must agree at the end of a sequence."""

import html
import io
import re
import sys

from django.urls import resolve
from hypothesis.stateful import invariant
from pypdf import PdfReader

from backend.accounts.models import User
from backend.inbox.models import Notification
from backend.pathway.models import Standing
from backend.patients.models import Episode, Task
from backend.referrals.models import Bed, Meeting, Referral
from backend.reports.models import Report
from backend.reports.selectors import critical_findings
from backend.scans.models import Scan
from inference.result import worded
from tests.backend.sequences.charting import Charting
from tests.backend.sequences.hospital import Hospital
from tests.backend.sequences.model import UNDER_WAY, URGENCIES
from tests.backend.world import Person

SIGNED = ("stage", "lobe_scores", "summary", "findings", "critical_finding", "patient_message")
LABELS = {"unassessed": "Not yet assessed"}


def can_open(user, url):
    found = resolve(url)
    models = {"episode": Episode, "referral": Referral, "scan": Scan, "meeting": Meeting}
    if model := models.get(found.url_name):
        return model.visible_to(user).filter(**found.kwargs).exists()
    return {"tasks": user.is_clinician, "portal": not user.is_staff}.get(
        found.url_name, user.is_admin
    )


def words_of(page):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page)).split())


class Checks(Charting):
    checked_at = None

    @invariant()
    def everything_holds(self):
        """One invariant, so that the model settles once and before any check."""
        if self.checked_at == self.now:  # The rule found nothing to act on.
            return
        Hospital.steps, self.checked_at = Hospital.steps + 1, self.now
        self.let_model_settle()
        self.urgency_and_the_ct_match_the_model()
        self.each_task_is_due_and_has_one_owner_who_can_open_it()
        self.no_notice_leads_nowhere_or_asks_for_what_is_done()
        self.findings_stand_and_what_was_signed_is_unchanged()
        self.referrals_are_owned_and_beds_add_up()

    def urgency_and_the_ct_match_the_model(self):
        listed = {row["id"]: row for row in self.reader.get("episodes/")["results"]}
        assert {pk for pk, row in listed.items() if not row["closed_at"]} == {
            s.id for s in self.open_stays
        }
        ordered_by = dict(Standing.objects.values_list("pk", "urgency"))
        for stay in self.stays:
            row, (urgency, total) = listed[stay.id], stay.severity(self.now)
            assert (row["urgency"], row["news2"] and row["news2"]["total"]) == (urgency, total)
            assert {str(pk): one for pk, one in ordered_by.items()}[stay.id] == urgency
            assert (row["patient"], set(row["allergies"].split())) == (
                stay.chart.id,
                stay.chart.allergies,
            )
            ct, signed = stay.standing_ct(), stay.standing_ct(lambda one: one.reports)
            assert (row["ct"]["scan"], row["ct"]["report"]) == (
                ct and ct.id,
                signed and signed.reports[-1]["id"],
            )
            is_ringing = any(ct.alarms for one in self.stays_of(stay.chart) for ct in one.cts)
            assert row["ct"]["has_critical_finding"] == is_ringing

    def each_task_is_due_and_has_one_owner_who_can_open_it(self):
        tasks, stays = list(Task.open().select_related("owner")), {s.id: s for s in self.stays}
        due = sorted(
            (stay.id, kind)
            for stay in self.stays
            for kind in stay.tasks(self.now, self.has_died(stay.chart))
        )
        assert sorted((str(task.episode_id), task.kind) for task in tasks) == due
        for task in tasks:
            stay = stays[str(task.episode_id)]
            party = stay.referral.team if task.kind.endswith("referral") else self.party(stay)
            people = [one.user for one in self.staff[party] or self.staff["triage"]]
            assert task.due_at > self.now
            if task.kind == "read_scan":
                assert task.owner.role == "radiologist"
            elif task.kind in ("todo", "phone_family"):  # These stay with whoever still sees them.
                assert task.owner or not people
            else:
                assert task.owner in (people or [None])
            assert not task.owner or (
                task.owner.is_active and can_open(task.owner, task.get_absolute_url())
            )
            if not self.staff[party] and task.kind not in ("read_scan", "todo", "phone_family"):
                assert any("Nobody is left" in line for line in self.world.admin.inbox())

    def no_notice_leads_nowhere_or_asks_for_what_is_done(self):
        for user, url in self.links():
            assert can_open(user, url), (user.username, url)
        done = Task.objects.exclude(closed_at=None)
        assert not Notification.objects.filter(task_id__in=done, read_at=None).exists()

    def links(self):
        linked = Notification.objects.filter(recipient__is_active=True).exclude(url="")
        users = User.objects.in_bulk(linked.values_list("recipient", flat=True))
        return [(users[pk], url) for pk, url in set(linked.values_list("recipient", "url"))]

    def findings_stand_and_what_was_signed_is_unchanged(self):
        stored = {str(row["id"]): row for row in Report.objects.values("id", *SIGNED)}
        for chart in self.charts:
            cts = [ct for stay in self.stays_of(chart) for ct in stay.cts]
            ringing = {pk for ct in cts for pk in ct.alarms.values()}
            assert {str(report.pk) for report in critical_findings(chart.id)} == ringing
            for ct in (one for one in cts if one.reports):
                for report in ct.reports:
                    assert all(stored[report["id"]][name] == report[name] for name in SIGNED)
                if ct.status == "ready":
                    assert worded(Scan.objects.get(pk=ct.id).result) == ct.signed_result

    def referrals_are_owned_and_beds_add_up(self):
        stored = {str(one.pk): one for one in Referral.objects.select_related("owner")}
        referrals = [(stay, one) for stay in self.stays for one in stay.referrals]
        assert {one.id: one.state for _, one in referrals} == {
            pk: one.state for pk, one in stored.items()
        }
        for stay, referral in referrals:
            if referral.state in UNDER_WAY:
                members, ours = [one.user for one in self.staff[referral.team]], stored[referral.id]
                assert ours.owner in (members or [None])
                if (urgency := stay.severity(self.now)[0]) in ("urgent", "emergency"):
                    assert URGENCIES.index(ours.urgency) >= URGENCIES.index(urgency)
        held = Bed.objects.exclude(held_for=None).values_list("held_for", flat=True)
        assert set(map(str, held)) == {one.id for _, one in referrals if one.has_bed}
        assert Bed.free().count() + len(held) == Bed.objects.count()

    def teardown(self):
        try:
            if sys.exception() is None:  # Or a step has failed, and left the model half changed.
                self.every_link_opens()
                for stay in self.stays:
                    self.staff_views_agree(stay)
                    self.the_patient_sees_only_what_was_released(stay)
        finally:
            super().teardown()

    def every_link_opens(self):
        people = {}
        for user, url in self.links():
            if user.can_sign_in:
                people.setdefault(user, people.get(user) or Person(user)).page(url)

    def staff_views_agree(self, stay):
        urgency, total = stay.severity(self.now)
        label, signed = (
            LABELS.get(urgency, urgency.title()),
            stay.standing_ct(lambda ct: ct.reports),
        )
        report = signed and signed.reports[-1]
        findings = {
            text for one in self.stays_of(stay.chart) for ct in one.cts for text in ct.alarms
        }
        chart = words_of(self.reader.page(f"/episodes/{stay.id}/"))
        assert f"Urgency {label} NEWS2" in chart
        assert total is None or re.search(
            rf"Urgency {label} NEWS2 (· scale 2 )?(incomplete, at least )?{total} ", chart
        )
        assert all(f"Critical finding: {text} Not acknowledged" in chart for text in findings)
        if not stay.closed and (person := next(iter(self.staff[self.party(stay)]), None)):
            page = person.page("/ward/" if stay.team else "/worklist/")
            row = words_of(next(one for one in page.split("<li") if f"/episodes/{stay.id}/" in one))
            assert re.search(rf"NEWS2 .* {label}\b", row)
            assert ("Critical finding" in row) == bool(findings)
            assert re.findall(r"(\w+), signed", row) == (
                [report["stage"].title()] if report else []
            )
        if report:
            fhir = self.reader.api.get(f"/fhir/DiagnosticReport/{signed.id}").json()
            assert fhir["conclusionCode"][0]["coding"][0]["code"] == report["stage"]
            assert report["findings"] in fhir["conclusion"]
            assert report["findings"] in chart
        if referral := stay.referral:
            sheet = self.reader.get(f"referrals/{referral.id}/")
            pages = PdfReader(
                io.BytesIO(self.reader.download(f"/api/v1/referrals/{referral.id}.pdf"))
            ).pages
            paper = " ".join(" ".join(page.extract_text() for page in pages).split())
            assert f"The patient now {label}" in paper
            assert all(word in paper for word in findings | stay.chart.allergies)
            assert set(re.findall(r"Jargon\d+", paper)) == (
                {report["findings"]} if report else set()
            )
            task = self.reader.api.get(f"/fhir/Task/{referral.id}").json()
            assert task["priority"].replace("stat", "emergency") == sheet["urgency"]

    def the_patient_sees_only_what_was_released(self, stay):
        if not (patient := self.slip(stay)):
            return
        overview, page = patient.get("my/"), patient.page("/my/")
        ct = stay.standing_ct(lambda one: one.reports and one.reports[-1]["released_at"])
        expected = {ct.reports[-1]["patient_message"]} if ct else set()
        for view in (str(overview), page):
            assert set(re.findall(r"Message\d+", view)) == expected
            assert not re.search("Jargon|Pneumothorax|Embolism|Someone else", view)
        assert not (overview["result"] and overview["result_withdrawn"])
        has_ended = overview["steps"][-1]["title"] in (
            "You have gone home",
            "Your care goes on elsewhere",
            "We are watching over you at home",
            "Monitoring at home has ended",
        )
        assert has_ended == bool(stay.closed)
