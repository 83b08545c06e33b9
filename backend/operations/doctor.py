"""Try each part of an installation. Every check returns what is wrong, or nothing."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

from channels.layers import get_channel_layer
from django.conf import settings
from django.core import checks
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from backend.accounts.models import User
from backend.accounts.roles import Role
from backend.operations.damage import all_lost_files
from backend.operations.health import GAUGES, Gauge
from backend.scans.installed import current_models

MOST_NAMED = 20


def examine() -> dict[str, str]:
    """What is wrong with each part, or "". If the database fails, nothing else is tried."""
    if problem := _problem_from(_database, "Is it running, and is LUNGLINE_DATABASE_URL right?"):
        return {"database": problem}
    tries: dict[str, tuple[Callable[[], str], str]] = {
        "files": (_files, "Check LUNGLINE_STORAGE_URL, or the data folder's owner and space."),
        "live_updates": (_live_updates, "Pages only poll until then. Check LUNGLINE_REDIS_URL."),
        "models": (_models, "Run `lungline models --roll-back`, or install Lungline again."),
        "administrator": (_administrator, ""),
        "security": (_security, ""),
        **{gauge.name: (partial(_within_limit, gauge), "") for gauge in GAUGES},
    }
    return {"database": ""} | {name: _problem_from(*pair) for name, pair in tries.items()}


def _problem_from(check: Callable[[], str], advice: str) -> str:
    try:
        return check()
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())[:200]} {advice}"


def _database() -> str:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return "It is new, or from an earlier release. `lungline serve` brings it up to date."
    return ""


def _files() -> str:
    name = default_storage.save(f"doctor/{uuid4()}", ContentFile(b"?"))
    default_storage.delete(name)
    if lost := all_lost_files():
        named = ", ".join(lost[:MOST_NAMED])
        return f"{len(lost):,} missing. Does every process use the same storage? {named}"
    return ""


def _live_updates() -> str:
    async def round_trip() -> None:
        layer: Any = get_channel_layer()
        channel = await layer.new_channel()
        await layer.send(channel, {"type": "doctor"})
        await layer.receive(channel)

    asyncio.run(asyncio.wait_for(round_trip(), 10))
    return ""


def _models() -> str:
    current_models()
    return ""


def _administrator() -> str:
    has_one = User.objects.filter(role=Role.ADMIN, is_active=True).exists()
    return "" if has_one else "There is none. Run `lungline createsuperuser`."


def _security() -> str:
    if settings.IS_DEMO:
        return "This is a demo, with no second factor. Keep real patients out of it."
    if checks.run_checks(tags=[checks.Tags.security], include_deployment_checks=True):
        return "LUNGLINE_URL should begin with https://. `lungline check --deploy` says more."
    return ""


def _within_limit(gauge: Gauge) -> str:
    return "" if gauge.is_well(gauge.read()) else gauge.advice
