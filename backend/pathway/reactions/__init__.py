"""The tables of what follows from each event that a service reports.

Tasks are not in them: they follow from what stands, by the rules.
"""

from collections.abc import Callable, Mapping
from typing import Any

from backend.exchange import events as pacs
from backend.home import events as plan
from backend.meetings import events as meeting
from backend.pathway.reactions import episodes, home, imaging, referrals, tasks
from backend.pathway.rules.snapshot import Snapshot
from backend.patients import events as chart
from backend.patients.changes import Change
from backend.patients.happenings import Happening
from backend.referrals import events as referral
from backend.referrals.models import Entry
from backend.referrals.states import UNDER_WAY
from backend.reports import events as report
from backend.scans import events as scan
from backend.ward import events as ward

Table = Mapping[type[Happening], tuple[Callable[[Change, Any], None], ...]]

OUTCOMES = (
    scan.ScanAnalysed,
    scan.ScanRefused,
    scan.ScanFailed,
    scan.ScanConfirmed,
    scan.ScanRechecked,
)
MOVES = (
    *(referral.ReferralSent, referral.ReferralAcknowledged, referral.ReferralAccepted),
    *(referral.ReferralAdvised, referral.ReferralDeclined, referral.ReferralCancelled),
    *(referral.PatientDeparted, referral.PatientArrived),
)
LOG, NUDGE = referrals.log_as_move, home.nudge_followers
MOVED = (LOG, referrals.mark_earlier_news_read)
RESCANNED = (imaging.follow_age, imaging.match_requests, imaging.compare)

# These change records, and so come before the rules are asked. They can make more happen.
CONSEQUENCES: Table = {
    chart.Reviewed: (episodes.answer_alerts,),
    chart.IdentityCorrected: (episodes.relabel_notices, imaging.recheck_identity),
    chart.ChartsMerged: (*RESCANNED, episodes.close_cases),
    chart.ChartsParted: (*RESCANNED, episodes.close_cases),
    chart.EpisodeClosed: (
        referrals.mark_earlier_news_read,
        referrals.wind_up,
        imaging.match_requests,
        home.end_earlier_plan,
    ),
    chart.PatientDied: (home.hush_followers, episodes.close_cases),
    chart.TaskDone: (home.note_call,),
    **dict.fromkeys(OUTCOMES, RESCANNED),
    scan.ScanDated: (imaging.match_requests, imaging.compare),
    scan.ScanCorrected: (imaging.compare,),
    scan.ScanRetracted: (
        imaging.match_requests,
        imaging.compare,
        imaging.recall_from_pacs,
        imaging.withdraw_recall,
    ),
    report.ReportSigned: (imaging.compare, imaging.send_to_pacs),
    **dict.fromkeys(MOVES, MOVED),
    referral.ReferralSent: (*MOVED, episodes.answer_alerts),
    referral.ReferralTakenOver: (LOG,),
    referral.BedHeld: (LOG,),
    referral.OpinionAsked: (LOG,),
    referral.OpinionGiven: (LOG,),
}

# These only tell people, and so come after: by then it is known who is responsible and who sees.
NEWS: Table = {
    chart.EpisodeOpened: (NUDGE,),
    chart.EpisodeClosed: (referrals.tell_of_the_end,),
    chart.EmergencyAccessUsed: (episodes.tell_of_emergency_access,),
    chart.LabWithdrawn: (episodes.tell_of_withdrawn_result,),
    chart.TaskGiven: (tasks.tell_owner,),
    chart.TaskEdited: (tasks.tell_owner,),
    chart.TaskReopened: (tasks.tell_owner,),
    chart.TaskDone: (tasks.mark_notices_read,),
    chart.TaskCancelled: (tasks.mark_notices_read,),
    chart.TaskDropped: (tasks.mark_notices_read,),
    chart.NotReached: (tasks.mark_notices_read,),
    ward.FamilyUpdated: (NUDGE,),
    **dict.fromkeys(OUTCOMES, (imaging.tell_of_outcome,)),
    scan.ScanDisputed: (imaging.tell_of_dispute,),
    scan.ScanRetracted: (imaging.tell_of_retraction,),
    report.ReportSigned: (imaging.tell_of_report,),
    report.ReportReleased: (NUDGE,),
    report.CriticalAcknowledged: (imaging.tell_signer,),
    pacs.PullFailed: (imaging.tell_of_failed_pull,),
    pacs.DeliveryStuck: (imaging.tell_of_stuck_delivery,),
    **dict.fromkeys(MOVES, (NUDGE, referrals.tell_senders)),
    referral.ReferralSent: (NUDGE,),
    referral.PatientDeparted: (NUDGE, referrals.tell_of_departure),
    referral.ReferralCancelled: (NUDGE, referrals.tell_of_cancellation),
    referral.ReferralTakenOver: (referrals.tell_of_take_over,),
    referral.BedHeld: (referrals.tell_of_bed,),
    referral.Commented: (referrals.tell_mentioned,),
    referral.OpinionAsked: (referrals.tell_of_question,),
    referral.OpinionGiven: (referrals.tell_of_opinion,),
    meeting.CaseDecided: (referrals.send_decision_back,),
    plan.LetterWritten: (NUDGE, referrals.send_summary_back),
    plan.LetterCorrected: (NUDGE, referrals.send_summary_back),
    plan.LetterWithdrawn: (NUDGE, referrals.send_summary_back),
    plan.PlanStarted: (NUDGE, home.tell_home_team),
    plan.PlanChanged: (NUDGE,),
    plan.PlanEnded: (NUDGE,),
    plan.MessageSent: (NUDGE,),
}

# These go on the timeline of a referral that is under way, as changes since its sheet was sent.
UPDATES = (
    *(chart.ChartEdited, chart.ObservationsRecorded, chart.LabRecorded, chart.EntryStruckOut),
    *(chart.LabWithdrawn, chart.LabAcknowledged),
    *(chart.Reviewed, chart.IdentityCorrected, chart.ChartsMerged, chart.ChartsParted),
    *(scan.ScanFiled, scan.ScanDisputed, scan.ScanDated, scan.ScanRetracted, *OUTCOMES),
    *(report.ReportSigned, report.CriticalAcknowledged, *ward.OF_MEDICINES),
)


def draw_consequences(change: Change) -> None:
    _react(change, CONSEQUENCES)


def spread_news(change: Change) -> None:
    _react(change, NEWS)


def log_updates(change: Change, snapshots: list[Snapshot]) -> None:
    under_way = [one for state in snapshots for one in state.referrals if one.state in UNDER_WAY]
    updates = [event for happening, event in change.events.items() if type(happening) in UPDATES]
    Entry.objects.bulk_create(
        [
            Entry(
                referral_id=one.id, kind=Entry.Kind.UPDATE, event=event, created_at=event.created_at
            )
            for event in updates
            for one in under_way
            if one.episode_id == event.episode_id
            and one.sent_at
            and one.sent_at <= event.created_at
        ]
    )


def _react(change: Change, table: Table) -> None:
    """Run the table's reactions to each event in order, and to any event that a reaction adds."""
    done = 0
    while done < len(change.events):
        happening, event = list(change.events.items())[done]
        for reaction in table.get(type(happening), ()):
            reaction(change.of(event.episode), happening)
        done += 1
