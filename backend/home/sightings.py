"""Who has opened what on the patient's page. Each carer is counted apart from the patient."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from backend.audit.trail import record
from backend.home.models import Pass, Sighting
from backend.patients.changes import holding, publish
from backend.patients.models import Episode, Patient


def seen_by(held: Pass) -> set[UUID]:
    """The ids of what this person has opened. The patient's carry over to a new slip."""
    theirs = Sighting.objects.filter(held__patient=held.patient_id)
    theirs = theirs.filter(held=held) if held.carer_name else theirs.filter(held__carer_name="")
    return set(theirs.values_list("subject_id", flat=True))


def sightings_of(patient: Patient) -> dict[UUID, list[Sighting]]:
    """By the id of what was opened, each list with the earliest first."""
    found = defaultdict(list)
    for one in Sighting.objects.filter(held__patient=patient).select_related("held"):
        found[one.subject_id].append(one)
    return found


def note_seen(held: Pass, subject_ids: Iterable[UUID]) -> None:
    """Record that this person opened these, and refresh open charts. No rule needs to run."""
    with holding(held):
        fresh = [Sighting(held=held, subject_id=pk) for pk in set(subject_ids) - seen_by(held)]
        record(held.holder, "news_open", *Sighting.objects.bulk_create(fresh))
        publish(Episode.current_of(held.patient))
