"""Rules for the ward's tasks, its meeting, and the time at home."""

from datetime import UTC, datetime, time, timedelta

from hypothesis import strategies as st
from hypothesis.stateful import rule

from backend.patients.models import Task
from tests.backend.sequences.charting import Charting
from tests.backend.sequences.hospital import ANY, pick
from tests.backend.sequences.model import Plan


class Later(Charting):
    @rule(which=ANY, who=ANY, hours=st.sampled_from([1, 100]))
    def give_task(self, which, who, hours):
        stay = pick(self.open_stays, which)
        if people := stay and self.in_charge(stay):
            self.pass_time()
            task = {
                "what": "Gases",
                "owner": pick(people, who).user.pk,
                "due_at": self.now + timedelta(hours=hours),
            }
            self.post(people[0], f"episodes/{stay.id}/notes/", text="Seen")
            stay.todos.append(self.post(people[0], f"episodes/{stay.id}/tasks/", **task)["id"])

    @rule(which=ANY, who=ANY)
    def tick_off(self, which, who):
        tasks = Task.open().filter(kind__in=["todo", "phone_family", "missed_reading"])
        task = pick(tasks.order_by("created_at", "kind"), which)
        stay = task and next(one for one in self.stays if one.id == str(task.episode_id))
        if person := stay and pick(self.in_charge(stay), who):
            self.pass_time()
            self.post(person, f"tasks/{task.pk}/done/", review="Done")
            if task.kind == "todo":
                stay.todos.remove(str(task.pk))
            elif task.kind == "phone_family":
                stay.must_phone = False
            else:
                stay.plan.called = self.now

    @rule(which=ANY, who=ANY)
    def hold_meeting(self, which, who):
        stay = pick((one for one in self.open_stays if one.team), which)
        if person := stay and pick(self.staff[stay.team], who):
            self.pass_time()
            case = self.post(person, f"episodes/{stay.id}/cases/", question="Steroids?")
            meeting = self.post(person, f"teams/{self.teams[stay.team].pk}/meetings/")
            self.post(person, f"cases/{case['id']}/decide/", decision="Yes", tasks="Prescribe")
            self.post(person, f"meetings/{meeting['id']}/end/")
            stay.todos.append(str(Task.objects.filter(kind="todo").latest("created_at").pk))

    @rule(which=ANY, team=st.sampled_from(["covid", "other"]), days=st.sampled_from([2, 60]))
    def discharge(self, which, team, days):
        stay = pick(self.open_stays, which)
        if not (stay and self.staff[team] and (person := pick(self.staff[self.party(stay)], 0))):
            return
        self.pass_time()
        until = self.now.date() + timedelta(days)
        plan = {"team": self.teams[team].pk, "times_a_day": 1, "until": until}
        self.post(person, f"episodes/{stay.id}/discharge/", summary="Pneumonia", **plan)
        self.ended(stay, "home")
        for other in self.stays_of(stay.chart):
            other.plan = None
        pk = self.reader.listed(f"monitoring-plans/?episode={stay.id}")[0]["id"]
        stay.plan = Plan(pk, team, self.now, datetime.combine(until + timedelta(1), time(), UTC))

    @rule(which=ANY)
    def end_plan(self, which):
        self.pass_time()
        stay = pick((one for one in self.stays if one.plan), which)
        if person := stay and pick(self.staff[stay.plan.team], 0):
            self.post(person, f"monitoring-plans/{stay.plan.id}/end/", ending="recovered")
            stay.plan = None

    @rule(which=ANY)
    def write_to_the_team(self, which):
        self.pass_time()
        stay = pick(self.stays, which)
        watched = next(
            iter(s for s in self.stays_of(stay.chart) if not s.closed), self.current(stay)
        )
        if watched and len(watched.messages) < 10 and (patient := self.slip(stay)):
            watched.messages.append(self.post(patient, "messages/new/", text="Hello")["id"])

    @rule(which=ANY, who=ANY)
    def answer_message(self, which, who):
        self.pass_time()
        stay = pick((one for one in self.stays if one.messages), which)
        if person := stay and pick(self.in_charge(stay), who):
            self.post(person, f"messages/{stay.messages.pop()}/answer/", text="Hello")
