"""ORU: file results, their corrections and their cancellations."""

import logging
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from hashlib import sha256

from backend.core.wall_clock import CLOCKS_DIFFER_BY
from backend.exchange import people
from backend.exchange.fhir.elements import LOINC
from backend.exchange.fhir.observations import SIGN_OF_CODE
from backend.exchange.hl7 import alerts
from backend.exchange.hl7.fields import is_elsewhere
from backend.exchange.hl7.findings import Finding
from backend.exchange.hl7.incoming import Incoming, Waits
from backend.exchange.hl7.reading import stamp
from backend.exchange.models import Hl7Message, Hold, LabCode, Meaning
from backend.patients.laboratory import catalogue
from backend.patients.laboratory.judging import Flag, is_critical
from backend.patients.laboratory.reading import Unreadable
from backend.patients.models import Episode, LabResult, Patient
from backend.patients.results import Reported, results_receive

logger = logging.getLogger(__name__)

MOST_AHEAD = timedelta(hours=26)  # The widest gap between two time zones
MOST_CODES = 5000


def file(incoming: Incoming) -> tuple[Patient | None, Hold | None]:
    """File an ORU's results. Returns the chart, and the reason if part of the message still waits.

    The chart is None if it has no results, or is about another unit's patient who is not in our
    care. Raises `Waits` if nothing can be filed.
    """
    if not incoming.findings:
        return None, None
    chart, is_in_other_unit = incoming.chart(), is_elsewhere(incoming.message, incoming.system)
    if chart is None:
        if is_in_other_unit:
            return None, None
        raise Waits(Hold.NO_CHART if incoming.person.record_numbers else Hold.ISSUER)
    with incoming.holding(chart):
        episode = _episode_for(incoming, chart)
        if is_in_other_unit and not incoming.is_confirmed and _is_after_our_care(incoming, episode):
            return None, None
        if not (incoming.is_confirmed or incoming.row.patient):
            _check_against_chart(incoming, chart)
        return chart, _file_on(incoming, episode)


def may_be_critical(incoming: Incoming, hold: Hold) -> bool:
    """Whether any result that still waits may be critical. True if that cannot be worked out.

    Only here is a test with an unknown code recognised by its name.
    """
    try:
        known, unknown = _known_and_unknown(incoming)
        waiting = [] if hold == Hold.CODE else [one.reported for one in known]
        for one in unknown:
            test = catalogue.named(one.reported.name) or catalogue.named(one.code)
            waiting.append(replace(one.reported, code=test.code if test else ""))
        rows = [_as_unsaved_result(one) for one in waiting if not one.is_cancelled]
        return any(is_critical(row, rows) for row in rows)
    except Exception:
        logger.exception("HL7 message %s could not be judged.", incoming.row.pk)
        return True


def _episode_for(incoming: Incoming, chart: Patient) -> Episode:
    """The open episode at the sender's facility, or else any open one, or else the last."""
    episodes = list(Episode.current_first().filter(patient=chart)[:2])
    here = (e for e in episodes if not e.closed_at and e.stay.facility_id == incoming.facility.pk)
    return next(here, episodes[0])


def _is_after_our_care(incoming: Incoming, episode: Episode) -> bool:
    ended_at = None if episode.patient.home_team_id else episode.closed_at
    times = [one.reported.taken_at for one in incoming.findings]
    return ended_at is not None and all(at and at > ended_at for at in times)


def _check_against_chart(incoming: Incoming, chart: Patient) -> None:
    """Raises `Waits` if the patient's details or the sample's time do not fit the chart."""
    if people.is_contradicted(incoming.person, chart):
        raise Waits(Hold.DIFFERS)
    received_at = incoming.row.created_at
    times = (one.reported.taken_at for one in incoming.findings)
    latest = max(filter(None, times), default=None)
    if latest and latest > received_at + MOST_AHEAD:
        raise Waits(Hold.CLOCK)
    if latest and chart.died_at and latest > chart.died_at + CLOCKS_DIFFER_BY:
        raise Waits(Hold.AFTER_DEATH)  # It may be a living patient's result.
    if latest and latest > received_at + CLOCKS_DIFFER_BY:
        alerts.tell_of_clock(incoming.system)


def _file_on(incoming: Incoming, episode: Episode) -> Hold | None:
    row, chart = incoming.row, episode.patient
    findings, unknown = _known_and_unknown(incoming)
    _add_unknown_codes(incoming, unknown)
    if incoming.is_confirmed:
        findings, unknown = findings + unknown, []
    theirs = Hl7Message.objects.filter(patient__in=_with_duplicates(chart), system=row.system)
    reported, keys, is_early = [], [], False
    for one, key in zip(findings, _source_keys(incoming, chart, findings), strict=True):
        if not one.code:
            filed = (
                entry for listed in theirs.values_list("results", flat=True) for entry in listed
            )
            ended = {
                key for order, at, key in filed if order == one.order and one.sampled in ("", at)
            }
            reported += [replace(one.reported, key=key) for key in ended if one.order]
            is_early |= not ended
            continue
        is_ahead = one.reported.taken_at and one.reported.taken_at > row.created_at + MOST_AHEAD
        taken_at = row.created_at if is_ahead else one.reported.taken_at
        reported.append(replace(one.reported, key=key, taken_at=taken_at))
        keys.append([one.order, one.sampled, key])
    rows = results_receive(episode, reported, source=incoming.system.name) if reported else []
    if row.hold != Hold.EARLY:  # Retry any cancellation that came before its result.
        theirs.filter(hold=Hold.EARLY).update(tried_at=None)
    row.results = keys
    if unknown:
        return Hold.CODE
    if chart.died_at and not incoming.is_confirmed and may_be_critical(incoming, Hold.DIED):
        return Hold.DIED  # No task opens for a patient who has died, so triage is told instead.
    return Hold.EARLY if is_early or None in rows else None


def _with_duplicates(chart: Patient) -> list[Patient]:
    return [chart, *(one for other in chart.duplicates.all() for one in _with_duplicates(other))]


def _known_and_unknown(incoming: Incoming) -> tuple[list[Finding], list[Finding]]:
    """The findings that can be filed, and those whose code an administrator must explain.

    The system's table of codes comes before LOINC. What it says to leave out is in neither list,
    unless it is flagged critical.
    """
    entries = incoming.system.codes.filter(code__in={one.code for one in incoming.findings})
    table = {entry.code: entry for entry in entries if entry.meaning}
    known, unknown = [], []
    for one in incoming.findings:
        said, entry = one.reported, table.get(one.code)
        if entry and entry.meaning == Meaning.LEFT_OUT and said.flag != Flag.CRITICAL:
            continue
        if entry:
            code = entry.meaning if entry.meaning in catalogue.TESTS else ""
            contradicts_loinc = said.test and said.test.code != code
            loinc = "" if contradicts_loinc else said.loinc
            said = replace(said, code=code, loinc=loinc, unit=said.unit or entry.unit)
            known.append(replace(one, reported=said))
        elif said.test or said.is_cancelled or _is_plainly_another_test(said):
            known.append(one)
        else:
            unknown.append(one)
    return known, unknown


def _is_plainly_another_test(said: Reported) -> bool:
    """Whether it has a LOINC code that is no vital sign, and a name that is none of our tests.

    LOINC has many codes for one test. A potassium under a code that we lack must wait, or it would
    never be checked for a critical value.
    """
    is_vital_sign = (LOINC, said.loinc) in SIGN_OF_CODE
    return bool(said.loinc) and not (is_vital_sign or catalogue.named(said.name))


def _add_unknown_codes(incoming: Incoming, unknown: list[Finding]) -> None:
    system = incoming.system
    if unknown and system.codes.count() < MOST_CODES:
        entries = (
            LabCode(system=system, code=one.code, name=one.reported.name[:100]) for one in unknown
        )
        LabCode.objects.bulk_create(entries, ignore_conflicts=True)
        alerts.ask_for_codes(system)


def _source_keys(incoming: Incoming, chart: Patient, findings: list[Finding]) -> list[str]:
    """For each finding, the key that all versions of that result share.

    It is made from the order's number, so that a correction may change the sample's time. Senders
    reuse order numbers, so the key of a new sample under an old number includes its time.
    """
    pairs = []
    for one in findings:
        order = one.order or one.sampled or incoming.row.digest
        plain = "\n".join((str(incoming.system.pk), order, one.code, one.part))
        pairs.append((plain, f"{plain}\n{one.sampled}"))
    stored_as = {sha256(key.encode()).hexdigest(): key for pair in pairs for key in pair}
    theirs = LabResult.objects.filter(episode__patient=chart, source_key__in=stored_as)
    last = {stored_as[row.source_key]: row for row in theirs.order_by("created_at")}
    return [
        timed if timed in last or _is_another_sample(one, last.get(plain)) else plain
        for one, (plain, timed) in zip(findings, pairs, strict=True)
    ]


def _is_another_sample(one: Finding, last: LabResult | None) -> bool:
    """Whether its time differs from that of the stored result with the same order and code.

    If it gives no hour, or the stored one is preliminary, they may differ by up to 12 hours.
    """
    written, taken_at = stamp(one.sampled), one.reported.taken_at
    if not (last and written and taken_at) or one.is_correction or one.reported.is_cancelled:
        return False
    is_exact = written.has_hour and not last.is_preliminary
    return abs(taken_at - last.taken_at) > timedelta(hours=0 if is_exact else 12)


def _as_unsaved_result(one: Reported) -> LabResult:
    assert one.taken_at is not None
    row = LabResult(code=one.test.code if one.test else "", taken_at=one.taken_at, flag=one.flag)
    with suppress(Unreadable):
        read = one.read()
        row.value, row.comparator, row.unit = read.value, read.comparator, read.unit
        return row
    row.flag = Flag.CRITICAL if one.flag == Flag.CRITICAL else Flag.UNREAD
    return row
