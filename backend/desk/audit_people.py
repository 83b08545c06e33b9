"""Who the people in a chart's audit trail are."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.home.models import Pass
from backend.patients.models import Patient


class Person(NamedTuple):
    name: str
    role: str  # As it is today. The trail does not store it.
    facility: str = ""


def people_of(chart: Patient, actor_ids: Iterable[UUID | None]) -> dict[UUID | None, Person]:
    """Each of these actors, in one query. None is Lungline itself."""
    wanted = set(actor_ids)
    people = dict.fromkeys(wanted, Person(_("A patient or carer"), _("Their record was erased")))
    people[None] = Person("Lungline", _("Automatic"))
    for user in User.objects.filter(pk__in=[pk for pk in wanted if pk]).select_related(
        "facility", "portal_pass"
    ):
        if user.is_staff:
            people[user.pk] = _member_of_staff(user)
        elif held := getattr(user, "portal_pass", None):
            people[user.pk] = _holder(held, chart)
    return people


def _member_of_staff(user: User) -> Person:
    role = user.get_role_display()
    if not user.is_active:
        role = _("%(role)s, since removed") % {"role": role}
    return Person(f"{user.name} (@{user.username})", role, str(user.facility or ""))


def _holder(held: Pass, chart: Patient) -> Person:
    """An administrator is never told the patient's name."""
    role = _("Carer") if held.carer_name else _("Patient")
    if held.relation:
        role = f"{role} ({held.relation})"
    if held.patient_id != chart.pk:  # The merge may since have been undone.
        role = _("%(role)s, of a chart that was merged with this one") % {"role": role}
    return Person(held.carer_name or _("The patient"), role)
