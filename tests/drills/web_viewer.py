"""OHIF, from npm and on an origin of its own, opens a signed study with its masks."""

import json
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from tests.browser.people import DESKTOP, chromium
from tests.rewrites import REWRITES
from tests.scans import as_files, new_study, zipped
from tests.server import Demo, eventually

PACKAGE = "@ohif/app@3.12.10"
PICTURE = Path("runs", "drill", "ohif.png")


class Viewer(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path("/index.html" if path.startswith("/viewer?") else path)

    def log_message(self, *_arguments):
        pass


def fetch_viewer(folder):
    name = subprocess.check_output(["npm", "pack", "--silent", PACKAGE], cwd=folder, text=True)
    subprocess.run(["tar", "-xzf", name.strip()], cwd=folder, check=True)
    return folder / "package" / "dist"


def configure(viewer, demo):
    roots = dict.fromkeys(("qidoRoot", "wadoRoot"), f"{demo.url}/dicomweb")
    source = {
        "namespace": "@ohif/extension-default.dataSourcesModule.dicomweb",
        "sourceName": "lungline",
        "configuration": {"imageRendering": "wadors", "thumbnailRendering": "wadors", **roots},
    }
    config = {"extensions": [], "modes": [], "dataSources": [source]}
    config |= {"defaultDataSourceName": "lungline", "disableConfirmationPrompts": True}
    config |= {"investigationalUseDialog": {"option": "never"}}
    (viewer / "app-config.js").write_text(f"window.config = {json.dumps(config)};")


def signed_study(demo):
    patient = demo.register()
    slices = new_study(PatientID=patient["record_number"], PatientName=patient["family_name"])
    for dataset in slices:
        REWRITES["JPEG Lossless"](dataset)
    scan = demo.upload(patient["episode"], zipped(as_files(slices)))
    demo.settled_scans()
    demo.post("radiologist", f"scans/{scan}/sign/", stage="progression")
    study = slices[0].StudyInstanceUID
    eventually(lambda: len(demo.dicomweb().search_for_series(study)) == 3)
    return study


def check(folder):
    viewer = fetch_viewer(folder)
    host = ThreadingHTTPServer(("127.0.0.1", 0), partial(Viewer, directory=viewer))
    threading.Thread(target=host.serve_forever, daemon=True).start()
    origin = f"http://127.0.0.1:{host.server_port}"
    (data := folder / "data").mkdir()
    with (
        Demo.running(data, "--no-samples", LUNGLINE_VIEWER_ORIGINS=origin) as demo,
        chromium() as browser,
    ):
        configure(viewer, demo)
        study, token = signed_study(demo), demo.accounts["radiologist"]["token"]
        page = browser.new_context(viewport=DESKTOP, service_workers="block").new_page()
        page.set_default_timeout(120_000)
        page.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())
        refused = []
        page.on(
            "response", lambda got: got.ok or "/dicomweb/" not in got.url or refused.append(got.url)
        )
        page.add_init_script("localStorage.shownTours = '[\"basicViewerTour\"]'")
        page.goto(f"{origin}/viewer?StudyInstanceUIDs={study}&token={token}")
        PICTURE.parent.mkdir(parents=True, exist_ok=True)
        try:
            page.get_by_text("Lungline masks, version 1").first.dblclick()
            page.locator("[data-cy=panelSegmentation-btn]").click()
            for segment in ("Right lung, without opacity", "Ground glass opacity"):
                expect(page.get_by_text(segment).first).to_be_visible()
        finally:
            page.wait_for_timeout(5000)
            page.screenshot(path=PICTURE)
        assert refused == []


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        check(Path(scratch))
    print(f"OHIF opened the study and its masks. {PICTURE} shows them.")
