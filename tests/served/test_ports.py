"""A server either has its port, or says that it has not."""

import os
import signal
import socket
import subprocess
from contextlib import suppress

import pytest
import requests

from backend.config.processes import listen
from tests.server import LUNGLINE, clean_environment, eventually, free_port


@pytest.mark.parametrize("command", ["demo --no-samples", "serve --no-worker --processes 2"])
def test_of_two_servers_started_on_one_port_one_serves_and_one_says_why_not(command, empty_folder):
    port = free_port()
    servers = [
        subprocess.Popen(
            [*LUNGLINE, "--data-dir", folder, *command.split(), "--port", str(port)],
            env=clean_environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )
        for folder in (empty_folder(), empty_folder())
    ]
    try:
        (loser,) = eventually(lambda: [one for one in servers if one.poll() is not None], 120)
        said = loser.stdout.read()
        assert (loser.returncode, " is at " in said) == (1, False)
        assert f"Cannot use 127.0.0.1:{port}" in said
        assert requests.get(f"http://127.0.0.1:{port}/health/").ok
    finally:
        for server in servers:
            with server, suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def test_a_small_answer_is_not_held_back():
    with listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        connection, _ = listener.accept()
        with connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
