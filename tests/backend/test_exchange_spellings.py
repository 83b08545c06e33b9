"""Units and characters are read as their senders spell them."""

import pytest

from backend.exchange.hl7.reading import Message
from backend.patients.models import Observation
from tests.backend.test_fhir_writes import observation, send
from tests.hl7_messages import message, pid


@pytest.mark.parametrize("unit", ["{Beats}/min", "{beats}/min", "{H.B.}/min"])
def test_a_rate_is_taken_whatever_its_ucum_annotation(world, unit):
    assert send(world.triage, "Observation", observation(world, "8867-4", 72, unit))[0] == 201
    assert Observation.objects.get().pulse == 72


def test_each_patient_of_a_message_is_read_in_its_senders_character_set():
    both = message("ADT^A17", pid(name=r"\XC0\^One"), pid("R-200", name=r"\XDF\^Two"))
    parts = Message(both, "Windows-1251").by_patient()
    assert [part.first("PID")(5) for part in parts] == ["\u0410", "\u042f"]
