"""Random sequences of all that staff and patients can do. Each step must keep every property.

A step is one request, or one run of the timer or an analyser. A rule takes one step or a few.
`FUZZ=n` runs n longer seeds, of about 700 steps each, and `-s` shows the counts. Each kind of
database has its own seeds. A sequence that fails is shrunk, and its requests are printed.
"""

import os
import time

import pytest
from django.db import connection
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.backend.sequences.machine import RULES, Sequence, Tally
from tests.backend.sequences.network import admit_patients

SEEDS = int(os.environ.get("FUZZ", "0"))
SETTINGS = settings(
    # After ten, Hypothesis spends most steps on repeating earlier sequences.
    max_examples=10 if SEEDS else 6,
    stateful_step_count=60,
    derandomize=False,
    phases=[Phase.generate, Phase.shrink],
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)


@pytest.fixture(scope="module", autouse=True)
def counts():
    began = time.process_time()
    yield
    steps, seconds = Tally.checked.total(), time.process_time() - began
    print(f"\n{steps:,} steps in {seconds:.0f} s of CPU: {steps / seconds:.1f} a second.")
    print(f"{Tally.rules.total():,} rules were drawn:")
    print(*(f"{Tally.rules[name]:7,} {name}" for name in sorted(RULES)), sep="\n")
    print(f"Steps by action, and the {Tally.refused.total():,} that were refused:")
    for action, count in sorted(Tally.checked.items()):
        print(f"{count:7,} {Tally.refused[action]:5,} {action}")


@pytest.mark.parametrize("number", range(SEEDS or 1))
def test_no_sequence_of_events_breaks_a_property(hospital, number):
    admit_patients(hospital)
    machine = seed(f"{connection.vendor} {number}")(lambda: Sequence(hospital))
    run_state_machine_as_test(machine, settings=SETTINGS)
