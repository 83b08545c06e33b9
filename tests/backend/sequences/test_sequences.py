"""Random sequences of all that staff and patients can do, against a model of the clinical rules.

`FUZZ=n` runs n seeds instead of one. Each kind of database has its own.
"""

import os

import pytest
from django.db import connection
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, run_state_machine_as_test

from tests.backend.sequences.checks import Checks
from tests.backend.sequences.hospital import Hospital
from tests.backend.sequences.imaging import Imaging
from tests.backend.sequences.later import Later
from tests.backend.sequences.referring import Referring

pytestmark = pytest.mark.slow

SETTINGS = settings(
    max_examples=6,
    stateful_step_count=100,
    derandomize=False,
    phases=[Phase.generate],  # Shrinking would take minutes. The steps are printed as they were.
    suppress_health_check=list(HealthCheck),
)


class Lungline(Checks, Imaging, Referring, Later):
    @initialize(critical=st.sampled_from(["", "Pneumothorax"]), moves=st.integers(0, 5))
    def first_patient(self, critical, moves):
        """Far enough along that most rules have something to act on."""
        self.upload(0, "today", "none")
        self.sign(0, 0, "progression", critical, release=True)
        self.refer(0, 0, "covid", moves)


@pytest.mark.parametrize("number", range(int(os.environ.get("FUZZ", "1"))))
def test_no_sequence_of_events_gives_a_wrong_answer(commits, number):
    run_state_machine_as_test(
        seed(f"{connection.vendor} {number}")(lambda: Lungline()), settings=SETTINGS
    )
    print(f"{Hospital.steps:,} steps so far, not counting rules that found nothing to act on.")
