"""All that has happened in an episode, newest first."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import OuterRef, Q, Subquery

from backend.accounts.models import User
from backend.home import events as home
from backend.meetings import events as meeting
from backend.patients import events as chart
from backend.patients.models import Episode
from backend.referrals.models import Entry
from backend.reports import events as report
from backend.scans import events as scan
from backend.ward import events as ward

PER_PAGE = 15
# The events that a timeline shows. Observations, results, notes, readings and messages are shown
# from their own records. A referral's moves are shown only to those who may see that referral.
TOLD = (
    *(chart.ChartEdited, chart.GotWorse, chart.Reviewed, chart.IdentityCorrected),
    *(chart.ChartsMerged, chart.ChartsParted, chart.EpisodeClosed, chart.LabAcknowledged),
    *(scan.ScanFiled, scan.ScanRefused, scan.ScanFailed, scan.ScanDisputed, scan.ScanRetracted),
    *(report.ReportSigned, report.CriticalAcknowledged, scan.CtRequested, scan.RequestCancelled),
    scan.XrayRequested,
    *ward.OF_MEDICINES,
    *(report.RecallMade, report.RecallWithdrawn, report.RecallClosed),
    *(chart.TaskGiven, chart.TaskDone, chart.HandedOver, chart.DeathCorrected),
    *(
        chart.TaskEdited,
        chart.TaskCancelled,
        chart.TaskDropped,
        chart.TaskReopened,
        chart.NotReached,
    ),
    *(ward.BedChanged, ward.BedFreed, meeting.CaseListed, meeting.CaseRemoved, meeting.CaseDecided),
    *(
        home.PlanStarted,
        home.PlanChanged,
        home.PlanEnded,
        home.LetterCorrected,
        home.LetterWithdrawn,
    ),
)


@dataclass(frozen=True)
class Moment:
    at: datetime
    kind: str  # The name of its model
    record: Any


@dataclass(frozen=True)
class Timeline:
    moments: list[Moment]
    number: int
    has_next: bool


def timeline(user: User, episode: Episode, number: int) -> Timeline:
    moves = Entry.visible_to(user).filter(referral__episode=episode, kind=Entry.Kind.MOVE)
    told = Q(code__in=[kind.code for kind in TOLD]) | Q(pk__in=moves.values("event"))
    team = Entry.objects.filter(event=OuterRef("pk")).values("referral__team__name")[:1]
    events = episode.events.filter(told).annotate(referred_to=Subquery(team))
    sources: list[tuple[Any, str]] = [
        (events.select_related("actor"), "created_at"),
        (episode.observations.select_related("recorded_by"), "taken_at"),
        (episode.labresults.select_related("recorded_by"), "taken_at"),
        (episode.notes.select_related("author"), "created_at"),
        (episode.attachments.select_related("author"), "created_at"),
        (episode.homereadings.select_related("answered_by", "sent_by__portal_pass"), "taken_at"),
        (episode.messages.select_related("author"), "created_at"),
    ]
    end = number * PER_PAGE
    moments = [
        Moment(getattr(record, when), record._meta.model_name, record)
        for records, when in sources
        for record in records[: end + 1]
    ]
    moments.sort(key=lambda moment: moment.at, reverse=True)
    return Timeline(moments[end - PER_PAGE : end], number, has_next=len(moments) > end)
