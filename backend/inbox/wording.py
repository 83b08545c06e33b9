"""What each notice says. The code is what is stored, so each reader gets their own language."""

from backend.core.choices import Choices
from backend.core.choices import gettext_noop as _


class Notice(Choices):
    WORSE = "worse", _("The patient is getting worse. Look at the new observations.")
    REVIEW = "review", _("A patient who got worse is waiting for your review.")
    REVIEW_OVERDUE = "review_overdue", _("Nobody has reviewed a patient who got worse. Do so now.")
    OBSERVATIONS = (
        "observations",
        _("Observations of an urgent patient are overdue. Take them now."),
    )
    CRITICAL_RESULT = "critical_result", _("A laboratory result is critical. Act on it now.")
    CRITICAL_RESULT_OVERDUE = (
        "critical_result_overdue",
        _("Nobody has acted on a critical laboratory result. Do so now."),
    )
    CRITICAL_RESULT_REFERRED = (
        "critical_result_referred",
        _("A patient referred to you has a critical laboratory result."),
    )
    RESULT_WITHDRAWN = (
        "result_withdrawn",
        _("The laboratory has taken back a critical result. Check what was done about it."),
    )

    HOME_CALL = "home_call", _("A reading from home needs a call today.")
    HOME_DANGER = "home_danger", _("A dangerous reading from home. Phone the patient now.")
    HOME_OVERDUE = (
        "home_overdue",
        _("Nobody has answered a bad reading from home. Phone the patient now."),
    )
    RING = "ring", _("A patient at home asks to be rung.")
    MESSAGE = "message", _("A patient at home has written. Read it and answer.")

    MISSED_READING = "missed_reading", _("A patient at home has missed a reading. Phone them.")
    TRY_AGAIN = "try_again", _("They could not be reached before. Phone them again now.")
    PLAN_STARTED = "plan_started", _("Your team is to watch this patient at home.")
    TODO = "todo", _("You have been given a task.")
    TODO_OVERDUE = "todo_overdue", _("A task is overdue, and is now yours.")
    PHONE_FAMILY = "phone_family", _("The patient has died. Phone their family.")
    TELL = "tell", _("A result is held back. Tell the patient, and then release it.")
    RECALL = "recall", _("A finding on a scan needs a follow-up. It is yours to arrange.")
    RECALL_OVERDUE = "recall_overdue", _("The follow-up of a finding on a scan is due.")
    TAKE_CT = "take_ct", _("A scan has been requested. See that it is taken.")
    CT_OVERDUE = "ct_overdue", _("A requested scan has not arrived. Find out why.")
    SCAN_READY = "scan_ready", _("The CT has been analysed.")
    XRAY_READY = "xray_ready", _("The X-ray is on the chart, and waits for a radiologist.")
    SCAN_HELD = "scan_held", _("The scan is held. Check whose it is.")
    SCAN_REFUSED = "scan_refused", _("The scan could not be analysed.")
    SCAN_FAILED = "scan_failed", _("The analysis of the scan failed.")
    SCAN_REPEATED = "scan_repeated", _("That scan was already on the chart.")
    SCAN_DISPUTED = (
        "scan_disputed",
        _("The same scan has been sent for two patients. Check whose it is."),
    )
    SCAN_RETRACTED = (
        "scan_retracted",
        _("A scan on this chart was another patient's. Disregard it and its report."),
    )
    TO_READ = "to_read", _("A scan is ready to read.")
    READ_OVERDUE = "read_overdue", _("A scan has not been read in time, and is now yours.")
    UNREAD = "unread", _("Nobody has read an urgent scan yet. Phone radiology.")
    TO_READ_NOW = (
        "to_read_now",
        _("A scan that was moved to this chart had a critical finding. Report it here now."),
    )
    REPORT_SIGNED = "report_signed", _("The report was signed.")
    REPORT_AMENDED = "report_amended", _("The report was amended.")
    CRITICAL = "critical", _("The scan has a critical finding. Read it and acknowledge it now.")
    CRITICAL_REFERRED = (
        "critical_referred",
        _("A patient referred to you has a critical finding on their scan."),
    )
    CRITICAL_OVERDUE = (
        "critical_overdue",
        _("Nobody has acknowledged your critical finding. Phone those in charge."),
    )
    CRITICAL_ACKNOWLEDGED = (
        "critical_acknowledged",
        _("%(name)s acknowledged the critical finding."),
    )

    REFERRAL_NEW = "referral_new", _("A new referral.")
    REFERRAL_YOURS = "referral_yours", _("A referral is now yours.")
    REFERRAL_OVERDUE = "referral_overdue", _("A referral is overdue, and is now yours.")
    REFERRAL_UNANSWERED = (
        "referral_unanswered",
        _("No answer to your referral yet. Phone the team on %(phone)s."),
    )
    REFERRAL_ACKNOWLEDGED = "referral_acknowledged", _("The referral was acknowledged.")
    REFERRAL_ACCEPTED = "referral_accepted", _("The referral was accepted.")
    REFERRAL_ADVISED = "referral_advised", _("The team gave advice. No transfer is needed.")
    REFERRAL_DECLINED = "referral_declined", _("The referral was declined.")
    REFERRAL_IN_TRANSIT = "referral_in_transit", _("The patient is on the way.")
    REFERRAL_ARRIVED = "referral_arrived", _("The patient has arrived.")
    REFERRAL_CANCELLED = "referral_cancelled", _("The referral was cancelled. Reason: %(reason)s")
    REFERRAL_TAKEN_OVER = "referral_taken_over", _("%(name)s took over the referral.")
    BED_HELD = "bed_held", _("Bed %(bed)s is held for the patient.")
    MENTIONED = "mentioned", _("%(name)s mentioned you.")
    OPINION_ASKED = "opinion_asked", _("Your second opinion is asked for.")
    OPINION_GIVEN = "opinion_given", _("%(team)s gave a second opinion.")
    MEETING_DECIDED = (
        "meeting_decided",
        _("%(team)s has discussed the patient, and decided: %(decision)s"),
    )
    SUMMARY = "summary", _("A patient whom you referred has gone home. Read the summary.")
    SUMMARY_CORRECTED = "summary_corrected", _("The discharge summary was corrected. Read it.")
    SUMMARY_WITHDRAWN = (
        "summary_withdrawn",
        _("The discharge summary was withdrawn. Do not follow it."),
    )
    EPISODE_ENDED = "episode_ended", _("The episode has ended. The outcome is on the chart.")

    # All that a patient or carer is ever told.
    NEWS = "news", _("There is news on your page.")
    REMINDER = "reminder", _("It is time to open your page.")

    MEETING_STARTED = "meeting_started", _("Your team's meeting has started.")
    HANDOVER_OFFERED = "handover_offered", _("%(name)s asks you to take over from them.")
    HANDOVER_ACCEPTED = "handover_accepted", _("%(name)s has taken over from you.")
    HANDOVER_REFUSED = (
        "handover_refused",
        _("%(name)s has not taken over. Your patients and tasks are still yours."),
    )
    STILL_YOURS = "still_yours", _("Some patients or tasks are still yours. Hand them over.")
    TASKS_GAINED = "tasks_gained", _("A change of staff has given you several tasks. Look at them.")
    TASKS_LOST = (
        "tasks_lost",
        _("After a change of staff, several of your tasks have gone to others."),
    )
    NOBODY_ON_CALL = "nobody_on_call", _("Nobody is on call in %(team)s.")

    # For someone who has lost a task or a patient. These have no link.
    LOST_TO_DEADLINE = (
        "lost_to_deadline",
        _("A task of yours passed its deadline, and went to %(name)s."),
    )
    LOST_TO_MOVE = (
        "lost_to_move",
        _("Others are now responsible, so a task of yours has gone to them."),
    )
    LOST_TO_POST = "lost_to_post", _("Your role or team has changed, so this is no longer yours.")
    ACCESS_ENDED = (
        "access_ended",
        _("Your part in this patient's care has ended, and with it your access."),
    )
    SOME_ACCESS_ENDED = (
        "some_access_ended",
        _("Your role or team has changed, so some messages no longer open."),
    )

    INVITED = "invited", _("Welcome to Lungline.")
    NOBODY_LEFT = (
        "nobody_left",
        _("Nobody is left in %(party)s to look after its patients. Add someone now."),
    )
    NOBODY_ANSWERS = (
        "nobody_answers",
        _("Everyone on duty in %(party)s has let a task pass its deadline. Phone them."),
    )
    EMERGENCY_ACCESS = "emergency_access", _("%(name)s used emergency access. Please review it.")
    UNMATCHED = "unmatched", _("A study has arrived that matches no open chart. Say whose it is.")
    MESSAGE_WAITS = "message_waits", _("Messages could not be filed. Place them under Unmatched.")
    CRITICAL_WAITS = (
        "critical_waits",
        _("A result that may be critical waits under Unmatched. Deal with it now."),
    )
    CRITICAL_STILL_WAITS = (
        "critical_still_waits",
        _("Nobody at %(facility)s has dealt with an unmatched critical result. Phone them."),
    )
    CLOCK_AHEAD = (
        "clock_ahead",
        _("Its times are in the future. Check its clock and its time zone."),
    )
    CODES_WAIT = "codes_wait", _("Results have come under new codes. Say what each means.")
    PULL_FAILED = (
        "pull_failed",
        _("The PACS did not send the whole study. Try again, or upload the scan."),
    )
    PULL_INCOMPLETE = (
        "pull_incomplete",
        _("The PACS failed to send some of the study's images: %(count)s. The rest were filed."),
    )
    PACS_BEHIND = (
        "pacs_behind",
        _("%(name)s has not received the latest change to this scan's results. Tell its users."),
    )
    PACS_UNREACHED = "pacs_unreached", _("Results are not reaching %(name)s.")
