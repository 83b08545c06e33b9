"""Take back the dates that a fast clock gave, where they decide what came after what."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Model

from backend.home.models import Message, Pass
from backend.inbox.models import Notification
from backend.patients.models import Episode, Event, Merge, Stay
from backend.referrals.models import Referral
from backend.scans.models import CtRequest, Scan

# Each model, the path from it to its patient, and the columns that put its rows in order.
ORDERING: tuple[tuple[type[Model], str, tuple[str, ...]], ...] = (
    (Episode, "patient", ("created_at", "closed_at")),
    (Stay, "episode__patient", ("began_at", "ended_at")),
    (Merge, "kept", ("created_at",)),
    (Event, "episode__patient", ("created_at",)),
    (Referral, "episode__patient", ("created_at", "sent_at")),
    (CtRequest, "episode__patient", ("created_at",)),
    (Scan, "episode__patient", ("created_at",)),
    (Pass, "patient", ("created_at",)),
    (Message, "patient", ("created_at",)),
    (Notification, "about", ("created_at",)),
)


def bring_back_dates(patient_id: UUID, now: datetime) -> None:
    """Move dates in the future to just before `now`, keeping their order. Lock the patient first.

    Otherwise an episode that ended by the fast clock would seem later than the next one. The audit
    trail keeps the times that the clock showed.
    """
    ahead = [
        (model, column, pk, at)
        for model, path, columns in ORDERING
        for column in columns
        for pk, at in model._base_manager.filter(
            **{path: patient_id, f"{column}__gt": now}
        ).values_list("pk", column)
    ]
    latest_first = sorted({at for *_, at in ahead}, reverse=True)
    brought_to = {at: now - timedelta(microseconds=n) for n, at in enumerate(latest_first, 1)}
    for model, column, pk, at in ahead:
        model._base_manager.filter(pk=pk).update(**{column: brought_to[at]})
