"""Record laboratory results, take them from other systems, and acknowledge critical ones."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from decimal import Decimal
from hashlib import sha256
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, require
from backend.core.models import NOTE_LENGTH
from backend.core.text import without_direction_controls
from backend.patients import events
from backend.patients.access import looks_after
from backend.patients.changes import Change, changing
from backend.patients.episodes import charting
from backend.patients.laboratory import catalogue
from backend.patients.laboratory.catalogue import Test
from backend.patients.laboratory.judging import CARBON_DIOXIDE, ONE_GAS_WITHIN, Flag, is_critical
from backend.patients.laboratory.reading import (
    LARGEST,
    PLACES,
    Reading,
    Unreadable,
    read_result,
)
from backend.patients.models import Episode, LabResult
from backend.patients.models.entries import put_behind
from backend.patients.models.result import Withdrawal
from backend.patients.responsibility import answers_for

# Two versions of a result that agree on these, and on the sample's time, are the same result.
SUBSTANCE = ("code", "value", "comparator", "unit", "answer")


@dataclass(frozen=True)
class Typed:
    """A result that a form has read."""

    name: str
    test: Test | None
    reading: Reading
    reference: catalogue.Range = (None, None)
    flag: str = ""  # `Flag.UNREAD` if it is kept only as text

    @classmethod
    def of(cls, name: str, text: str) -> "Typed":
        """Raises `Unreadable`."""
        test = catalogue.named(name)
        return cls(name, test, read_result(test, text, basis=catalogue.basis_of(name)))

    @property
    def columns(self) -> dict[str, Any]:
        """The values of its `LabResult`."""
        low, high = self.reference
        named = {"test": self.name, "code": self.test.code if self.test else ""}
        return asdict(self.reading) | named | {"low": low, "high": high, "flag": self.flag}


@dataclass(frozen=True, kw_only=True)
class Reported:
    """One result, as a system sends it."""

    key: str = ""  # The same for its repeats and corrections, and for no other result or sender
    name: str = ""  # The sender's. It never decides which test this is: "pH" may be of urine.
    loinc: str = ""
    code: str = ""  # Of a test in the catalogue, where the sender's own code is mapped to one
    result: str = ""  # Such as "6.8", "<5" or "Not detected"
    unit: str = ""
    low: Decimal | None = None
    high: Decimal | None = None
    flag: str = ""  # A `Flag`
    remark: str = ""
    taken_at: datetime | None = None
    issued_at: datetime | None = None  # Puts its versions in order
    is_preliminary: bool = False
    is_cancelled: bool = False

    @property
    def test(self) -> Test | None:
        return catalogue.TESTS.get(self.code) or catalogue.BY_LOINC.get(self.loinc)

    def read(self) -> Reading:
        """Raises `Unreadable`."""
        basis = catalogue.basis_of(self.name, self.loinc)
        return read_result(self.test, self.result, self.unit, basis=basis, is_typed=False)


def critical_among(sample: Iterable[Typed]) -> list[LabResult]:
    """The results of one sample that would be critical if it were stored. It stores nothing."""
    now = timezone.now()
    unsaved = [LabResult(taken_at=now, **one.columns) for one in sample]
    return [one for one in unsaved if is_critical(one, unsaved)]


def lab_record(
    actor: User, episode: Episode, *, typed: Typed, taken_at: datetime | None = None
) -> LabResult:
    """Store one typed result, as `labs_record` stores several."""
    return _record(actor, episode, [typed], taken_at)[0]


def labs_record(
    actor: User, episode: Episode, *, results: Sequence[Typed], taken_at: datetime | None = None
) -> Episode:
    """Store the typed results of one sample, taken now unless `taken_at` is given.

    For those who look after the patient, while the episode is open. The rules then open a task if
    any is critical.
    """
    _record(actor, episode, results, taken_at)
    return episode


def results_receive(
    episode: Episode, reported: Sequence[Reported], *, source: str, actor: User | None = None
) -> list[LabResult | None]:
    """Store the results that a system sends, even after the episode has ended.

    A repeat changes nothing. A new version replaces the earlier one, in whichever episode that is.
    What cannot be read is kept as text. Returns each result's row, or None for a cancellation of a
    result that never came.
    """
    with changing(episode, actor) as change:
        require(actor is None or looks_after(actor, episode))
        now = timezone.now()
        rows = [_receive(change, one, source, now) for one in reported]
        _reconsider_around([row for row in rows if row and row.created_at >= now])
    return rows


def of_the_same_sample(result: LabResult) -> QuerySet[LabResult]:
    """The critical results that one task is for."""
    return LabResult.unacknowledged().filter(episode=result.episode_id, taken_at=result.taken_at)


def may_acknowledge(actor: User, result: LabResult) -> bool:
    is_waiting = result.is_critical and not (result.acknowledged_at or result.struck_out_at)
    return is_waiting and not result.patient.died_at and answers_for(actor, result.episode)


def result_acknowledge(
    actor: User, result: LabResult, *, review: str, seen: Collection[UUID]
) -> LabResult:
    """Acknowledge a critical result, and the others of its sample that were `seen`.

    Only whoever is responsible for the patient may. Raises `Conflict` if it no longer waits. A
    result that has come since the page was drawn still waits.
    """
    with changing(result, actor) as change:
        require(answers_for(actor, result.episode))
        if not may_acknowledge(actor, result):
            raise Conflict(_("This result no longer waits to be acknowledged."))
        answered = list(of_the_same_sample(result).filter(pk__in=[result.pk, *seen]))
        for one in answered:
            one.update(acknowledged_at=timezone.now(), acknowledged_by=actor)
            one.tasks.filter(closed_at=None).update(review=review)
        change.happened(events.LabAcknowledged(result, answered, review))
    return result


def reconsider_results(episode: Episode) -> None:
    """Let the rules see outdated results again. After a strike-out, one may be the latest."""
    episode.labresults.filter(is_outdated=True).update(is_outdated=False)


def _record(
    actor: User, episode: Episode, results: Sequence[Typed], taken_at: datetime | None
) -> list[LabResult]:
    with charting(episode, actor) as change:
        at = taken_at or timezone.now()
        rows = [_add(change, taken_at=at, **one.columns) for one in results]
        _reconsider_around(rows)
    for row in rows:
        row.refresh_from_db(fields=["is_critical", "is_outdated"])
    return rows


def _receive(change: Change, new: Reported, source: str, now: datetime) -> LabResult | None:
    key = sha256(new.key.encode()).hexdigest() if new.key else ""
    theirs = LabResult.objects.filter(episode__patient=change.episode.patient_id, source_key=key)
    versions = list(theirs.exclude(source_key="").order_by("-created_at")) if key else []
    last = versions[0] if versions else None
    if last and last.issued_at and new.issued_at and new.issued_at < last.issued_at:
        return last
    if new.is_cancelled:
        _withdraw(change, versions, Withdrawal.CANCELLED, new.issued_at)
        return last
    columns = _columns(new)
    if last is None:
        at = new.taken_at or now
        return _add(change, taken_at=at, source=source[:100], source_key=key, **columns)
    same = [one for one in versions if _is_same(one, columns, new.taken_at)]
    is_later = bool(new.issued_at and last.issued_at and new.issued_at > last.issued_at)
    if last in same and not (last.withdrawal and is_later):
        _bring_up_to_date(change, last, columns)
        return last
    if not is_later and (same or (new.is_preliminary and not last.is_preliminary)):
        return last  # An earlier version, sent again
    _withdraw(change, versions, Withdrawal.CORRECTED, None)
    return _add(
        change.of(last.episode),
        taken_at=new.taken_at or last.taken_at,
        source=source[:100],
        source_key=key,
        is_correction=not last.is_preliminary,
        **columns,
    )


def _columns(one: Reported) -> dict[str, Any]:
    """What does not fit its column goes into the remark, whole."""
    test, flag = one.test, Flag(one.flag).value if one.flag else ""
    try:
        reading = one.read()
    except Unreadable:
        reading = Reading(f"{one.result} {one.unit}".strip())
        flag = flag if flag == Flag.CRITICAL else Flag.UNREAD
    columns = asdict(reading) | {"test": one.name or (test.name if test else one.loinc) or "?"}
    is_long = len(reading.result) > _length_of("result")
    columns["remark"] = f"{one.result}\n{one.remark}".strip() if is_long else one.remark
    for name in ("test", "result", "unit", "remark"):
        text = without_direction_controls(columns[name]).replace("\0", "")
        columns[name] = Truncator(text).chars(_length_of(name), "…")[: _length_of(name)]
    ends = {"low": one.low, "high": one.high}
    return columns | {
        **{name: _storable(end) for name, end in ends.items()},
        "code": test.code if test else "",
        "loinc": one.loinc if len(one.loinc) <= _length_of("loinc") else "",
        "flag": flag,
        "issued_at": one.issued_at,
        "is_preliminary": one.is_preliminary,
    }


def _length_of(column: str) -> int:
    field: Any = LabResult._meta.get_field(column)
    return field.max_length or NOTE_LENGTH


def _storable(number: Decimal | None) -> Decimal | None:
    is_fit = number is not None and number.is_finite() and abs(number) < LARGEST
    return round(number, PLACES) if number is not None and is_fit else None


def _is_same(stored: LabResult, columns: dict[str, Any], taken_at: datetime | None) -> bool:
    names = SUBSTANCE if stored.value is not None or stored.answer else (*SUBSTANCE, "result")
    is_same_sample = taken_at in (None, stored.taken_at)
    return is_same_sample and all(getattr(stored, name) == columns[name] for name in names)


def _bring_up_to_date(change: Change, stored: LabResult, columns: dict[str, Any]) -> None:
    """Update a result that came again with the same value, but final, flagged or with a remark."""
    if stored.struck_out_at or (columns["is_preliminary"] and not stored.is_preliminary):
        return
    given = {name: columns[name] for name in ("low", "high", "flag", "remark", "issued_at")}
    newer = {name: value for name, value in given.items() if value not in (None, "")}
    newer["is_preliminary"] = columns["is_preliminary"]
    if changed := {name: value for name, value in newer.items() if value != getattr(stored, name)}:
        stored.update(**changed)
        if changed.keys() - {"issued_at"}:
            reconsider_results(stored.episode)
            change.of(stored.episode).happened(events.LabRecorded(stored))


def _withdraw(
    change: Change, versions: list[LabResult], why: Withdrawal, issued_at: datetime | None
) -> None:
    """More than one version stands only after a merge."""
    for one in versions:
        if one.struck_out_at is None:
            at = issued_at or one.issued_at
            one.update(struck_out_at=timezone.now(), withdrawal=why, issued_at=at)
            reconsider_results(one.episode)
            change.of(one.episode).happened(events.LabWithdrawn(one))


def _add(change: Change, *, taken_at: datetime, **columns: Any) -> LabResult:
    result = change.episode.labresults.create(
        recorded_by=change.actor,
        taken_at=taken_at,
        counts_from=min(taken_at, timezone.now()),
        **columns,
    )
    change.happened(events.LabRecorded(result))
    return result


def _reconsider_around(added: list[LabResult]) -> None:
    """Rank new results as later than any that a fast clock dated, and let the rules see again the
    other values of each new gas.
    """
    for episode_id in {one.episode_id for one in added}:
        results = LabResult.objects.filter(episode=episode_id, struck_out_at=None)
        own = [one for one in added if one.episode_id == episode_id]
        if results.filter(counts_from__gt=timezone.now()).exists():
            for one in own:
                put_behind(results.filter(code=one.code).exclude(pk=one.pk), one.counts_from)
            results.update(is_outdated=False)
        for at in {one.taken_at for one in own if one.code in ("ph", *CARBON_DIOXIDE)}:
            near, twice = ((at - ONE_GAS_WITHIN * n, at + ONE_GAS_WITHIN * n) for n in (1, 2))
            gases = Q(code="ph", taken_at__range=near)
            gases |= Q(code__in=CARBON_DIOXIDE, taken_at__range=twice)
            results.filter(gases, is_outdated=True).update(is_outdated=False)
