"""The supervisor hears its analyser, also in a process that holds thousands of sockets."""

import os
import resource
from contextlib import ExitStack

import pytest

from backend.config import worker
from backend.core.queues import Queue
from backend.operations.heartbeats import WORKER


@pytest.fixture
def crowded():
    """Every descriptor up to 1,023 is in use, so the next is one that select() refuses."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as undo:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
        undo.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(1100):
            undo.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        yield


@pytest.mark.parametrize(
    ("ending", "logged"),
    [("exit 3", "ended with status 3."), ("read never", "was stopped: it hung")],
    ids=["crashes", "falls silent"],
)
def test_an_analyser_is_heard_and_then_blamed_past_1024_open_files(
    crowded, ending, logged, tmp_path, monkeypatch, settings, caplog
):
    analyser, beats, blamed = tmp_path / "analyser", [], []
    analyser.write_text(f'#!/bin/sh\necho "$4" > "$0.identity"\nprintf .\n{ending}\n')
    analyser.chmod(0o700)
    settings.LEASE_SECONDS = 1
    monkeypatch.setattr(worker.sys, "executable", str(analyser))
    monkeypatch.setattr(worker, "beat", lambda duty: beats.append(duty))
    monkeypatch.setattr(worker.jobs, "blame", blamed.append)

    worker._supervise_analyser([Queue.SCANS])

    assert beats == [WORKER]
    assert list(map(str, blamed)) == analyser.with_suffix(".identity").read_text().split()
    assert f"The analyser {logged}" in caplog.text
