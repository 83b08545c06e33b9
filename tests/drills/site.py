"""A real installation, in separate processes, on either kind of back end."""

import json
import subprocess
from contextlib import contextmanager, nullcontext
from pathlib import Path

import requests

from tests.region import Service, region
from tests.server import LUNGLINE, clean_environment, free_port

MODES = ("embedded", "region")
ROOT = Path(__file__).parents[2]


class Site:
    def __init__(self, data, logs, services, workers, **variables):
        port, self.data, self.services = free_port(), data, services
        self.url = f"http://127.0.0.1:{port}"
        self.environment = clean_environment() | (services.variables if services else {})
        self.environment |= {"LUNGLINE_DATA_DIR": str(data), **variables}
        self.web = Service(
            [*LUNGLINE, "serve", "--no-worker", "--port", port],
            lambda: requests.get(f"{self.url}/health/", timeout=10).ok,
            logs / "web.log",
            env=self.environment,
        )
        self.workers = [
            Service(
                [*LUNGLINE, "worker"], lambda: True, logs / f"worker-{n}.log", env=self.environment
            )
            for n in range(workers)
        ]

    def seed(self, *sizes):
        """Returns each facility's people, as tests/drills/seed.py prints them."""
        command = [LUNGLINE[0], "-m", "tests.drills.seed", *map(str, sizes)]
        return json.loads(subprocess.check_output(command, cwd=ROOT, env=self.environment))

    def call(self, person, method, path, key=None, **options):
        headers = {"Authorization": f"Bearer {person['token']}", "Idempotency-Key": key}
        return requests.request(
            method, f"{self.url}/api/v1/{path}", headers=headers, timeout=60, **options
        )

    def window(self, browser, person, path):
        context = browser.new_context(base_url=self.url)
        context.add_cookies([{"name": "sessionid", "value": person["session"], "url": self.url}])
        page = context.new_page()
        page.goto(path)
        return page


@contextmanager
def running_site(mode, data, logs, sizes, workers=1, **variables):
    with region() if mode == "region" else nullcontext() as services:
        site = Site(data, logs, services, workers, **variables)
        site.facilities = site.seed(*sizes)
        try:
            for service in (*site.workers, site.web):
                service.start()
            yield site
        finally:
            for service in (site.web, *site.workers):
                service.kill()
