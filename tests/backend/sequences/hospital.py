"""What every rule of the machine builds on: the people, the clock and the model's patients."""

import json
from datetime import UTC, date, datetime, timedelta
from itertools import count

import time_machine
from django.db import connection, transaction
from django.utils import timezone
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine

from backend.pathway.clock import settle_due
from backend.patients.models import Event
from tests.backend.sequences.model import Chart, Stay
from tests.backend.world import World

START = datetime(2026, 3, 1, 10, tzinfo=UTC)
ADULT, ALMOST_16, CHILD = date(1970, 5, 17), date(2010, 3, 2), date(2019, 1, 1)
ANY = st.integers(0, 5)  # Picks from whatever there is, by `pick`


def pick(options, number):
    options = list(options)
    return options[number % len(options)] if options else None


class Hospital(RuleBasedStateMachine):
    steps = 0  # Over all sequences

    def __init__(self):
        super().__init__()
        self.savepoint, self.travel = (
            transaction.savepoint(),
            time_machine.travel(START, tick=False),
        )
        self.world = world = World(self.travel.start())
        world.home.update(time_zone="UTC")
        self.numbers, self.merges, self.slips = count(1), [], {}
        self.teams = {"covid": world.covid, "other": world.other}
        self.reader = world.radiologist  # Who never leaves, and through whom everything is checked
        self.readers = [self.reader, world.hire("second", "radiologist", world.home)]
        # By party. Whoever leaves goes from here.
        self.staff = {
            "triage": [world.triage, world.hire("nurse", "triage", world.home)],
            "covid": [world.team, world.lead],
            "other": [world.outsider],
        }
        chart = Chart(str(world.episode.patient_id), "R-100", ADULT)
        self.stays = [Stay(str(world.episode.pk), chart, START)]

    def teardown(self):
        try:
            connection.check_constraints()
        finally:
            self.travel.stop()
            transaction.savepoint_rollback(self.savepoint)

    @property
    def now(self):
        return timezone.now()

    @property
    def open_stays(self):
        return [stay for stay in self.stays if not stay.closed]

    @property
    def charts(self):
        return list(dict.fromkeys(stay.chart for stay in self.stays))

    def stays_of(self, chart):
        """The newest first."""
        return sorted((s for s in self.stays if s.chart is chart), key=lambda s: s.opened)[::-1]

    def current(self, stay):
        """Itself while it is open, or else the patient's open one, or else one that has a plan."""
        theirs = self.stays_of(stay.chart)
        in_turn = (*(s for s in (stay, *theirs) if not s.closed), *(s for s in theirs if s.plan))
        return next(iter(in_turn), None)

    def party(self, stay):
        current = self.current(stay)
        return (current and (current.plan.team if current.closed else current.team)) or "triage"

    def has_died(self, chart):
        fatal = next((stay for stay in self.stays_of(chart) if stay.outcome == "died"), None)
        return bool(fatal) and self.stays_of(chart)[0].opened < fatal.closed

    def in_charge(self, stay):
        return self.staff[self.party(stay)] or self.staff["triage"]

    def unique(self, word):
        return f"{word}{next(self.numbers):03}"

    def pass_time(self, span=timedelta(seconds=1)):
        self.let_model_settle()
        self.world.clock.shift(span)
        settle_due()
        self.let_model_settle()

    def let_model_settle(self):
        for stay in self.stays:
            stay.notice_worsening(self.now)
            stay.must_phone &= self.has_died(stay.chart)
            for request in (one for one in stay.requests if not one.is_cancelled):
                request.find_answer(stay.cts)
                request.is_cancelled = bool(stay.closed) and not request.ct
            if stay.plan:
                self._watch(stay, stay.plan)

    def _watch(self, stay, plan):
        theirs, now = self.stays_of(stay.chart), self.now
        taken = [one["at"] for other in theirs for one in other.readings if one["is_measured"]]
        due = plan.due_after(
            max(filter(None, (plan.started, plan.called, *taken, *(s.closed for s in theirs))))
        )
        is_awaited = due < plan.ends and all(other.closed for other in theirs)
        is_noticed = plan.is_missed or 8 <= now.hour < 20
        plan.is_missed = is_awaited and is_noticed and now >= due + timedelta(hours=2)
        has_moved_on = any(s.outcome == "admitted" and s.closed > plan.started for s in theirs)
        if has_moved_on or self.has_died(stay.chart) or (now >= plan.ends and not is_awaited):
            stay.plan = None

    def post(self, person, path, /, **fields):
        """It must succeed. Every third is sent twice, as over a bad connection."""
        number = next(self.numbers)

        def send():
            body, key = json.dumps(fields, default=str), {"Idempotency-Key": f"key-{number}"}
            response = person.api.post(f"/api/v1/{path}", body, "application/json", headers=key)
            assert response.status_code < 300, (path, response.status_code, response.content)
            return response.json() if response.content else {}

        answer = send()
        if number % 3 == 0:
            events = Event.objects.count()
            assert (send().get("id"), Event.objects.count()) == (answer.get("id"), events)
        return answer

    def edit(self, person, path, action, /, **fields):
        return self.post(
            person, f"{path}/{action}/", version=person.get(f"{path}/")["version"], **fields
        )
