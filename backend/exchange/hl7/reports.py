"""Send a signed report, an amendment or a retraction as an ORU."""

import socket
from contextlib import ExitStack

from django.utils import timezone
from django.utils.translation import gettext as _

from backend.exchange.hl7 import mllp
from backend.exchange.hl7.reading import Message, Rejected
from backend.exchange.hl7.writing import APPLICATION, CHARACTER_SET, VERSION, Field, moment, segment
from backend.exchange.models import Delivery, Peer, Trouble
from backend.exchange.network import tls_context
from backend.exchange.peers import ANSWER_SECONDS, CONNECT_SECONDS, PeerError
from backend.patients.models import Patient
from backend.reports.diagnoses import SNOMED_CT, Diagnosis
from backend.reports.models import Report
from backend.scans.modality import LOINC_CODES

DIAGNOSIS, LOCAL = ("29308-4", "Diagnosis", "LN"), "99LUNGLINE"
# By MSA-1. AE means a fault in the message itself, so sending it again would not help.
TROUBLES = {"AA": None, "CA": None, "AE": Trouble.DECLINED}


def send(delivery: Delivery) -> None:
    """Raises `PeerError` unless the system has acknowledged this very message."""
    peer = delivery.peer
    with timezone.override(peer.zone):
        content = oru(delivery).encode()
    try:
        with ExitStack() as stack:
            address = (peer.host, peer.port or 0)
            connection = stack.enter_context(socket.create_connection(address, CONNECT_SECONDS))
            if peer.uses_tls:
                secured = tls_context(as_server=False).wrap_socket(
                    connection, server_hostname=peer.host
                )
                connection = stack.enter_context(secured)
            mllp.send(connection, content)
            reply = next(mllp.blocks(connection, ANSWER_SECONDS), b"")
        verdict = Message.from_bytes(reply, peer.character_set).first("MSA")
    except (OSError, UnicodeError, Rejected, mllp.Oversized) as error:
        raise PeerError(Trouble.UNREACHED) from error
    is_ours = verdict(2) == _control_id(delivery)
    if trouble := TROUBLES.get(verdict(1), Trouble.FAILED) if is_ours else Trouble.FAILED:
        raise PeerError(trouble)


def oru(delivery: Delivery) -> str:
    """The message for a delivery.

    All versions of a report have the same order number, so each replaces the one before.
    """
    peer, scan, report = delivery.peer, delivery.parcel.scan, delivery.parcel.report
    written = moment(timezone.localtime(delivery.created_at))
    made = moment(scan.acquired_at and timezone.localtime(scan.acquired_at))
    examination = (*LOINC_CODES[scan.modality], "LN")
    status = "F" if report and report.version == 1 else "C"
    source = scan.original_series.filter(archive="").first()
    header: dict[int, Field] = {
        3: APPLICATION,
        4: peer.facility.issuer or peer.facility.name,
        5: peer.application,
        6: peer.site,
        7: written,
        9: ("ORU", "R01", "ORU_R01"),
        10: _control_id(delivery),
        11: "P",
        12: VERSION,
        18: CHARACTER_SET,
    }
    order: dict[int, Field] = {
        1: "1",
        3: (scan.pk.hex[:20], APPLICATION),
        4: examination,
        7: made or moment(timezone.localtime(scan.created_at)),
        18: source.attributes.get("AccessionNumber", "") if source else "",
        22: written,
        24: "RAD",
        25: status,
    }
    warning = _("This scan was not this patient's. Disregard it, its result and its report.")
    withdrawn: dict[int, Field] = {2: "FT", 3: examination, 5: warning}
    values = _obx_fields(report, examination) if report else [withdrawn]
    return "".join(
        [
            segment("MSH", header),
            segment("PID", _pid_fields(scan.patient, peer)),
            segment("OBR", order),
            *(
                segment("OBX", {1: str(number), 11: status if report else "W", **value})
                for number, value in enumerate(values, 1)
            ),
        ]
    )


def _obx_fields(report: Report, examination: tuple[str, ...]) -> list[dict[int, Field]]:
    signer: dict[int, Field] = {16: (report.signed_by.username, report.signed_by.name)}
    words = "\n".join(report.in_lines())
    text: dict[int, Field] = {2: "FT", 3: examination, 5: words}
    text[8] = "AA" if report.critical_finding else ""
    return [
        text | signer,
        *(
            {2: "CE", 3: DIAGNOSIS, 4: str(number), 5: _coded(code), **signer}
            for number, code in enumerate(report.diagnoses, 1)
        ),
    ]


def _coded(code: str) -> tuple[str, ...]:
    ours = (code, str(Diagnosis(code).label), LOCAL)
    return (*SNOMED_CT[code], "SCT", *ours) if code in SNOMED_CT else ours


def _pid_fields(patient: Patient, peer: Peer) -> dict[int, Field]:
    """Another facility's number always names its issuer, or it would be taken for a local one."""
    issuer = patient.facility.issuer
    if peer.facility_id == patient.facility_id:
        issuer = peer.issuer or issuer
    else:
        issuer = issuer or patient.facility_id.hex[:20]
    return {
        1: "1",
        3: [(patient.record_number, "", "", issuer, "MR")],
        5: (patient.family_name, patient.given_name),
        7: f"{patient.birth_date:%Y%m%d}" if patient.birth_date else "",
        8: patient.sex,
    }


def _control_id(delivery: Delivery) -> str:
    """The same at each try, so that the system can tell a repeat."""
    return delivery.pk.hex[:20]
