"""Read patients' snapshots. It takes the same few queries for one patient as for many."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import islice, starmap
from typing import Any
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

from backend.accounts.roster import Party, Roster
from backend.accounts.rosters import load_roster
from backend.pathway import queries
from backend.pathway.rules import snapshot as shot
from backend.pathway.rules.snapshot import Snapshot, Subject
from backend.pathway.rules.worsening import ALERTED_SCORE_LASTS
from backend.patients.models.patient import label_of
from backend.patients.task_kinds import SUBJECTS, TaskKind

Row = tuple[Any, ...]


def load(patient_ids: Collection[UUID], now: datetime) -> list[Snapshot]:
    """Call this while holding the patients. A chart that was merged away has no snapshot."""
    patients: dict[UUID, shot.Patient] = {}
    patient_of: dict[UUID, UUID] = {}
    parts: dict[UUID, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for patient, episode, stay, standing in map(_episode, queries.episodes(patient_ids)):
        patients[patient.id], patient_of[episode.id] = patient, patient.id
        parts[patient.id]["episodes"].append(episode)
        parts[patient.id]["stays"].append(stay)
        parts[patient.id]["standings"] += filter(None, [standing])
    ids = list(patient_of)
    found_by_name: dict[str, Iterator[Any]] = {
        "sets": starmap(shot.Observation, queries.sets(ids)),
        "results": starmap(shot.Result, queries.results(ids)),
        "alerts": starmap(shot.Alert, queries.alerts(ids, now - ALERTED_SCORE_LASTS)),
        "tasks": map(_task, queries.tasks(ids)),
        "referrals": map(_referral, queries.referrals(ids)),
        "scans": _with_last_reports(starmap(shot.Scan, queries.scans(ids))),
        "waiting": starmap(_waiting, queries.waiting(ids)),
        "plans": starmap(shot.Plan, queries.plans(ids)),
        "grants": starmap(shot.Grant, queries.grants(ids, now)),
        "followers": starmap(shot.Follower, queries.followers(ids, now)),
    }
    for name, found in found_by_name.items():
        for record in found:
            parts[patient_of[record.episode_id]][name].append(record)
    roster = _roster(patients.values(), parts.values())
    records: Any = {
        pk: {name: tuple(rows) for name, rows in of.items()} for pk, of in parts.items()
    }
    return [Snapshot(uuid4(), patient, roster, **records[pk]) for pk, patient in patients.items()]


def _episode(row: Row) -> tuple[shot.Patient, shot.Episode, shot.Stay, shot.Standing | None]:
    values = iter(row)
    episode = shot.Episode(*islice(values, len(queries.EPISODE)))
    stands = list(islice(values, len(queries.STANDING)))
    stay = shot.Stay(episode.stay_id, *islice(values, len(queries.STAY)))
    pk, home, zone, *details, family_name, given_name, number = values
    label = label_of(family_name, given_name, number)
    patient = shot.Patient(pk, label, home, ZoneInfo(zone), *details)
    return patient, episode, stay, shot.Standing(*stands) if stands[0] else None


def _task(row: Row) -> shot.Task:
    values = dict(zip(queries.TASK, row, strict=False))
    values["tried"] = tuple(values["tried"])
    about = zip(SUBJECTS, row[len(queries.TASK) :], strict=True)
    subject = next((Subject(name, pk) for name, pk in about if pk), None)
    if values["kind"] == TaskKind.TODO:
        subject = Subject("task", values["id"])
    return shot.Task(**values, subject=subject)


def _referral(row: Row) -> shot.Referral:
    *own, facility, is_team, phone = row
    values = dict(zip(queries.REFERRAL, own, strict=True))
    team = values["team_id"]
    receivers = Party(facility, team if is_team else None) if team else None
    return shot.Referral(**values, receivers=receivers, phone=phone or "")


def _with_last_reports(scans: Iterator[shot.Scan]) -> Iterator[shot.Scan]:
    return iter({scan.id: scan for scan in scans}.values())


def _waiting(name: str, pk: UUID, kind: Any, *rest: Any) -> shot.Waiting:
    return shot.Waiting(kind, Subject(name, pk), *rest)


def _roster(patients: Collection[shot.Patient], parts: Collection[dict[str, list[Any]]]) -> Roster:
    """Everyone who has, or may be given, something of these patients'."""

    def ids(name: str, *kinds: str) -> set[UUID]:
        found = (getattr(row, name) for of in parts for kind in kinds for row in of.get(kind, ()))
        return set(filter(None, found))

    return load_roster(
        facility_ids={one.facility_id for one in patients} | ids("facility_id", "stays"),
        team_ids=ids("team_id", "stays", "referrals", "plans"),
        user_ids=ids("owner_id", "tasks", "referrals")
        | ids("lead_id", "stays")
        | ids("sender_id", "referrals")
        | ids("person_id", "waiting"),
    )
