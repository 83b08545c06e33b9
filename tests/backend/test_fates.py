"""What becomes of every kind of task and record when something happens to the patient.

The patient lies on the Covid ward at North, unless the task can only arise at home or after a
death. A discharge is to the Other team's plan, and a return follows such a discharge.
"""

import pytest
from django.apps import apps

from backend.patients.models import Episode, PatientRecord, Task
from backend.patients.models.episode import InEpisode
from backend.patients.task_kinds import KINDS, Fate, TaskKind
from tests.backend.world import NEWS2_OF_8

MOOT, NA = "moot", None  # Or else the username of its owner afterwards
EVENTS = ("transfer", "return", "handover", "merge", "undo", "discharge", "death")
# ruff: noqa: E501
# fmt: off
FATES = {
    #                        transfer       return         handover   merge          undo           discharge      death
    "review":               ("intensivist", MOOT,          "lead",    "team",        "team",        MOOT,          MOOT),
    "observations":         ("intensivist", MOOT,          "lead",    "team",        "team",        MOOT,          MOOT),
    "critical_finding":     ("intensivist", "triage",      "lead",    "team",        "team",        "outsider",    "triage"),
    "critical_result":      ("intensivist", "triage",      "lead",    "team",        "team",        "outsider",    MOOT),
    "acknowledge_referral": ("done",        MOOT,          "relief",  "intensivist", "intensivist", MOOT,          MOOT),
    "decide_referral":      ("done",        MOOT,          "relief",  "intensivist", "intensivist", MOOT,          MOOT),
    "home_alert":           ("intensivist", "triage",      "lead",    "team",        "team",        "outsider",    MOOT),
    "ring_patient":         ("intensivist", "triage",      "lead",    "team",        "team",        "outsider",    MOOT),
    "answer_message":       ("intensivist", "triage",      "lead",    "team",        "team",        "outsider",    MOOT),
    "take_ct":              ("intensivist", MOOT,          "lead",    "team",        "team",        MOOT,          MOOT),
    "read_scan":            ("radiologist", "radiologist", "second",  "radiologist", "radiologist", "radiologist", MOOT),
    "tell_result":          ("intensivist", "triage",      "lead",    "team",        "team",        "outsider",    MOOT),
    "recall":               ("intensivist", "triage",      "lead",    "team",        "team",        "outsider",    MOOT),
    "todo":                 ("intensivist", "triage",      "lead",    "team",        "team",        "outsider",    MOOT),
    "missed_reading":       (NA,            MOOT,          "lead",    "team",        "team",        NA,            MOOT),
    "phone_family":         (NA,            MOOT,          "lead",    "team",        "team",        NA,            NA),
}
# fmt: on


class Story:
    def __init__(self, world):
        self.world = world
        self.doctor = world.intensive_care()
        self.reliefs = {
            "team": world.lead,
            "intensivist": world.hire("relief", "team", world.north, world.icu),
            "radiologist": world.hire("second", "radiologist", world.home),
        }
        self.people = {
            "team": world.team,
            "intensivist": self.doctor,
            "radiologist": world.radiologist,
        }
        self.twin = world.register(record_number="R-200", family_name="Zorrilla")
        self.patient, self.onward = world.slip(), None
        self.path = f"episodes/{world.episode.pk}/"
        world.admit()

    def give_rise_to(self, kind):
        world, team = self.world, self.world.team
        if kind in ("review", "observations"):
            team.post(f"{self.path}observations/", **NEWS2_OF_8)
            if kind == "observations":
                team.post(f"tasks/{world.task('review').pk}/review/", review="Seen")
                world.wait(minutes=31)
        elif kind in ("acknowledge_referral", "decide_referral"):
            self.onward = world.refer_onward(team, world.icu)
            if kind == "decide_referral":
                self.doctor.post(f"{self.onward}acknowledge/")
        elif kind in ("missed_reading", "phone_family"):
            world.close(self.twin)
            world.wait_until(9)
            if kind == "phone_family":
                world.close(by=team, outcome="died")
            else:
                world.discharge(by=team)
                world.wait_until(12, days=1)
        else:
            {
                "critical_finding": lambda: world.sign(
                    world.analysed(), critical_finding="Embolism"
                ),
                "critical_result": lambda: team.post(f"{self.path}lab-panel/", potassium=7),
                "read_scan": world.analysed,
                "tell_result": lambda: world.sign(world.analysed(), release=False),
                "recall": lambda: world.sign(
                    world.analysed(), follow_up="CT", follow_up_on=world.day(90)
                ),
                "home_alert": lambda: self.patient.post("home-readings/new/", spo2=94),
                "ring_patient": lambda: self.patient.post(
                    "messages/new/", wants_call=True, phone="1"
                ),
                "answer_message": lambda: self.patient.post("messages/new/", text="Hello"),
                "take_ct": lambda: world.request_ct(by=team),
                "todo": lambda: world.set_task(team),
            }[kind]()

    def happens(self, event, owner="team"):
        world, is_open = self.world, self.world.chart()["closed_at"] is None
        if event == "transfer":
            referral = self.onward or world.refer_onward(world.team, world.icu)
            self.doctor.post(f"{referral}accept/")
            self.doctor.post(f"{referral}arrive/")
        elif event == "handover":
            world.hand_over(self.people[owner], self.reliefs[owner])
        elif event in ("merge", "undo"):
            merge = world.merge(
                world.episode, record_number="R-200", open_episode=self.twin.pk if is_open else None
            )
            if event == "undo":
                world.triage.post(f"merges/{merge['id']}/undo/")
        elif event == "death" and is_open:
            world.close(by=world.team, outcome="died")
        elif event == "death":
            plan = world.episode.monitoringplans.get()
            world.team.post(f"monitoring-plans/{plan.pk}/end/", ending="died")
        else:
            if is_open:
                world.discharge(by=world.team, team=world.other.pk)
            if event == "return":
                world.triage.post(
                    f"patients/{world.episode.patient_id}/episodes/", death_was_mistake=True
                )


def test_the_table_has_every_kind_and_agrees_with_what_each_declares():
    assert set(FATES) == set(TaskKind)
    for name, row in FATES.items():
        fates, kind = dict(zip(EVENTS, row, strict=True)), KINDS[name]
        assert (fates["death"] == MOOT) == (kind.on_death is Fate.ENDS)
        assert (fates["discharge"] == MOOT) == (kind.on_discharge is Fate.ENDS)
        assert fates["transfer"] is NA or (fates["transfer"] == "intensivist") == (
            kind.on_move is Fate.MOVES
        )


@pytest.mark.any_database  # The rules decide these, and they are pure.
@pytest.mark.parametrize(
    ("kind", "event", "fate"),
    [
        (kind, event, fate)
        for kind, row in FATES.items()
        for event, fate in zip(EVENTS, row, strict=True)
        if fate
    ],
)
def test_the_fate_of_a_task(world, kind, event, fate):
    story = Story(world)
    if (kind, event) == ("review", "transfer"):  # Sending the referral would answer it.
        story.onward = world.refer_onward(world.team, world.icu)
    story.give_rise_to(kind)
    before = world.task(kind)
    story.happens(event, before.owner.username)
    task = Task.objects.get(pk=before.pk)
    assert (task.outcome or task.owner.username) == fate
    assert task.due_at <= before.due_at
    assert Task.open().filter(kind=kind).count() == (not task.outcome)


@pytest.mark.parametrize(
    "kind", [name for name, kind in KINDS.items() if kind.on_merge is Fate.JOINS]
)
def test_two_tasks_that_a_merge_joins_become_one(world, kind):
    other = world.register()
    for episode in (world.episode, other):
        if kind == "take_ct":
            world.request_ct(episode=episode)
        elif kind != "phone_family":
            world.observe(NEWS2_OF_8, episode)
    for episode in (world.episode, other) if kind == "phone_family" else ():
        world.close(episode, outcome="died")
    world.wait(minutes=31)
    first = Task.open().filter(kind=kind).earliest("due_at", "created_at")
    assert Task.open().filter(kind=kind).count() == 2
    world.merge(other)
    assert Task.open().get(kind=kind).due_at == first.due_at


@pytest.mark.parametrize("event", EVENTS)
def test_no_record_is_lost_or_left_on_another_chart(world, event):
    story = Story(world)
    team, path = world.team, story.path
    for kind in ("review", "recall", "home_alert", "answer_message", "take_ct", "todo"):
        story.give_rise_to(kind)
    team.post(f"{path}notes/", text="Crackles")
    team.post(f"{path}medicines/", name="Doxycycline", dose="100 mg", allergies="None known")
    team.post(f"{path}lab-results/", test="CRP", result="80")
    team.post(f"{path}cases/", question="Drain?")
    team.attach(world.episode)
    world.episode.letters.create(author=team.user, summary="Fictional")
    world.episode.monitoringplans.create(
        team=world.covid, started_by=team.user, until=world.day(), ended_at=world.episode.created_at
    )
    peer = apps.get_model("exchange.Peer").objects.create(facility=world.home, ae_title="PACS")
    world.episode.pulls.create(peer=peer, study_uid="1.2", asked_by=team.user, due_at=None)
    models = [model for model in apps.get_models() if issubclass(model, InEpisode)]
    had = {
        model: list(model.objects.filter(episode=world.episode).values_list("pk", flat=True))
        for model in models
    }
    assert [model for model, pks in had.items() if not pks] == []

    story.happens(event)
    holder = Episode.objects.get(pk=story.twin.pk if event == "merge" else world.episode.pk)
    for model, pks in had.items():
        assert model.objects.filter(pk__in=pks, episode=holder).count() == len(pks), model
        if issubclass(model, PatientRecord):
            assert model.objects.filter(pk__in=pks, patient=holder.patient_id).count() == len(
                pks
            ), model
    assert story.patient.get("my/")["says_only_to_ring"] == (event == "death")
