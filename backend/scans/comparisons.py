"""Keep each scan compared with the one before it, whatever order they arrive in."""

from collections.abc import Collection
from uuid import UUID

from backend.core.dispatching import dispatch
from backend.patients.models import Patient
from backend.scans.acquisitions import is_same_acquisition
from backend.scans.modality import Modality
from backend.scans.models import Comparison, JobState, Scan, with_results
from backend.scans.time_order import placed_in_time
from backend.scans.validity import is_superseded


def course_of(patient: Patient) -> list[Scan]:
    """The patient's volumes that count, over all episodes, in time order, and each only once."""
    placed = placed_in_time(
        with_results(Scan.counted().filter(episode__patient=patient, modality=Modality.CT))
    )
    course: list[Scan] = []
    for scan in sorted(placed, key=lambda one: (not one.is_signed, one.created_at)):
        is_repeat = (
            is_same_acquisition(scan, one)
            or (one.acquired_at and one.acquired_at == scan.acquired_at)
            for one in course
        )
        is_volume = scan.result_with(None)["input"] == "volume"
        if is_volume and not is_superseded(scan) and not any(is_repeat):
            course.append(scan)
    return [scan for scan in placed if scan in course]


def queue_comparisons(patient: Patient) -> None:
    """Queue each comparison that is missing or out of date, and delete those no longer needed.

    Call it with the patient locked, after anything that may have changed their scans.
    """
    stored = Comparison.objects.filter(scan__episode__patient=patient)
    frozen = {one.scan_id for one in stored if _is_frozen(one)}
    known = {one.scan_id: one for one in stored if one.scan_id not in frozen}
    earlier: list[Scan] = []
    for scan in course_of(patient):
        if earlier and scan.pk not in frozen:
            _queue(known.pop(scan.pk, None), earlier[-1], scan)
        if not earlier or scan.result_with(None)["whole_lungs"]:
            earlier.append(scan)
    for stale in known.values():
        stale.discard_outcome()
        stale.delete()


def forget_baselines(erased: Collection[UUID]) -> None:
    """Clear other scans' comparisons with these erased ones. The rows stay, to say why."""
    for comparison in Comparison.objects.filter(earlier__in=erased).exclude(scan__in=erased):
        comparison.discard_outcome()
        comparison.update(earlier=None, state=JobState.REFUSED)


def _is_frozen(comparison: Comparison) -> bool:
    """A signed scan keeps its comparison, whatever happens to the earlier scan.

    Only an amendment that signs other marks has it compared again.
    """
    scan = comparison.scan
    has_same_marks = comparison.basis.split()[-1] == str(_version(scan))
    return scan.is_signed and not scan.is_withdrawn and has_same_marks


def _queue(comparison: Comparison | None, earlier: Scan, later: Scan) -> None:
    basis = f"{earlier.pk} {_version(earlier)} {_version(later)}"
    if comparison is None:
        dispatch(Comparison.objects.create(scan=later, earlier=earlier, basis=basis))
    elif comparison.basis != basis:
        comparison.discard_outcome()
        comparison.update(earlier=earlier, basis=basis)
        comparison.start_afresh()


def _version(scan: Scan) -> int:
    return scan.correction.version if scan.correction else 0
