"""Admit the scans that `--scans` names, each as a patient with a fictional story."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from django.utils import timezone

from backend.accounts.models import User
from backend.demo.cases import CASES, write_chart
from backend.demo.scans import upload
from backend.patients.identity import patient_register
from backend.patients.models import Patient, Sex
from backend.patients.numbers import number_key
from backend.scans.identity import as_json, names_in
from inference import Refusal
from inference.reading.identity import Identity
from inference.reading.opening import open_scan

# The name on the chart may be a real person's, so the chart must say what is not theirs.
MADE_UP = "The scan is real. The symptoms, signs and results are fictional."


def admit_all(path: Path, say: Callable[[str], None]) -> None:
    """Each scan gets a chart that matches its header. One that has a chart already is left out."""
    triage = User.objects.get(username="triage")
    for count, (scan, identity) in enumerate(_find_scans(path, say)):
        number = as_json(identity)["record_number"][:64] or scan.name[:64]
        if Patient.objects.filter(number_key=number_key(number)).exists():
            continue
        episode = _register(triage, number, identity).episodes.get()
        case = CASES[count % len(CASES)]
        write_chart(triage, episode, replace(case, condition=f"{case.condition} {MADE_UP}"))
        upload(triage, episode, scan)
        say(f"Queued {scan.name}.")


def _register(triage: User, number: str, identity: Identity) -> Patient:
    """What the header lacks is made up."""
    shown = as_json(identity)
    family_name, _, given_name = (names_in(shown) or ["Anonymous"])[0].partition(", ")
    year = timezone.localdate().year - (identity.age_years or 50)
    return patient_register(
        triage,
        record_number=number,
        family_name=family_name,
        given_name=given_name,
        birth_date=identity.birth_date or date(year, 1, 1),
        sex=shown["sex"] or Sex.UNKNOWN,
    )


def _find_scans(path: Path, say: Callable[[str], None]) -> Iterator[tuple[Path, Identity]]:
    """`path` itself if it is one patient's scan, or else each scan directly inside it."""
    try:
        yield path, _identity(path)
    except Refusal as whole:
        inside = sorted(path.iterdir()) if path.is_dir() else []
        scans = [
            p for p in inside if p.is_dir() or p.name.lower().endswith((".zip", ".nii", ".gz"))
        ]
        if not scans:
            say(f"Skipped {path.name}: {whole}")
        for scan in scans:
            try:
                yield scan, _identity(scan)
            except Refusal as refusal:
                say(f"Skipped {scan.name}: {refusal}")


def _identity(path: Path) -> Identity:
    with warnings.catch_warnings(action="ignore"), open_scan(path) as source:
        return source.identity
