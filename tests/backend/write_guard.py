"""Fail any test in which the product writes a clinical record outside `changing`."""

import re
import sys
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.db import connection

import backend
from backend.patients import changes
from backend.patients.models.episode import InEpisode

PRODUCT, TESTS = str(Path(backend.__file__).parent), str(Path(__file__).parents[1])
WRITE = re.compile(r'(?:INSERT(?: OR IGNORE)? INTO|UPDATE|DELETE FROM) "(\w+)"')
OTHER_RECORDS = (
    *("patients.Patient", "patients.Episode", "patients.Merge", "reports.Report"),
    *("scans.Correction", "referrals.Entry", "referrals.Opinion", "patients.Identifier"),
)
ON_THEIR_WAY_IN = ("scans.Upload", "exchange.Pull")  # They change no chart until they are filed.
# The functions that may, each for its reason.
ALLOWED = {
    "patient_register": "There is no episode to change yet.",
    "episode_open": "There is no episode to change yet.",
    "settle_patients": "It is the settling itself, under the same locks.",
    "settle_after_upgrade": "It is the settling itself, under the same locks.",
    "store_masks_after_upgrade": "It only stores what the strokes always drew.",
    "_notice_a_clock_put_back": "It locks the patient, and marks them to be settled.",
    "_erase": "Nothing is left to settle.",
    "restate": "A worker takes a job, or gives it back, without locking the patient.",
    "prolong_claim": "At every word typed, it would wake every page.",
    "_holder_if_born_on": "It only counts wrong birth dates.",
    "restore": "A backup holds what was settled.",
}
# They write for whoever calls them.
HELPERS = (str(Path(PRODUCT, "core", "models.py")), "/models/", "/models.py")


class WriteOutsideChanging(AssertionError):  # noqa: N818 - a failed check
    pass


def clinical_tables():
    models = [model for model in apps.get_models() if issubclass(model, InEpisode)]
    models += map(apps.get_model, OTHER_RECORDS)
    return {model._meta.db_table for model in models if model._meta.label not in ON_THEIR_WAY_IN}


@contextmanager
def guarding(monkeypatch):
    """A test itself may write what it likes, to set the scene."""
    tables, blocks, offences = clinical_tables(), [], []
    begin = changes.Change.__init__

    def noting_its_transaction(*arguments, **options):
        begin(*arguments, **options)
        if sys._getframe(1).f_code.co_name == "changing":
            blocks.extend(connection.atomic_blocks[-1:])

    def guard(execute, sql, *rest):
        blocks[:] = [block for block in blocks if block in connection.atomic_blocks]
        write = None if blocks else WRITE.match(sql)
        if write and write[1] in tables and (writer := _offender()):
            offences.append(f"{writer} wrote {write[1]} outside `changing`.")
            raise WriteOutsideChanging(offences[-1])
        return execute(sql, *rest)

    monkeypatch.setattr(changes.Change, "__init__", noting_its_transaction)
    with connection.execute_wrapper(guard):
        yield offences
    assert offences == []  # The product may have caught the error, and only logged it.


def _offender():
    """The product's function that is writing, unless it is allowed to."""
    frame, names = sys._getframe(2), []
    while frame:
        path = frame.f_code.co_filename
        is_helper = any(part in path for part in HELPERS)
        if "/migrations/" in path:  # Nothing else runs while they do.
            return None
        if path.startswith(PRODUCT) and (not is_helper or frame.f_code.co_name in ALLOWED):
            names.append(frame.f_code.co_name)
        elif path.startswith(TESTS) and "conftest" not in path:
            break
        frame = frame.f_back
    return names[0] if names and ALLOWED.keys().isdisjoint(names) else None
