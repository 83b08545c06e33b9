"""Make a new database's tables, and migrate an old one's so that a kill does no harm."""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from django.apps import apps
from django.db import router, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

# The one part of the schema that no model declares
AUDIT_TRIGGERS = "backend.audit.migrations.0002_append_only"


def create_if_empty(connection: BaseDatabaseWrapper) -> None:
    """Straight from the models, in one transaction that records every migration as applied.

    Replaying the migrations gives the same tables, which a test checks, but takes far longer.
    """
    if connection.introspection.table_names():
        return
    recorder, migrations = MigrationRecorder(connection), all_migrations()
    with connection.schema_editor() as editor:
        editor.create_model(recorder.Migration)
        for model in apps.get_models():
            has_table = model._meta.can_migrate(connection)
            if has_table and router.allow_migrate_model(connection.alias, model):
                editor.create_model(model)
        if router.allow_migrate(connection.alias, "audit"):
            import_module(AUDIT_TRIGGERS).add_triggers(apps, editor)
        recorder.migration_qs.bulk_create(
            recorder.Migration(app=app, name=name) for app, name in migrations
        )


def all_migrations() -> list[tuple[str, str]]:
    """Each as its app and its name, sorted."""
    return sorted(MigrationLoader(None).graph.nodes)


def is_up_to_date(connection: BaseDatabaseWrapper, app_labels: list[str]) -> bool:
    """Whether these apps, or with none every app, have no migration left to apply."""
    executor = MigrationExecutor(connection)
    last = executor.loader.graph.leaf_nodes()
    wanted = [one for one in last if one[0] in app_labels] if app_labels else last
    return not executor.migration_plan(wanted)


@contextmanager
def whole_steps(connection: BaseDatabaseWrapper) -> Iterator[Callable[..., None]]:
    """Yields a `progress_callback` that commits each migration together with its record.

    Django commits one that adds an index or a key first, and records it afterwards. After a kill
    between the two, every start would fail at a table or column that already exists.
    """
    with _collecting_seldom(), ExitStack() as step:

        def on_progress(action: str, *_: object) -> None:
            if action in ("apply_start", "unapply_start"):
                # SQLite cannot turn its checks off inside a transaction.
                step.enter_context(connection.constraint_checks_disabled())
                step.enter_context(transaction.atomic(connection.alias))
            elif action in ("apply_success", "unapply_success"):
                step.close()

        yield on_progress


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Django builds its models afresh at each step. Collecting them would take 40% of the time."""
    usual = gc.get_threshold()
    gc.set_threshold(20_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
