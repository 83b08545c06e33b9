from django.db.models import Case, When

from backend.patients.severity import Urgency


def most_urgent_first(field: str = "urgency") -> Case:
    """For `order_by`."""
    return Case(*(When(**{field: urgency}, then=-rank) for rank, urgency in enumerate(Urgency)))
