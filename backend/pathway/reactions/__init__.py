"""The one table of what follows from each event.

Tasks are not in it: they follow from what stands, by `duties`. Their own events are.
"""

from collections.abc import Callable
from typing import Any

from backend.exchange import events as pacs
from backend.home import events as plan
from backend.pathway.reactions import episodes, home, imaging, referrals, tasks
from backend.patients import events as chart
from backend.patients.changes import Change
from backend.patients.happenings import Happening
from backend.referrals import events as referral
from backend.reports import events as report
from backend.scans import events as scan

Reaction = Callable[[Change, Any], None]

UPDATE, LOG = referrals.log_as_update, referrals.log_as_move
MOVED = (LOG, referrals.mark_earlier_news_read, home.nudge_followers)
SCAN_OUTCOME = (imaging.follow_age, imaging.compare, imaging.tell_of_outcome, UPDATE)
REGROUPED = (imaging.follow_age, imaging.compare, UPDATE, episodes.keep_named_clinician)
ASSIGNED = (tasks.tell_if_nobody_is_left, tasks.tell_owner)
PLANNED = (home.prolong_access, home.nudge_followers)

REACTIONS: dict[type[Happening], tuple[Reaction, ...]] = {
    chart.EpisodeOpened: (episodes.pass_on_older_tasks,),
    chart.ChartEdited: (UPDATE, episodes.refresh_other_drafts),
    chart.ObservationsRecorded: (UPDATE,),
    chart.LabRecorded: (UPDATE,),
    chart.EntryStruckOut: (UPDATE,),
    chart.GotWorse: (episodes.tell_of_worsening,),
    chart.Reviewed: (UPDATE,),
    chart.IdentityCorrected: (episodes.relabel_notices, UPDATE, imaging.recheck_identity),
    chart.ChartsMerged: REGROUPED,
    chart.ChartsParted: REGROUPED,
    chart.EmergencyAccessUsed: (episodes.tell_of_emergency_access,),
    chart.EpisodeClosed: (
        referrals.mark_earlier_news_read,
        referrals.wind_up,
        episodes.pass_on_older_tasks,
    ),
    chart.PatientDied: (home.hush_followers, episodes.pass_on_older_tasks),
    chart.FamilyUpdated: (home.nudge_followers,),
    chart.StaffChanged: (episodes.keep_named_clinician,),
    chart.HandedOver: (episodes.pass_to_taker,),
    chart.TaskGiven: (tasks.tell_owner,),
    chart.TaskDone: (tasks.mark_notices_read,),
    chart.TaskOpened: (*ASSIGNED, tasks.tell_receiver_of_finding),
    chart.TaskMoved: (tasks.part_with_former, *ASSIGNED),
    chart.TaskMissed: (tasks.part_with_former, *ASSIGNED, tasks.tell_who_waits),
    chart.TaskClosed: (tasks.mark_notices_read,),
    scan.ScanFiled: (UPDATE,),
    scan.ScanAnalysed: SCAN_OUTCOME,
    scan.ScanRefused: SCAN_OUTCOME,
    scan.ScanFailed: SCAN_OUTCOME,
    scan.ScanConfirmed: SCAN_OUTCOME,
    scan.ScanRechecked: SCAN_OUTCOME,
    scan.ScanDisputed: (imaging.tell_of_dispute, UPDATE),
    scan.ScanDated: (imaging.compare, UPDATE),
    scan.ScanCorrected: (imaging.compare,),
    scan.ScanRetracted: (
        imaging.compare,
        imaging.tell_of_retraction,
        imaging.recall_from_pacs,
        imaging.withdraw_recall,
        UPDATE,
    ),
    report.ReportSigned: (imaging.compare, imaging.tell_of_report, imaging.send_to_pacs, UPDATE),
    report.ReportReleased: (home.nudge_followers,),
    report.CriticalAcknowledged: (imaging.tell_signer, UPDATE),
    pacs.PullFailed: (imaging.tell_of_failed_pull,),
    pacs.DeliveryStuck: (imaging.tell_of_stuck_delivery,),
    referral.ReferralSent: MOVED,
    referral.ReferralAcknowledged: (*MOVED, referrals.tell_senders),
    referral.ReferralAccepted: (*MOVED, referrals.tell_senders),
    referral.ReferralAdvised: (*MOVED, referrals.tell_senders),
    referral.ReferralDeclined: (*MOVED, referrals.tell_senders),
    referral.PatientDeparted: (*MOVED, referrals.tell_of_departure),
    referral.PatientArrived: (
        *MOVED,
        referrals.tell_senders,
        episodes.keep_named_clinician,
        episodes.pass_on_older_tasks,
    ),
    referral.ReferralCancelled: (*MOVED, referrals.tell_of_cancellation),
    referral.ReferralTakenOver: (LOG, referrals.tell_of_take_over),
    referral.ReferralHandedOn: (LOG, referrals.tell_of_handing_on),
    referral.ReferralUnacknowledged: (LOG,),
    referral.ReferralUndecided: (LOG,),
    referral.BedHeld: (LOG, referrals.tell_of_bed),
    referral.Commented: (referrals.tell_mentioned,),
    referral.OpinionAsked: (LOG, referrals.tell_of_question),
    referral.OpinionGiven: (LOG, referrals.tell_of_opinion),
    referral.CaseDecided: (referrals.send_decision_back,),
    plan.LetterWritten: (home.nudge_followers,),
    plan.PlanStarted: (*PLANNED, home.tell_home_team, episodes.pass_on_older_tasks),
    plan.PlanChanged: PLANNED,
    plan.PlanEnded: (home.nudge_followers, episodes.pass_on_older_tasks),
    plan.ReadingDue: (home.remind_followers,),
    plan.MessageSent: (home.nudge_followers,),
}
