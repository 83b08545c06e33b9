"""Make a new database's tables straight from the models.

Replaying every migration gives the same tables, which a test checks, but takes ten times as long.
"""

from importlib import import_module

from django.apps import apps
from django.db import router
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

# The one part of the schema that no model declares
AUDIT_TRIGGERS = "backend.audit.migrations.0002_append_only"


def create_if_empty(connection: BaseDatabaseWrapper) -> None:
    """In one transaction, which also records every migration as applied."""
    if connection.introspection.table_names():
        return
    recorder = MigrationRecorder(connection)
    with connection.schema_editor() as editor:
        editor.create_model(recorder.Migration)
        for model in apps.get_models():
            has_table = model._meta.can_migrate(connection)
            if has_table and router.allow_migrate_model(connection.alias, model):
                editor.create_model(model)
        if router.allow_migrate(connection.alias, "audit"):
            import_module(AUDIT_TRIGGERS).add_triggers(apps, editor)
        recorder.migration_qs.bulk_create(
            recorder.Migration(app=app, name=name) for app, name in all_migrations()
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
