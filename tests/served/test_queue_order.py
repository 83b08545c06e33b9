"""A real Celery worker takes urgent scans first, whatever order Python gives to a set."""

import subprocess
import sys
from pathlib import Path

from tests.region import Service, answers
from tests.server import clean_environment, free_port, needs

# The routine messages are sent first, and their queue is named first.
SEND_AND_CONSUME = """
import os, sys
from django.conf import settings

settings.configure(REDIS_URL=sys.argv[1], LEASE_SECONDS=15)
from backend.core import broker
from backend.core.queues import Queue

sent, taken = ["scans"] * 3 + ["urgent"] * 3, []

@broker.app.task(name="note")
def note(queue):
    taken.append(queue)
    if len(taken) == len(sent):
        print(next(iter({"urgent", "scans"})), *taken, flush=True)
        os._exit(0)

for queue in sent:
    note.apply_async([queue], queue=queue)
broker.consume([Queue.SCANS, Queue.URGENT])
"""


def test_the_urgent_queue_is_emptied_first_under_any_hash_seed(tmp_path):
    needs("redis-server")
    port, first_in_a_set = free_port(), set()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    redis = Service(command, answers(port), tmp_path / "redis.log").start()
    try:
        for seed in range(4):
            first, *taken = subprocess.check_output(
                [sys.executable, "-c", SEND_AND_CONSUME, f"redis://127.0.0.1:{port}/{seed}"],
                cwd=Path(__file__).parents[2],
                env=clean_environment() | {"PYTHONHASHSEED": str(seed)},
                text=True,
            ).split()
            assert taken == ["urgent"] * 3 + ["scans"] * 3, seed
            first_in_a_set.add(first)
    finally:
        redis.kill()
    assert first_in_a_set == {"urgent", "scans"}, "These seeds do not try both orders."
