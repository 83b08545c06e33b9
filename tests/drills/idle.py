"""The proxy, and never Lungline, closes an idle connection between the two.

If Lungline closed it, a request could be on its way down it at that moment, and get a 502. That
race is too narrow to hit at will, so this watches which side hangs up.
"""

import selectors
import socket
import socketserver
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.server import eventually

AT_ONCE = 8
UVICORNS_DEFAULT_SECONDS = 5


class Tap(socketserver.ThreadingTCPServer):
    """Passes each connection on to Lungline's port, and notes how it ends."""

    daemon_threads = True

    def __init__(self, web_port):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.port, self.web_port = self.server_address[1], web_port
        self.open, self.endings = set(), []  # Who hung up, and after how many idle seconds
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        """Lungline is still starting."""

    def finish_request(self, request, client_address):
        with (
            socket.create_connection(("127.0.0.1", self.web_port)) as web,
            selectors.DefaultSelector() as selector,
        ):
            selector.register(request, selectors.EVENT_READ, ("proxy", web))
            selector.register(web, selectors.EVENT_READ, ("Lungline", request))
            self.open.add(request)
            used_at, side = time.monotonic(), None
            try:
                while True:
                    ready = selector.select()[0][0]
                    side, other = ready.data
                    if not (data := ready.fileobj.recv(2**16)):
                        break
                    other.sendall(data)
                    used_at = time.monotonic()
            finally:
                self.endings.append((side, time.monotonic() - used_at))
                self.open.remove(request)


def check_idle_connections(tap, post):
    """`post` gives the status of a POST, which a proxy does not send again by itself."""
    statuses = Counter()

    def burst():
        with ThreadPoolExecutor(AT_ONCE) as pool:
            statuses.update(pool.map(lambda _: post(), range(AT_ONCE)))

    burst()
    tap.endings.clear()  # Those of the checks before this one, such as a websocket's
    time.sleep(UVICORNS_DEFAULT_SECONDS)
    burst()
    eventually(lambda: not tap.open)
    endings = list(tap.endings)
    burst()
    assert max(statuses) < 300, statuses
    assert {side for side, _ in endings} == {"proxy"}, endings
    print(
        f"The proxy closed all {len(endings)} idle connections, after "
        f"{max(seconds for _, seconds in endings):.0f} s at most. "
        f"None of {statuses.total()} POSTs got a 502."
    )
