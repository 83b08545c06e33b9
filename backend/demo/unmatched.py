"""What the demo leaves for triage to sort out: a result with no chart, and a chart made twice."""

from django.utils import timezone

from backend.accounts.models import User
from backend.demo.cases import CASES
from backend.demo.stories import FIRST_STAY
from backend.exchange.hl7.reading import Message
from backend.exchange.hl7.receiving import receive
from backend.exchange.hl7.systems import system_create
from backend.exchange.models import CHARACTER_SETS
from backend.patients.identity import patient_register

DUPLICATE = "DEMO-1009"


def leave_work_for_triage() -> None:
    triage = User.objects.get(username="triage")
    _result_with_a_mistyped_number(triage)
    patient_register(
        triage,
        record_number=DUPLICATE,
        family_name="Branagh",
        given_name=f"{FIRST_STAY.given_name} (fictional)",
        birth_date=FIRST_STAY.born,
        sex=FIRST_STAY.sex,
    )


def _result_with_a_mistyped_number(triage: User) -> None:
    """The laboratory's address is one that is reserved for examples, so nothing can use it."""
    assert triage.facility
    laboratory = system_create(
        User.objects.get(username="admin"),
        facility=triage.facility,
        name="Demo laboratory",
        host="192.0.2.10",
        port=None,
        uses_tls=False,
        gets_results=False,
        application="DEMO-LAB",
        site="",
        issuer="",
        units="",
        time_zone="",
        character_set=CHARACTER_SETS[0][0],
    )
    case, now = CASES[2], f"{timezone.now():%Y%m%d%H%M%z}"
    segments = (
        f"MSH|^~\\&|DEMO-LAB||LUNGLINE||{now}||ORU^R01|1|P|2.5.1",
        f"PID|1||DEMO-1030||{case.family_name}^{case.given_name}||{case.born:%Y%m%d}|{case.sex}",
        f"OBR|1||S-1|1988-5^CRP^LN|||{now}",
        "OBX|1|NM|1988-5^CRP^LN||18|mg/L|||||F",
    )
    receive(laboratory, Message.from_bytes("\r".join(segments).encode()))
