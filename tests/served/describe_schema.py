"""Run by `lungline shell`: print the database's columns, constraints and triggers, one to a line.

Names that Django makes up for constraints are left out, since they follow a table's first name.
"""

from django.apps import apps
from django.db import connection

TRIGGERS = {
    "sqlite": "SELECT sql FROM sqlite_master WHERE type = 'trigger'",
    "postgresql": "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal",
}

chosen_names = set()
for model in apps.get_models():
    chosen_names |= {one.name for one in (*model._meta.indexes, *model._meta.constraints)}

with connection.cursor() as cursor:
    for table in set(connection.introspection.table_names(cursor)) - {"rate_limits"}:
        for column in connection.introspection.get_table_description(cursor, table):
            kind = (column.type_code, column.display_size, column.precision, column.scale)
            print("column", table, column.name, *kind, column.null_ok, column.default)
        for name, rule in connection.introspection.get_constraints(cursor, table).items():
            keys = ("columns", "primary_key", "unique", "foreign_key", "check", "index")
            print("constraint", table, name in chosen_names and name, *map(rule.get, keys))
    for (trigger,) in cursor.execute(TRIGGERS[connection.vendor]).fetchall():
        print("trigger", trigger)
