"""Check the compose file with its client, then run its commands and proxy without containers."""

import json
import shutil
import signal
import ssl
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
from websockets.sync.client import connect

from tests.drills.idle import Tap, check_idle_connections
from tests.drills.site import ROOT, Site
from tests.region import Service, region
from tests.server import LUNGLINE, clean_environment, free_port


def resolved(folder, domain, secret):
    copy = shutil.copytree(ROOT / "docker", folder / "docker")
    (copy / ".env").write_text(
        f"DOMAIN={domain}\nLUNGLINE_SECRET_KEY={secret}\nDATABASE_PASSWORD=x"
    )
    client = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    return json.loads(subprocess.check_output([*client, "config", "--format", "json"], cwd=copy))


def check(folder, services):
    port, domain = free_port(), f"localhost:{free_port()}"
    tap = Tap(port)
    described = resolved(folder, domain, services.variables["LUNGLINE_SECRET_KEY"])["services"]
    # Only addresses differ from the containers': all is on loopback, on free ports.
    here = {name: url for name, url in services.variables.items() if "STORAGE" not in name}
    environment = clean_environment() | described["web"]["environment"] | here
    environment |= {"LUNGLINE_DATA_DIR": str(folder / "data")}
    environment |= {"LUNGLINE_DICOM_LISTEN": f"127.0.0.1:{free_port()}"}
    assert [name for name, service in described.items() if "build" in service] == ["web"]
    swaps = {"0.0.0.0": "127.0.0.1", "8000": port}
    running = [
        Service(
            [*LUNGLINE, *(swaps.get(word, word) for word in described[name]["command"])],
            lambda: True,
            folder / f"{name}.log",
            env=environment,
        )
        for name in ("web", "worker", "exchange")
    ]
    local = f"admin off\ndefault_bind 127.0.0.1\nhttp_port {free_port()}\nskip_install_trust"
    (folder / "Caddyfile").write_text(
        (ROOT / "docker/Caddyfile").read_text().replace("admin off", local)
    )
    url, authority = f"https://{domain}", folder / "caddy/pki/authorities/local/root.crt"
    running.append(
        Service(
            ["caddy", "run", "--config", folder / "Caddyfile"],
            lambda: requests.get(f"{url}/health/?strict", verify=authority).ok,
            folder / "proxy.log",
            env={"DOMAIN": domain, "UPSTREAM": f"127.0.0.1:{tap.port}", "PATH": environment["PATH"]}
            | dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder)),
        )
    )
    try:
        for service in running:
            service.start()
        site = Site(folder / "data", folder, None, 0)
        site.environment = environment
        nurse = site.seed(1, 0, 0, 0)[0]["triage"][0]
        cookie = {"Cookie": f"sessionid={nurse['session']}"}
        page = requests.get(f"{url}/worklist/", headers=cookie, verify=authority)
        assert "Nobody is waiting" in page.text
        assert "max-age" in page.headers["Strict-Transport-Security"]
        assert all(one.secure for one in page.cookies)
        trust = ssl.create_default_context(cafile=authority)
        with connect(
            f"wss://{domain}/ws/", ssl=trust, origin=url, additional_headers=cookie, proxy=None
        ) as socket:
            assert socket.ping().wait(30)
        subprocess.run([*LUNGLINE, "doctor"], env=environment, check=True)
        ticket = {"headers": {"Authorization": f"Bearer {nurse['token']}"}, "verify": authority}
        check_idle_connections(
            tap, lambda: requests.post(f"{url}/api/v1/socket-tickets/", **ticket).status_code
        )
    finally:
        for service in running:
            service.send(signal.SIGKILL)


if __name__ == "__main__":
    with region() as started, TemporaryDirectory() as scratch:
        check(Path(scratch), started)
    print("The compose file is valid, and its commands serve pages and sockets over TLS.")
