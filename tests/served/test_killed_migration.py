"""A migration and the row that says it was applied are stored together, or not at all."""

from tests.served.test_operations import lungline

KILL_BEFORE_RECORDING = """
import os
from django.db.migrations.recorder import MigrationRecorder

MigrationRecorder.record_applied = lambda *_: os._exit(9)
"""


def test_a_migration_that_is_killed_before_it_is_recorded_runs_again(tmp_path):
    """This one adds an index, so Django by itself would commit it first."""
    data, first = tmp_path / "data", ("migrate", "sessions", "0001")
    (tmp_path / "sitecustomize.py").write_text(KILL_BEFORE_RECORDING)
    assert lungline(data, *first, PYTHONPATH=str(tmp_path)).returncode == 9
    again = lungline(data, *first)
    assert again.returncode == 0, again.stderr
