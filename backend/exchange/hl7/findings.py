"""The results in an ORU, as their sender wrote them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from backend.exchange.flags import flag_among
from backend.exchange.hl7.fields import moment
from backend.exchange.hl7.reading import Message, Segment, Value, stamp
from backend.exchange.hl7.writing import APPLICATION
from backend.exchange.models import System
from backend.patients.laboratory.reading import read_range
from backend.patients.results import Reported

LOINC, LOINC_NAMES = r"[0-9]{1,7}-[0-9]", ("LN", "LOINC", "2.16.840.1.113883.6.1", "")
# Table 0085
PRELIMINARY, CORRECTED, CANCELLED = ("P", "R", "S"), ("C", "A"), ("D", "W", "X")
NO_RESULT = ("I", "N", "O")  # Pending, not asked for, or only a description of the order
TEXTS, CODED, FILES = ("TX", "FT", "ST"), ("CE", "CWE", "CNE", "CF"), ("ED", "RP")


@dataclass(frozen=True)
class Finding:
    order: str  # Its sample's number
    sampled: str  # Its sample's time, as written
    code: str  # The sender's. Empty if the whole order is cancelled.
    part: str  # Tells apart the results that one order has under one code
    reported: Reported  # With no key yet
    is_correction: bool = False


@dataclass
class _Order:
    control: Segment
    request: Segment
    specimen_time: str = ""
    remarks: list[str] = field(default_factory=list)
    results: list[tuple[Segment, list[str]]] = field(default_factory=list)  # Each with its remarks

    @property
    def number(self) -> str:
        return self.request(3) or self.control(3) or self.request(2) or self.control(2)

    @property
    def is_cancelled(self) -> bool:
        return self.request(25) == "X" or self.control(1) in ("CA", "OC", "CR")


def findings_in(
    message: Message, system: System, written_at: datetime, received_at: datetime
) -> list[Finding]:
    """Every result and cancellation, except files, pending results and our own reports."""
    findings: dict[tuple[str, ...], Finding] = {}
    for order in _orders(message):
        if order.request(3, 2) == APPLICATION:
            continue
        issued_at = moment(_first_with_hour(order.request(22)), system, received_at) or written_at
        issued_at = min(issued_at, received_at)
        if order.is_cancelled and not order.results:
            gone = Reported(
                name=order.request(4, 2), is_cancelled=True, issued_at=_just_after(issued_at)
            )
            findings[order.number, ""] = Finding(order.number, order.request(7), "", "", gone)
        for obx, remarks in order.results:
            if not (one := _finding(order, obx, remarks, issued_at)):
                continue
            taken_at = moment(one.sampled, system, received_at) or issued_at
            one = replace(one, reported=replace(one.reported, taken_at=taken_at))
            place = (one.order, one.sampled, one.code, one.part)
            if (earlier := findings.get(place)) and obx(2) in TEXTS:  # The text goes on.
                text = f"{earlier.reported.result}\n{one.reported.result}"
                flag = earlier.reported.flag or one.reported.flag
                one = replace(earlier, reported=replace(earlier.reported, result=text, flag=flag))
            elif earlier:
                one = replace(one, part=f"{one.part}#{len(findings)}")
            findings[one.order, one.sampled, one.code, one.part] = one
    return list(findings.values())


def _orders(message: Message) -> Iterator[_Order]:
    nothing = control = message.first("")
    order, remarks = _Order(nothing, nothing), list[str]()
    for segment in message.segments:
        if segment.name == "ORC":
            control = segment
        elif segment.name == "OBR":
            yield order
            order, control = _Order(control, segment), nothing
            remarks = order.remarks
        elif segment.name == "OBX":
            order.results.append((segment, remarks := []))
        elif segment.name == "NTE":
            remarks += (one.whole for one in segment.repeats(3))
        elif segment.name == "SPM":
            order.specimen_time = segment(17)
    yield order


def _finding(
    order: _Order, obx: Segment, remarks: list[str], issued_at: datetime
) -> Finding | None:
    status, kind = (obx(11) or order.request(25) or "F").upper(), obx(2).upper()
    is_cancelled = status in CANCELLED or order.is_cancelled or obx.clears(5)
    result = "\n".join(filter(None, (_value(kind, one) for one in obx.repeats(5))))
    is_absent = not result or status in NO_RESULT
    if kind in FILES or (is_absent and not is_cancelled):
        return None
    codes = [(obx(3, n), obx(3, n + 2).upper()) for n in (1, 4)]
    loincs = (code for code, of in codes if of in LOINC_NAMES and re.fullmatch(LOINC, code))
    code = (obx(3) or obx(3, 4) or obx(3, 2) or "?")[:100]
    low, high = read_range(obx.first(7).whole[:100])
    if is_cancelled or status in CORRECTED:
        issued_at = _just_after(issued_at)
    reported = Reported(
        name=obx(3, 2) or obx(3, 5) or code,
        loinc=next(loincs, ""),
        result=result,
        unit=_unit(obx.first(6)),
        low=low,
        high=high,
        flag=flag_among(one() for one in obx.repeats(8)),
        remark="\n".join([*remarks, *order.remarks]).strip(),
        issued_at=issued_at,
        is_preliminary=status in PRELIMINARY,
        is_cancelled=is_cancelled,
    )
    # Many senders put the time of the analysis in OBX-14.
    times = (order.request(7), order.specimen_time, obx(14))
    sampled = _first_with_hour(*times) or next(filter(stamp, times), "") or order.request(14)
    return Finding(order.number, sampled, code, obx(4), reported, status in CORRECTED)


def _value(kind: str, value: Value) -> str:
    if kind == "SN":  # Such as <^5, or ^1^:^128
        return "".join(map(value, (1, 2, 3, 4)))
    if kind in CODED:
        return value(2) or value(9) or value(5) or value(1)
    return value.whole


def _unit(value: Value) -> str:
    """A sender that does not escape 10^9/L has it in two components."""
    if value(1).endswith("10") and re.match("[0-9]+ ?/", value(2)):
        return f"{value(1)}^{value(2)}"
    return value(1) or value(2)


def _first_with_hour(*times: str) -> str:
    return next((text for text in times if (written := stamp(text)) and written.has_hour), "")


def _just_after(issued_at: datetime) -> datetime:
    """So that a correction or cancellation outranks a result with the same time of issue."""
    return issued_at + timedelta(microseconds=1)
