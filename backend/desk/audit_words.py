"""The audit trail's codes in words. Administrators read them, so they hold no value from a chart.

A code takes its sentence from `SENTENCES`, or else from the headline of the event that has it, or
else from the title of the action whose service has its name. A test fails for one with no words.
"""

from collections.abc import Iterator
from functools import cache

from django.apps import apps
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backend.core.actions import Action
from backend.patients import happenings

SENTENCES = {
    "read": _("Opened: %(kind)s."),
    "listed": _("Seen in a list: %(kind)s."),
    "audit_read": _("This audit trail was read."),
    "audit_export": _("This audit trail was downloaded."),
    "emergency_access": _("The chart was opened by emergency access."),
    "patient_register": _("The patient was registered."),
    "patient_death": _("The patient's death was recorded."),
    "patient_merge": _("The chart was merged with another."),
    "merge_undo": _("A merge of two charts was undone."),
    "patient_export": _("The whole record was exported."),
    "patient_copy": _("A copy of the record was made for the patient."),
    "patient_worse": _("A review was asked for."),  # The events' own words are clinical.
    "recall_make": _("A follow-up was set."),
    "recall_close": _("A follow-up was done."),
    "patient_erase": _("The whole record was erased."),
    "training_export": _("A scan was exported, to train a model."),
    "episode_open": _("An episode was started."),
    "episode_close": _("The episode was ended."),
    "observation_record": _("Observations were recorded."),
    "lab_record": _("A laboratory result was recorded."),
    "note_write": _("A note was written."),
    "family_update": _("An update for the family was written."),
    "attachment_add": _("A file was attached."),
    "handover": _("The patient was handed over to a colleague."),
    "task_open": _("A task was given to someone."),
    "task_move": _("A task passed to someone else."),
    "task_escalate": _("A task passed its deadline."),
    "task_close": _("A task was closed."),
    "work_retry": _("Failed work was tried again."),
    "upload_start": _("The upload of a scan was started."),
    "ct_request_match": _("A scan was matched to its request."),
    "analysis_done": _("A scan was analysed."),
    "analysis_refused": _("The scan could not be analysed."),
    "analysis_failed": _("The analysis of the scan failed."),
    "comparison_done": _("Two scans were compared."),
    "comparison_refused": _("Two scans could not be compared."),
    "comparison_failed": _("The comparison of two scans failed."),
    "scan_confirm": _("A scan was confirmed as this patient's."),
    "scan_recheck": _("A scan was checked against the patient's details again."),
    "scan_replace": _("A scan was replaced by another."),
    "scan_retry": _("A scan was sent to be analysed again."),
    "scan_correct": _("The marks on a scan were corrected."),
    "scan_retract": _("A scan was retracted."),
    "scan_claim": _("A scan was taken to be read."),
    "scan_unclaim": _("A scan was put back in the reading queue."),
    "scan_download": _("A scan was downloaded."),
    "scan_deidentify": _("A scan was downloaded without the patient's details."),
    "report_sign": _("A report was signed."),
    "report_release": _("A report was released to the patient."),
    "pacs_search": _("The PACS was searched for the patient's scans."),
    "pull_request": _("A scan was asked for from the PACS."),
    "pull_fail": _("A scan could not be fetched from the PACS."),
    "parcel_done": _("A report was put into DICOM, for any PACS or viewer."),
    "parcel_refused": _("A result could not be made ready for the PACS."),
    "parcel_failed": _("A result could not be made ready for the PACS."),
    "pacs_send": _("A result was sent to the PACS."),
    "pacs_stuck": _("A result has not reached the PACS."),
    "referral_draft": _("A referral was started."),
    "referral_save": _("The referral's sheet was saved."),
    "referral_take_over": _("A colleague took over the referral."),
    "referral_hand_on": _("The referral passed to someone else."),
    "comment_add": _("A comment was added to the referral."),
    "opinion_ask": _("A second opinion was asked for."),
    "opinion_answer": _("A second opinion was given."),
    "bed_hold": _("A bed was held for the patient."),
    "bed_move": _("The patient was moved to another bed."),
    "bed_vacate": _("The patient's bed was freed."),
    "case_list": _("The patient was listed for a team's meeting."),
    "case_decide": _("A meeting's decision was recorded."),
    "letter_write": _("The discharge letter was written."),
    "plan_start": _("Monitoring at home was started."),
    "plan_edit": _("The plan for monitoring at home was changed."),
    "plan_end": _("Monitoring at home ended."),
    "reading_due": _("The patient was reminded to send a reading."),
    "home_reading_send": _("A reading was sent from home."),
    "home_reading_answer": _("A reading from home was answered."),
    "message_receive": _("A message was sent from the patient's page."),
    "message_send": _("A message was sent to the patient."),
    "news_open": _("Something new was opened on the patient's page."),
    "pass_issue": _("A code for the patient's page was issued."),
    "pass_revoke": _("A code for the patient's page was ended."),
    "pass_confirm": _("A carer was confirmed for this episode."),
    "pass_wrong_birth_date": _(
        "A code for the patient's page was tried with the wrong date of birth."
    ),
    "phone_remember": _("A phone was set to stay signed in."),
    "phone_forget": _("A phone was signed out."),
    # Only in trails that earlier releases wrote
    "staff_change": _("A change of staff moved the patient's work."),
    "critical_escalate": _("A critical finding was not acknowledged in time."),
    "home_reading_escalate": _("A reading from home was not answered in time."),
    # About no patient
    "sign_in": _("Someone signed in."),
    "sign_out": _("Someone signed out."),
    "sign_on_bind": _("An account was linked to single sign-on."),
    "invitation_show": _("The links of open invitations were shown."),
    "invitation_accept": _("An invitation was accepted."),
    "details_edit": _("Details were changed."),
    "shift_start": _("A shift was started."),
    "shift_end": _("A shift was ended."),
    "handover_offer": _("A handover was offered."),
    "handover_accept": _("A handover was accepted."),
    "handover_refuse": _("A handover was refused."),
    "meeting_join": _("Someone joined a meeting."),
    "meeting_present": _("Someone began to present at a meeting."),
    "meeting_show": _("A case was shown at a meeting."),
    "meeting_end": _("A meeting was ended."),
    "model_install": _("A model was installed."),
    "model_roll_back": _("A model was rolled back."),
}
# What was read, by its model's name. Any other goes by its model's `verbose_name`.
RECORDS = {
    "patient": _("the patient's details"),
    "episode": _("the chart"),
    "stay": _("a stay"),
    "merge": _("a merge of two charts"),
    "observation": _("observations"),
    "labresult": _("a laboratory result"),
    "note": _("a note"),
    "attachment": _("an attached file"),
    "task": _("a task"),
    "ctrequest": _("a request for a scan"),
    "upload": _("an upload"),
    "scan": _("a scan"),
    "comparison": _("a comparison of two scans"),
    "report": _("a report"),
    "recall": _("a follow-up of a finding"),
    "pull": _("a request to the PACS"),
    "delivery": _("a result for the PACS"),
    "referral": _("a referral"),
    "entry": _("a referral's discussion"),
    "opinion": _("a second opinion"),
    "case": _("a case for a meeting"),
    "letter": _("a discharge letter"),
    "monitoringplan": _("a plan for monitoring at home"),
    "homereading": _("a reading from home"),
    "message": _("a message"),
    "pass": _("a code for the patient's page"),
    "phone": _("a phone that stays signed in"),
}


def what_was_done(action: str, kind: str) -> str:
    """A sentence for an entry's `action` and `kind`, in the reader's language."""
    sentence = sentence_for(action) or f"{action.replace('_', ' ').capitalize()}: %(kind)s."
    return sentence.replace("%(kind)s", _record_named(kind))


def sentence_for(action: str) -> str:
    """It may hold `%(kind)s`. It is empty for a code that has no words."""
    if action in SENTENCES:
        return str(SENTENCES[action])
    if event := happenings.KINDS.get(action):
        headline = str(event.headline)
        if "%(" in headline:  # "A result was taken back: %(test)s." can do without its values.
            headline = headline.partition(":")[0] + "."
        return "" if "%(" in headline else headline
    return f"{form.title} (%(kind)s)." if (form := _actions_by_service().get(action)) else ""


def _record_named(kind: str) -> str:
    if kind in RECORDS:
        return str(RECORDS[kind])
    names = {model._meta.model_name: model._meta.verbose_name for model in apps.get_models()}
    return gettext(str(names.get(kind, kind)))


@cache
def _actions_by_service() -> dict[str, type[Action]]:
    def descendants(parent: type[Action]) -> Iterator[type[Action]]:
        for child in parent.__subclasses__():
            yield child
            yield from descendants(child)

    whole = (
        one for one in descendants(Action) if hasattr(one, "service") and hasattr(one, "title")
    )
    return {getattr(one.service, "__name__", ""): one for one in whole}
