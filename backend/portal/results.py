"""A signed report as the patient reads it: in plain words, never calmer than the report."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from backend.patients.episode_states import Outcome
from backend.portal.plain_words import (
    DIAGNOSES,
    LOOKING_BACK,
    MORE_TO_TALK_ABOUT,
    NOTHING_ELSE,
    ONLY_A_PART,
    STAGES,
)
from backend.portal.wording import (
    AFTER_RESULT,
    AFTER_RESULT_AT_HOME,
    AFTER_WORSE_RESULT,
    AFTER_WORSE_RESULT_AT_HOME,
    COURSES,
    Said,
)
from backend.reports.diagnoses import TOLD_IN_PERSON, Diagnosis, diagnosis_of, is_clear
from backend.reports.loose_ends import has_concerns_beside
from backend.reports.models import Course, Report
from backend.reports.stages import SignedStage
from backend.reports.wording import measured_scores


@dataclass(frozen=True)
class Result:
    report_id: UUID
    modality: str
    scan_title: str  # The modality in words
    diagnoses: list[str]
    title: str  # The diagnoses in plain words
    course: str  # Since the last scan, as the doctor signed it, or else empty
    headline: str  # The course in words
    next_step: str
    explanation: str
    message: str
    doctor: str
    scan_made_at: datetime | None
    scan_when: str  # When it was made, or else uploaded, in words
    signed_at: datetime
    released_at: datetime
    is_amended: bool
    # How much of each lung is affected, where a picture of that would not mislead.
    right_percent: int | None
    left_percent: int | None


def result_of(report: Report, name: str) -> Result:
    """`name` is the patient's, if the reader is a carer."""
    assert report.released_at is not None
    course, shown = report.standing_course, _diagnoses_shown(report)
    sounds_calm = is_clear(shown) or course == Course.BETTER or _is_clearing(report)
    is_only_a_part = sounds_calm and has_concerns_beside(report.scan)
    right, left = (None, None) if is_only_a_part else _affected_percents(report)
    said = [ONLY_A_PART] if is_only_a_part and is_clear(shown) else [DIAGNOSES[d] for d in shown]
    return Result(
        report_id=report.pk,
        modality=report.scan.modality,
        scan_title=report.scan.title,
        diagnoses=shown,
        title=" · ".join(str(one.title) for one in said),
        course=course,
        headline=str(COURSES[Course(course)]) if course else "",
        next_step=_next_step(report).of(name),
        explanation=_explanation(report, name, is_only_a_part=is_only_a_part),
        message=report.patient_message,
        doctor=report.signed_by.name,
        scan_made_at=report.scan.acquired_at,
        scan_when=report.scan.when,
        signed_at=report.created_at,
        released_at=report.released_at,
        is_amended=report.version > 1,
        right_percent=right,
        left_percent=left,
    )


def _diagnoses_shown(report: Report) -> list[str]:
    return [diagnosis_of(report.stage).value] if report.is_by_stage else report.diagnoses


def _is_clearing(report: Report) -> bool:
    return report.is_viral and report.stage == SignedStage.ABSORPTION


def _was_known_on_going_home(report: Report) -> bool:
    """A finding that was signed later has not been acted on, so its words stay urgent."""
    episode = report.episode
    left_at = episode.closed_at if episode.outcome == Outcome.HOME else None
    return left_at is not None and report.created_at <= left_at


def _next_step(report: Report) -> Said:
    is_worse = report.standing_course == Course.WORSE
    is_grave = any(one in TOLD_IN_PERSON for one in _diagnoses_shown(report))
    if report.episode.closed_at is None:
        return AFTER_WORSE_RESULT if is_worse or is_grave else AFTER_RESULT
    needs_care = is_worse or any(_looking_back(report, one) for one in _diagnoses_shown(report))
    is_pressing = is_grave or (needs_care and not _was_known_on_going_home(report))
    return AFTER_WORSE_RESULT_AT_HOME if is_pressing else AFTER_RESULT_AT_HOME


def _stage_of(report: Report, diagnosis: str) -> str:
    return report.stage if diagnosis == Diagnosis.VIRAL_PNEUMONIA else ""


def _looking_back(report: Report, diagnosis: str) -> str:
    """Words in the past tense, for a patient who has gone home. Empty if the usual ones fit."""
    return " ".join(map(str, LOOKING_BACK.get(_stage_of(report, diagnosis) or diagnosis, ())))


def _meaning(report: Report, diagnosis: str, name: str) -> str:
    if _was_known_on_going_home(report) and (words := _looking_back(report, diagnosis)):
        return words
    stage = _stage_of(report, diagnosis)
    return STAGES[stage].of(name) if stage else str(DIAGNOSES[diagnosis].meaning)


def _explanation(report: Report, name: str, *, is_only_a_part: bool) -> str:
    said = [str(ONLY_A_PART.meaning)] if is_only_a_part else []
    said += [_meaning(report, one, name) for one in _diagnoses_shown(report)]
    if _says_more_than_is_shown(report):
        said.append(str(MORE_TO_TALK_ABOUT))
    elif report.diagnoses == [Diagnosis.NORMAL] and not is_only_a_part:
        said.append(str(NOTHING_ELSE))
    return " ".join(said)


def _says_more_than_is_shown(report: Report) -> bool:
    is_plain = report.is_as_drafted and _diagnoses_shown(report) == report.diagnoses
    return bool(report.critical_finding or report.follow_up or not is_plain)


def _affected_percents(report: Report) -> tuple[int | None, int | None]:
    """The right and left lung's opacity for the picture, or None where it would mislead.

    The picture shades only opacity, so beside any other diagnosis it would look too clean.
    """
    if report.scan.is_xray or not (found := report.result)["whole_lungs"]:
        return None, None
    if report.diagnoses == [Diagnosis.NORMAL] and not _says_more_than_is_shown(report):
        return 0, 0
    # If the doctor chose another stage or other scores, they did not vouch for the shares.
    agrees = (found["stage"], measured_scores(found)) == (report.stage, report.lobe_scores)
    right, left = (found["sides"][side]["opacity_percent"] for side in ("right", "left"))
    if agrees and report.diagnoses == [Diagnosis.VIRAL_PNEUMONIA] and None not in (right, left):
        return round(right or 0), round(left or 0)
    return None, None
