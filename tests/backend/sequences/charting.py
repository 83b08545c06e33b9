"""Rules for the desk, the bedside and home."""

import re
from datetime import timedelta

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from backend.patients.models import Task
from backend.portal.models import Pass
from tests.backend.sequences.hospital import ADULT, ALMOST_16, ANY, CHILD, Hospital, pick
from tests.backend.sequences.model import ADVICE, Chart, Stay, advice_for, united_knowledge
from tests.backend.world import Person

# The normal value first, then both sides of the edges that matter.
VALUES = {
    "respiration": [16, 8, 11, 21, 25, 31],
    "spo2": [98, 95, 94, 92, 91, 89, 87],
    "on_oxygen": [False, True],
    "systolic": [120, 110, 100, 70, 220],
    "pulse": [70, 40, 50, 91, 111, 131],
    "consciousness": ["alert", "confused", "pain", "unresponsive"],
    "temperature": [37, 35, 38.1, 39.1],
}
NORMAL = {sign: values[0] for sign, values in VALUES.items()}
SOME_SIGNS = st.lists(
    st.sampled_from([(s, v) for s in VALUES for v in VALUES[s]]), min_size=1, max_size=4
).map(dict)
JUDGEMENTS = [
    *(
        (name, yes)
        for name in ("pregnant", "distress", "critical", "spo2_scale_2", "pneumonia")
        for yes in (True, False)
    ),
    *(("chosen_urgency", one) for one in ("routine", "urgent", "emergency", "")),
]
READINGS = [
    *({"spo2": value} for value in (98, 94, 88)),
    *({"pulse": value} for value in (70, 30, 120, 170)),
    *({name: True} for name in ("danger_signs", "feels_worse", "feels_better", "wants_call")),
    {"comment": "Slept badly"},
    {"temperature": 39.5},
]
RECORDS = ("sets", "cts", "referrals", "readings", "messages", "requests", "todos")


class Charting(Hospital):
    @initialize(born=st.sampled_from([ADULT, ALMOST_16, CHILD]))
    def second_patient(self, born):
        self.register(born)

    @rule(born=st.sampled_from([ADULT, ALMOST_16, CHILD]))
    def register(self, born):
        if len(self.open_stays) < 3 and (nurse := pick(self.staff["triage"], 0)):
            self.pass_time()
            name, number = self.unique("Fictional"), self.unique("N")
            made = self.post(
                nurse, "patients/", family_name=name, record_number=number, birth_date=born
            )
            self.stays.append(Stay(made["episodes"][0], Chart(made["id"], number, born), self.now))

    @rule(minutes=st.sampled_from([4, 11, 31, 61, 250, 730, 1500, 4400]))
    def time_passes(self, minutes):
        self.pass_time(timedelta(minutes=minutes))

    @rule(
        which=ANY,
        who=ANY,
        signs=SOME_SIGNS,
        is_full=st.booleans(),
        minutes_ago=st.sampled_from([0, 0, 20, 90, 800]),
    )
    def observe(self, which, who, signs, is_full, minutes_ago):
        stay = pick(self.open_stays, which)
        if person := stay and pick(self.in_charge(stay), who):
            self.pass_time()
            signs, at = (
                NORMAL | signs if is_full else signs,
                self.now - timedelta(minutes=minutes_ago),
            )
            fields = {name.replace("systolic", "blood_pressure"): v for name, v in signs.items()}
            made = self.post(person, f"episodes/{stay.id}/observations/", **fields, taken_at=at)
            stay.sets.append(signs | {"at": at, "entered": self.now, "id": made["id"]})

    @rule(which=ANY, entry=ANY)
    def strike_out(self, which, entry):
        stay = pick((one for one in self.open_stays if one.sets), which)
        if person := stay and pick(self.in_charge(stay), 0):
            self.pass_time()
            stay.sets.remove(mistake := pick(stay.sets, entry))
            self.post(person, f"observations/{mistake['id']}/strike-out/")

    @rule(which=ANY, judgement=st.sampled_from(JUDGEMENTS))
    def assess(self, which, judgement):
        stay = pick(self.open_stays, which)
        if person := stay and pick(self.in_charge(stay), 0):
            self.pass_time()
            self.edit(person, f"episodes/{stay.id}", "assess", **dict([judgement]))
            stay.known.update([judgement])

    @rule(which=ANY, ceiling=st.sampled_from(["full", "comfort", None]))
    def write_history(self, which, ceiling):
        stay = pick(self.open_stays, which)
        if person := stay and pick(self.in_charge(stay), 0):
            self.pass_time()
            stay.chart.allergies.add(self.unique("Allergen"))
            known = {"ceiling": ceiling} if ceiling else {}
            allergies = "\n".join(sorted(stay.chart.allergies))
            self.edit(person, f"episodes/{stay.id}", "edit", allergies=allergies, **known)
            self.post(
                person, f"episodes/{stay.id}/lab-results/", test="CRP", result=self.unique("")
            )
            stay.known |= known

    @rule(which=ANY, who=ANY)
    def review(self, which, who):
        stay = pick((one for one in self.stays if one.awaits_review), which)
        if person := stay and pick(self.in_charge(stay), who):
            self.pass_time()
            task = Task.open().get(episode=stay.id, kind="review")
            self.post(person, f"tasks/{task.pk}/review/", review="Seen")
            stay.awaits_review = False

    @rule(which=ANY, outcome=st.sampled_from(["home", "admitted", "died"]))
    def end(self, which, outcome):
        stay = pick(self.open_stays, which)
        if not (person := stay and pick(self.staff[self.party(stay)], 0)):
            return
        self.pass_time()
        path = f"episodes/{stay.id}/close/"
        for nurse in self.staff["triage"] if stay.team else []:
            assert nurse.attempt(path, outcome=outcome).status_code == 403
        self.post(person, path, outcome=outcome)
        self.ended(stay, outcome)

    def ended(self, stay, outcome):
        stay.closed, stay.outcome, stay.must_phone = self.now, outcome, outcome == "died"
        for referral in stay.referrals:
            referral.state = "cancelled" if referral is stay.referral else referral.state
            referral.stay_is_over, referral.has_bed = True, False

    @rule(which=ANY)
    def come_back(self, which):
        away = (c for c in self.charts if all(s.closed or s.team for s in self.stays_of(c)))
        if (chart := pick(away, which)) and (nurse := pick(self.staff["triage"], 0)):
            self.pass_time()
            made = self.post(nurse, f"patients/{chart.id}/episodes/")
            self.stays.append(Stay(made["id"], chart, self.now))

    @rule(which=ANY, born=st.sampled_from([None, ADULT, ALMOST_16, CHILD]))
    def correct_identity(self, which, born):
        if not ((chart := pick(self.charts, which)) and (nurse := pick(self.staff["triage"], 0))):
            return
        self.pass_time()
        number = chart.number if born else self.unique("N")
        for ct in (ct for stay in self.stays_of(chart) for ct in stay.cts):
            if ct.status == "ready" and ct.shown_number == chart.number != number:
                ct.status = "held"
        chart.number, chart.born = number, born or chart.born
        self.edit(
            nurse, f"patients/{chart.id}", "edit", record_number=number, birth_date=chart.born
        )

    @rule(which=ANY, other=ANY, left_open=ANY)
    def merge(self, which, other, left_open):
        duplicate = pick(self.charts, which)
        kept = pick((chart for chart in self.charts if chart is not duplicate), other)
        if not (kept and (nurse := pick(self.staff["triage"], 0))):
            return
        ours, theirs = ([s for s in self.stays_of(c) if not s.closed] for c in (kept, duplicate))
        rivals = ours + theirs if ours and theirs else []
        if sum(stay.team is not None for stay in rivals) > 1:
            return
        self.pass_time()
        host, named = (
            pick(rivals, left_open),
            {"record_number": kept.number, "is_right_chart": True},
        )
        made = self.post(
            nurse,
            f"patients/{duplicate.id}/merge/",
            **named,
            reason="Twice",
            open_episode=host and host.id,
        )
        merge = {
            "id": made["id"],
            "kept": kept,
            "duplicate": duplicate,
            "moved": self.stays_of(duplicate),
            "host": host,
            "folded": [],
        }
        merge |= {
            "theirs_alone": duplicate.allergies - kept.allergies,
            "both": kept.allergies | duplicate.allergies,
        }
        kept.allergies = set(merge["both"])
        for stay in merge["moved"]:
            stay.chart = kept
        self._fold(rivals, merge)
        self.merges.append(merge)

    def _fold(self, rivals, merge):
        host, order = merge["host"], ["draft", "sent", "acknowledged", "accepted", "in_transit"]
        furthest = max(
            rivals,
            key=lambda s: 9 if s.team else order.index(s.referral.state) if s.referral else -1,
            default=None,
        )
        for stay in rivals:
            if stay is not furthest and (referral := stay.referral):
                referral.state, referral.has_bed = "cancelled", False
        for stay in (one for one in rivals if one is not host):
            before, host.known = host.known, united_knowledge(host.known, stay.known)
            merge["folded"].append((stay, before, dict(host.known)))
            host.awaits_review |= stay.awaits_review
            for kind in RECORDS:
                getattr(host, kind).extend(getattr(stay, kind))
            self.stays.remove(stay)
            if (slip := self.slips.get(stay.id)) and slip.api.get("/api/v1/my/").status_code == 200:
                assert re.search(f"{merge['kept'].number}|ring the ward", slip.page("/my/"))

    @rule(which=ANY)
    def undo_merge(self, which):
        latest = {merge["kept"]: merge for merge in self.merges}
        merge = pick((one for kept, one in latest.items() if kept in self.charts), which)
        if not (merge and (nurse := pick(self.staff["triage"], 0))):
            return
        self.pass_time()
        self.post(nurse, f"merges/{merge['id']}/undo/")
        self.merges.remove(merge)
        kept, duplicate, host = merge["kept"], merge["duplicate"], merge["host"]
        if host or any(not stay.closed for stay in merge["moved"]):
            duplicate.allergies |= kept.allergies - merge["both"]
        kept.allergies -= merge["theirs_alone"]
        for stay, before, joined in reversed(merge["folded"]):
            for name in [
                name for name in joined if (joined[name] or None) == (host.known.get(name) or None)
            ]:
                host.known[name] = before.get(name)
            for kind in RECORDS:
                held = getattr(host, kind)
                setattr(stay, kind, [one for one in getattr(stay, kind) if one in held])
                setattr(host, kind, [one for one in held if one not in getattr(stay, kind)])
            stay.before = ("routine", 0)
            self.stays.append(stay)
        for stay in merge["moved"]:
            stay.chart = duplicate
        for stay in filter(None, (host, *(one for one, *_ in merge["folded"]))):
            # The rules do not say which of them keeps a review that was due in both.
            stay.awaits_review = Task.open().filter(episode=stay.id, kind="review").exists()

    @rule(which=ANY)
    def erase(self, which):
        gone = (
            chart
            for chart in self.charts
            if all(stay.closed and not stay.plan for stay in self.stays_of(chart))
        )
        if len(self.charts) > 2 and (chart := pick(gone, which)):
            self.pass_time()
            self.post(self.world.admin, f"patients/{chart.id}/erase/", record_number=chart.number)
            theirs = {ct.id for stay in self.stays_of(chart) for ct in stay.cts}
            self.stays = [stay for stay in self.stays if stay.chart is not chart]
            for stay in self.stays:
                stay.cts[:] = [ct for ct in stay.cts if ct.rightful().id not in theirs]

    def slip(self, stay):
        """The holder of one that works, printing it if need be. None if that cannot be done."""
        if self.has_died(stay.chart):
            return None
        slip = self.slips.get(stay.id)
        if slip and slip.api.get("/api/v1/my/").status_code == 200:
            return slip
        if not (nurse := pick(self.staff["triage"], 0)):
            return None
        made = self.post(nurse, f"episodes/{stay.id}/slip/")
        self.slips[stay.id] = Person(Pass.objects.get(pk=made["id"]).holder)
        return self.slips[stay.id]

    @rule(which=ANY, parts=st.lists(st.sampled_from(READINGS), min_size=1, max_size=2))
    def send_reading(self, which, parts):
        self.pass_time()
        stay, sent = pick(self.stays, which), parts[0] | parts[-1]
        if not (patient := self.slip(stay)):
            return
        made, watched = self.post(patient, "home-readings/new/", **sent), self.current(stay)
        advice = advice_for(sent, stay.chart.is_child((watched or stay).closed or self.now))
        assert made["advice"] == advice
        shown = patient.get("my/")
        assert ADVICE.index(shown["advice"] or "carry_on") >= ADVICE.index(advice)
        assert shown["is_watched"] == bool(watched)
        kinds = {
            "home_alert": advice != "carry_on",
            "ring_patient": "wants_call" in sent,
            "answer_message": "comment" in sent,
        }
        task = watched and next((kind for kind, applies in kinds.items() if applies), None)
        is_measured = bool(sent.keys() & {"spo2", "pulse", "temperature"})
        (watched or stay).readings.append(
            {
                "id": made["id"],
                "task": task,
                "answered": False,
                "at": self.now,
                "is_measured": is_measured,
            }
        )

    @rule(which=ANY, who=ANY)
    def answer_reading(self, which, who):
        waiting = (
            (s, r) for s in self.stays for r in s.readings if r["task"] and not r["answered"]
        )
        stay, reading = pick(waiting, which) or (None, None)
        if person := stay and pick(self.in_charge(stay), who):
            self.pass_time()
            self.post(person, f"home-readings/{reading['id']}/answer/", answer="Rang them")
            reading["answered"] = True
