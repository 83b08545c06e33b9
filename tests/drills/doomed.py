"""`lungline`, which names each write of its upgrade, and is killed just before one of them.

Arguments: a step's name, the number of a write in that step, and then `lungline`'s own.
"""

import json
import os
import signal
import sys
from collections import Counter

from django.db.backends.signals import connection_created

from backend.config.cli import main

AFTER_MIGRATIONS = ("store_masks_after_upgrade", "settle_after_upgrade")
WRITES = ("INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP")
MARK = "write: "


def step_under_way():
    frame = sys._getframe()
    while frame := frame.f_back:
        if frame.f_code.co_name == "apply_migration":
            return f"{frame.f_locals['migration']} on {frame.f_locals['self'].connection.alias}"
        if frame.f_code.co_name in AFTER_MIGRATIONS:
            return frame.f_code.co_name
    return None


def die_before(fatal_step, fatal_number):
    made = Counter()

    def watch(execute, sql, *rest):
        if sql.lstrip().upper().startswith(WRITES) and (step := step_under_way()):
            made[step] += 1
            if (step, made[step]) == (fatal_step, fatal_number):
                os.kill(os.getpid(), signal.SIGKILL)
            print(MARK + json.dumps(step), flush=True)
        return execute(sql, *rest)

    def attach(connection, **_):
        if watch not in connection.execute_wrappers:
            connection.execute_wrappers.append(watch)

    connection_created.connect(attach, weak=False)


if __name__ == "__main__":
    die_before(sys.argv.pop(1), int(sys.argv.pop(1)))
    sys.exit(main())
