"""Fill the demo's database."""

import json
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.db import transaction

from backend.accounts.models import User
from backend.demo import cases, hospital, real_scans, stories, unmatched


@transaction.atomic
def seed(*, samples: bool, scans: Path | None, say: Callable[[str], None]) -> None:
    """Found the hospital and admit its patients, unless that has been done, and admit `scans`.

    `samples` gives the fictional patients synthetic scans. The logins go to `settings.DEMO_FILE`.
    """
    accounts = None if User.objects.exists() else hospital.found()
    if scans:
        real_scans.admit_all(scans, say)
    if accounts:
        accounts["patient"] = cases.admit_to_triage(samples=samples)
        accounts["carer"] = stories.admit_later_patients(samples=samples)
        unmatched.leave_work_for_triage()
        settings.DEMO_FILE.write_text(json.dumps(accounts, indent=2))
