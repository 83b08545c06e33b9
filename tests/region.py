"""PostgreSQL, Redis and an S3 server on loopback. `python -m tests.region CMD` runs CMD on them."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import boto3
import psycopg
from botocore.exceptions import BotoCoreError, ClientError

from tests.server import eventually, free_port

PROGRAMS = ("redis-server", "weed")
# PostgreSQL will not run as root, and Debian keeps it off the PATH.
AS_POSTGRES = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
POSTGRES_PATH = os.pathsep.join(
    [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
)
KEY = "lungline"


class Service:
    def __init__(self, command, is_up, log, **options):
        self.command, self.is_up, self.log, self.options = (
            list(map(str, command)),
            is_up,
            log,
            options,
        )

    def start(self):
        self.process = None

        def has_started():
            if self.process is None or self.process.poll() is not None:
                with self.log.open("a") as log:  # Again, while a killed one's port or lock lingers
                    self.process = subprocess.Popen(
                        self.command, stdout=log, stderr=log, process_group=0, **self.options
                    )
            with suppress(OSError, psycopg.Error, BotoCoreError, ClientError):
                return self.is_up()

        eventually(has_started)
        return self

    def send(self, number):
        with suppress(ProcessLookupError, AttributeError):  # It has ended, or never began.
            os.killpg(self.process.pid, number)

    def kill(self):
        self.send(signal.SIGKILL)
        self.process.wait()


def answers(port):
    return lambda: socket.create_connection(("127.0.0.1", port)).close() is None


class Region:
    def __init__(self, folder):
        database, redis, s3, *inner = (free_port() for _ in range(10))
        self.variables = {
            "LUNGLINE_DATABASE_URL": f"postgresql://lungline@127.0.0.1:{database}/postgres",
            "LUNGLINE_REDIS_URL": f"redis://127.0.0.1:{redis}",
            "LUNGLINE_STORAGE_URL": f"s3://{KEY}:{KEY}@scans?endpoint=http://127.0.0.1:{s3}",
            "LUNGLINE_SECRET_KEY": secrets.token_hex(32),
        }
        self.numbers = count(1)
        tables = folder / "postgresql"
        tables.mkdir()
        if AS_POSTGRES:
            folder.chmod(0o711)
            shutil.chown(tables, "postgres")
        initdb, postgres = (
            shutil.which(name, path=POSTGRES_PATH) for name in ("initdb", "postgres")
        )
        create = [initdb, "-U", "lungline", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync", tables]
        subprocess.run(create, check=True, capture_output=True, **AS_POSTGRES)
        self.postgresql = Service(
            [postgres, "-D", tables, "-h", "127.0.0.1", "-p", database, "-k", tables],
            lambda: psycopg.connect(self.variables["LUNGLINE_DATABASE_URL"]).close() is None,
            folder / "postgresql.log",
            **AS_POSTGRES,
        )
        self.redis = Service(
            ["redis-server", "--bind", "127.0.0.1", "--port", redis, "--save", ""],
            answers(redis),
            folder / "redis.log",
        )
        keys = {"aws_access_key_id": KEY, "aws_secret_access_key": KEY}
        client = boto3.client("s3", endpoint_url=f"http://127.0.0.1:{s3}", **keys)
        roles = [
            f"{role}.port{kind}" for role in ("master", "volume", "filer") for kind in ("", ".grpc")
        ]
        ports = [
            f"-{role}={port}" for role, port in zip([*roles, "s3.port.grpc"], inner, strict=True)
        ]
        self.s3 = Service(
            [
                *("weed", "server", "-ip=127.0.0.1", "-s3", f"-s3.port={s3}", f"-dir={folder}"),
                *ports,
                *S3_OPTIONS,
            ],
            lambda: answers(s3)() and _has_bucket(client),
            folder / "s3.log",
            env=os.environ | {name.upper(): value for name, value in keys.items()},
        )

    def new_installation(self):
        """The variables of one more, with its own databases and place in the bucket."""
        name = f"site_{secrets.token_hex(4)}"
        database, storage = (self.variables[f"LUNGLINE_{k}_URL"] for k in ("DATABASE", "STORAGE"))
        with psycopg.connect(database, autocommit=True) as server:
            server.execute(f"CREATE DATABASE {name}")
        return self.variables | {
            "LUNGLINE_REDIS_URL": f"{self.variables['LUNGLINE_REDIS_URL']}/{next(self.numbers)}",
            "LUNGLINE_DATABASE_URL": database.removesuffix("postgres") + name,
            "LUNGLINE_STORAGE_URL": storage.replace("?", f"/{name}?"),
        }


S3_OPTIONS = (
    "-master.telemetry=false",
    "-s3.port.iceberg=0",
    "-master.volumeSizeLimitMB=256",
    "-volume.max=100",
)


def _has_bucket(client):
    if not client.list_buckets().get("Buckets"):
        client.create_bucket(Bucket="scans")
    return client.put_object(Bucket="scans", Key="probe", Body=b"?")


@contextmanager
def region():
    with TemporaryDirectory(prefix="lungline-region-") as folder:
        services, started = Region(Path(folder)), []
        try:
            for service in (services.postgresql, services.redis, services.s3):
                started.append(service)
                service.start()
            yield services
        finally:
            for service in started:
                service.send(signal.SIGQUIT if service is services.postgresql else signal.SIGKILL)
                service.process.wait()


if __name__ == "__main__":
    with region() as running:
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | running.variables).returncode)
