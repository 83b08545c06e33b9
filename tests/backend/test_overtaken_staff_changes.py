"""A change of staff or shift that another one has overtaken."""

import pytest
from django.core.exceptions import PermissionDenied

from backend.accounts.models import User
from backend.staffing import handovers, posts


def test_ending_a_shift_after_a_handover_keeps_who_took_over(world):
    world.hand_over(world.team, world.lead)
    world.team.post("shifts/end/")

    assert User.objects.get(pk=world.team.user.pk).relieved_by == world.lead.user


def test_two_administrators_cannot_remove_each_other_at_once(world):
    first, second = world.admin.user, world.hire("second", "admin", None).user
    details = {"name": first.name, "role": "triage", "facility": world.home}
    world.admin.post(f"users/{second.pk}/remove/")

    with pytest.raises(PermissionDenied):  # Their request had begun before they were removed.
        posts.staff_remove(second, first)
    with pytest.raises(PermissionDenied):
        posts.staff_edit(second, first, version=first.version, also_at=[], **details)


def test_only_its_two_people_can_call_off_a_handover(world):
    offer = handovers.handover_offer(world.team.user, taker=world.lead.user)

    with pytest.raises(PermissionDenied):
        handovers.handover_refuse(world.outsider.user, offer)
