"""The addresses of outside services, and S3 servers other than Amazon's."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.files.base import ContentFile
from hypothesis import given
from hypothesis import strategies as st

from backend.config import services
from backend.core.s3 import CachedS3Storage

pytestmark = pytest.mark.any_database


@given(st.text("abZ09/+=@:", min_size=1), st.sampled_from(["", "/a", "/a/b/"]))
def test_a_secret_is_read_as_it_is_pasted(secret, prefix):
    options = services.storage(f"s3://AKIA:{secret}@scans{prefix}?region=eu-1")["OPTIONS"]
    found = [options[name] for name in ("access_key", "secret_key", "bucket_name", "location")]
    assert found == ["AKIA", secret, "scans", prefix.strip("/")]


@pytest.mark.parametrize(
    "url", ["s3://KEY:SE/CRET", "s3://KEY@scans", "s3://scans?bucket=x", "scans"]
)
def test_an_address_that_could_be_misread_is_refused(url):
    with pytest.raises(ImproperlyConfigured):
        services.storage(url)


def test_an_upload_carries_none_of_the_checksums_that_older_servers_refuse():
    seen = []

    class Older(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_PUT(self):
            seen.append((str(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.send_header("Connection", "close")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Older) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"s3://key:secret@scans?endpoint=http://127.0.0.1:{server.server_port}"
        CachedS3Storage(**services.storage(url)["OPTIONS"]).save("chunk", ContentFile(b"scan"))
    ((headers, body),) = seen
    assert ("checksum" in headers.lower(), body) == (False, b"scan")
