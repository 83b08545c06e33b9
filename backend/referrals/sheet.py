"""Keep a draft sheet in step with the chart, and freeze what goes with it when it is sent."""

import json
import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any, TypedDict, Unpack

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone, translation
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from backend.accounts.models import Team, User
from backend.accounts.roles import Role
from backend.core.errors import Conflict, require
from backend.core.text import united
from backend.patients.allergies import united_allergies
from backend.patients.changes import Change, changing
from backend.patients.episodes import write_on_chart
from backend.patients.laboratory.series import that_stand
from backend.patients.models import Episode, LabResult, Observation
from backend.patients.oxygen import oxygen_in_words
from backend.patients.responsibility import answers_for, responsible_for
from backend.patients.severity import Urgency, raised_urgency
from backend.patients.vitals import sets_that_stand
from backend.referrals.events import DraftSaved, ReferralDrafted
from backend.referrals.models import SHEET_FIELDS, Referral
from backend.referrals.states import OPEN, Side, State
from backend.reports.models import Report
from backend.scans.models import not_withdrawn
from backend.ward.medicine_list import MedicineList

CHART_TEXTS = (
    *("allergies", "oxygen_need", "condition", "history"),
    *("medicines", "treatments", "laboratory"),
)
CHART_CHOICES = ("isolation", "ceiling")
JUST_REPORTED = timedelta(hours=24)
MOST_LABS = 35  # More might not fit the sheet's box.
LAB_TIME = re.compile(r" \([^()]*\)$", re.MULTILINE)  # As `from_chart` ends each result's line


class Sheet(TypedDict, total=False):
    """What its sender fills in: the team, and `SHEET_FIELDS`."""

    team: Team | None
    sent_urgency: str
    reason: str
    bed_kind: str
    condition: str
    oxygen_need: str
    history: str
    allergies: str
    medicines: str
    treatments: str
    laboratory: str
    imaging: str
    isolation: str
    ceiling: str
    callback: str


def may_refer(actor: User, episode: Episode) -> bool:
    is_free = not (episode.closed_at or episode.referrals.filter(state__in=OPEN).exists())
    return is_free and is_theirs_to_refer(actor, episode)


def is_theirs_to_refer(actor: User, episode: Episode) -> bool:
    """Whoever is responsible, and a radiologist who has just reported the patient's scan."""
    if answers_for(actor, episode):
        return True
    theirs = Report.objects.filter(not_withdrawn("scan__"), scan__episode=episode, signed_by=actor)
    recent = theirs.filter(created_at__gt=timezone.now() - JUST_REPORTED)
    return actor.role == Role.RADIOLOGIST and recent.exists()


def destinations(draft: Referral) -> QuerySet[Team]:
    """The teams that a draft may go to. A team may also refer back to the patient's own desk."""
    if draft.from_team_id is None:
        return Team.objects.filter(takes_referrals=True)
    back = Q(facility=draft.patient.facility_id, is_reading_group=False)
    return Team.objects.filter(Q(takes_referrals=True) | back).exclude(pk=draft.from_team_id)


def may_redirect(actor: User, referral: Referral) -> bool:
    is_ours = referral.from_team_id == referral.episode.stay.team_id
    return referral.state == State.DECLINED and is_ours and may_refer(actor, referral.episode)


def referral_draft(actor: User, episode: Episode) -> Referral:
    """Start a sheet that is filled in from the chart. `is_theirs_to_refer` says who may.

    Refuses a closed episode, and one that already has an open referral.
    """
    with changing(episode, actor) as change:
        place = responsible_for(episode)
        facility = place.facility
        desks = (team for team in actor.care_teams if team.is_desk and team.facility == facility)
        urgency = episode.severity().urgency
        # A routine referral may wait a day, so a patient whom nobody has assessed starts higher.
        urgency = Urgency.URGENT if urgency == Urgency.UNASSESSED else urgency
        chart = from_chart(episode, actor)
        return _create_draft(
            change,
            **chart,
            offered=_as_offered(chart),
            sent_urgency=urgency,
            reason=episode.diagnosis,
            callback=(place.team or next(desks, facility)).phone,
        )


def referral_redirect(actor: User, declined: Referral) -> Referral:
    """Start a new draft from a declined sheet, with what the chart has gained since.

    It keeps the words and the urgency. The rules of `referral_draft` apply.
    """
    with changing(declined, actor) as change:
        require(declined.state == State.DECLINED)
        carried = {
            name: getattr(declined, name) for name in (*SHEET_FIELDS, "request_id", "offered")
        }
        return _create_draft(change, **carried | {"sent_urgency": declined.urgency})


def referral_save(
    actor: User, referral: Referral, *, version: int, chart_shown: str = "", **sheet: Unpack[Sheet]
) -> Referral:
    """Save a draft without sending it. Its senders may, unless `version` is out of date."""
    with changing(referral, actor) as change:
        write_on_sheet(change, referral, version, chart_shown, sheet)
    return referral


def write_on_sheet(
    change: Change, referral: Referral, version: int, chart_shown: str, sheet: Mapping[str, Any]
) -> None:
    """Store the sender's values, and copy a newly chosen isolation or ceiling to the chart.

    The page may be older than the chart, so a choice that the chart once had does not count as
    newly chosen. It does count if `chart_shown` proves that the page showed today's chart.
    """
    if referral.state != State.DRAFT:
        raise Conflict(_("This referral is no longer a draft."))
    require(change.actor is not None and referral.is_on_side(change.actor, Side.SENDER))
    offered = referral.offered
    if chart_shown == chart_digest(referral):
        offered = _as_offered(from_chart(change.episode, referral.sender))
    chosen = {
        name: sheet[name]
        for name in CHART_CHOICES
        if name in sheet and sheet[name] not in offered[name]
    }
    offered = offered | _as_offered(chosen)
    referral.edit(version, **sheet, offered=offered)
    write_on_chart(change, chosen)
    follow_chart(change.episode, referral)
    change.happened(DraftSaved(referral))


def follow_chart(episode: Episode, draft: Referral) -> None:
    """Add the lines that the chart has gained, and drop those that it has lost. Typed ones stay."""
    chart = from_chart(episode, draft.sender)
    offered = {
        name: list(dict.fromkeys([*draft.offered[name], now])) for name, now in chart.items()
    }
    sheet: dict[str, Any] = chart | {"offered": offered}
    for name in CHART_TEXTS:
        lost = united(*offered[name], without=[chart[name]])
        gained = [united(chart[name], without=[then]) for then in offered[name]]
        if lost or any(gained):
            sheet[name] = united(getattr(draft, name), *gained, without=[lost])
        else:
            sheet[name] = getattr(draft, name)
    sheet["allergies"] = united_allergies(chart["allergies"], sheet["allergies"])
    sheet["sent_urgency"] = sheet["urgency"] = raised_urgency(
        draft.sent_urgency, episode.severity().urgency
    )
    if changed := {name: value for name, value in sheet.items() if value != getattr(draft, name)}:
        draft.update(**changed)


def is_from_the_chart(draft: Referral, name: str, was: str) -> bool:
    """Whether `follow_chart`, and no person, would have changed this field from what it `was`."""
    now = getattr(draft, name)
    if name == "sent_urgency":
        return bool(now == draft.episode.severity().urgency)
    if name not in CHART_TEXTS:
        return name in CHART_CHOICES
    chart = from_chart(draft.episode, draft.sender)[name]
    gained, lost = united(now, without=[was]), united(was, without=[now])
    return not united(gained, without=[chart]) and united(lost, without=[chart]) == lost


def as_sent(episode: Episode, sender: User) -> dict[str, Any]:
    """What the sheet shows beside its own fields, as it stands now.

    No finding of a scan is copied, because a scan can be retracted. The timeline dates them.
    """
    patient, standing = episode.patient, Observation.standing().filter(episode=episode)
    sets = sets_that_stand(list(standing))
    score = episode.severity(sets).news2
    return {
        "name": patient.name,
        "record_number": patient.record_number,
        "birth_date": patient.birth_date and patient.birth_date.isoformat(),
        "onset_date": episode.onset_date and episode.onset_date.isoformat(),
        "observation": str(sets[0].pk) if sets else None,
        "observations": [str(one.pk) for one in sets],
        "news2": score and {"total": score.total, "complete": score.complete},
        "chart": from_chart(episode, sender),
    }


def changed_since_sent(referral: Referral) -> list[tuple[str, str]]:
    """The label and present value of each thing on the sheet that the chart now says otherwise."""
    if not (referral.as_sent and referral.sent_at):
        return []
    chart = from_chart(referral.episode, referral.sender)
    then, now = referral.as_sent["chart"], Referral(**chart)
    changed = [name for name in chart if _differs(name, chart, then)]
    for language, _name in settings.LANGUAGES:  # The sender may since have chosen another.
        worded = from_chart(referral.episode, referral.sender, language) if changed else {}
        changed = [name for name in changed if _differs(name, worded, then)]
    # A test that was repeated is news, even if its value is the same.
    if any(result.created_at > referral.sent_at for result in _results(referral.episode)):
        changed.append("laboratory")
    return [now.labelled(name) for name in chart if name in changed]


def _differs(name: str, now: Mapping[str, str], then: Mapping[str, str]) -> bool:
    """Results are compared without their times, which a move to another time zone rewords."""
    if name == "laboratory":
        return LAB_TIME.sub("", now[name]) != LAB_TIME.sub("", then[name])
    return now[name] != then[name]


def from_chart(episode: Episode, sender: User, language: str = "") -> dict[str, str]:
    """What the chart gives a sheet. It is the same whoever asks.

    It is in the sender's language. Times are those of where the patient is, and name their zone,
    because the sheet may be read in another.
    """
    patient, labs = episode.patient, _results(episode)
    language = language or sender.language or settings.LANGUAGE_CODE
    with translation.override(language), timezone.override(episode.facility.zone):
        lines = [f"{lab.in_words} ({_when(lab.taken_at)})" for lab in labs]
        return {
            "allergies": patient.allergies,
            "medicines": MedicineList(episode).for_staff(),
            "oxygen_need": oxygen_in_words(episode.severity().vitals),
            "condition": episode.condition,
            "history": patient.history,
            "treatments": episode.treatments,
            "laboratory": "\n".join(lines),
            "isolation": episode.isolation,
            "ceiling": episode.ceiling,
        }


def chart_digest(draft: Referral) -> str:
    """A short hash of `from_chart`, by which a page says which state of the chart it showed."""
    return sha256(json.dumps(from_chart(draft.episode, draft.sender)).encode()).hexdigest()[:16]


def _results(episode: Episode) -> list[LabResult]:
    return that_stand(LabResult.standing().filter(episode=episode))[:MOST_LABS]


def _as_offered(values: dict[str, str]) -> dict[str, list[str]]:
    return {name: [value] for name, value in values.items()}


def _create_draft(change: Change, **sheet: Any) -> Referral:
    actor, episode = change.actor, change.episode
    if episode.referrals.filter(state__in=OPEN).exists():
        raise Conflict(_("This patient already has a referral under way."))
    assert actor is not None
    require(may_refer(actor, episode))
    draft = Referral.objects.create(
        episode=episode,
        from_team=episode.stay.team,
        sender=actor,
        urgency=sheet["sent_urgency"],
        **sheet,
    )
    follow_chart(episode, draft)
    change.happened(ReferralDrafted(draft))
    return draft


def _when(moment: datetime) -> str:
    return date_format(timezone.localtime(moment), "j M H:i T")
