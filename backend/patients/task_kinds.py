"""Each kind of task, declared once: its deadlines, its words, and what becomes of it.

`pathway.rules.duties` says when one is needed. Nothing here needs Django.
"""

from dataclasses import dataclass
from enum import Enum, auto

from backend.core.choices import Choices
from backend.core.choices import gettext_noop as _
from backend.inbox.wording import Notice

DAY = 24 * 60


class TaskKind(Choices):
    REVIEW = "review", _("Review a patient who is worse")
    OBSERVATIONS = "observations", _("Take overdue observations")
    CRITICAL = "critical_finding", _("Acknowledge a critical finding")
    CRITICAL_RESULT = "critical_result", _("Act on a critical result")
    ACKNOWLEDGE = "acknowledge_referral", _("Acknowledge a referral")
    DECIDE = "decide_referral", _("Decide a referral")
    HOME_ALERT = "home_alert", _("Alert from home")
    RING = "ring_patient", _("Ring the patient")
    MESSAGE = "answer_message", _("Answer the patient's message")
    MISSED_READING = "missed_reading", _("Follow up a missed reading")
    TAKE_CT = "take_ct", _("Take a requested scan")
    READ = "read_scan", _("Read a scan")
    TELL = "tell_result", _("Tell the patient their result, then release it")
    RECALL = "recall", _("Follow up a finding")
    PHONE_FAMILY = "phone_family", _("Phone the family")
    TODO = "todo", _("Task")


class TaskOutcome(Choices):
    """Only done counts as an answer."""

    DONE = "done", _("Done")
    CANCELLED = "cancelled", _("Cancelled")
    MOOT = "moot", _("No longer needed")


class Fate(Enum):
    """What becomes of an open task when something happens to its patient or its owner."""

    MOVES = auto()  # To whoever has the patient now, or to whoever took over
    STAYS = auto()  # Open, and with the party whose work it is
    ENDS = auto()  # As moot
    IS_ASKED = auto()  # Whoever discharges the patient says whether to keep it.
    JOINS = auto()  # Two of them become one.


class Loudness(Enum):
    """Whether a notice of the task is urgent."""

    ALWAYS = auto()
    AS_THE_TASK = auto()  # If the task itself is urgent
    NEVER = auto()
    BY_DAY = auto()  # Never, and it is not pushed at night.


@dataclass(frozen=True, kw_only=True)
class Kind:
    # Allowed for an emergency, an urgent patient and any other. For a task with a date of its own,
    # they run from each time that it is missed.
    minutes: tuple[int, int, int]
    given: Notice  # What an owner is told on being given it
    overdue: Notice  # And on being given one that is overdue
    loudness: Loudness
    subjects: tuple[str, ...]  # The foreign keys of `Task` of which it has one, if any
    page: str  # The route where it is done: episode, referral or scan
    on_move: Fate
    on_handover: Fate
    on_discharge: Fate
    on_death: Fate
    on_merge: Fate
    done_by: tuple[str, ...]  # The codes of the events that do it
    cancelled_by: tuple[str, ...] = ()
    has_own_date: bool = False
    counts_daytime_only: bool = False
    is_alert: bool = False  # Its wait is in the monthly report.
    is_call: bool = False  # It is a phone call, which may go unanswered.
    is_critical: bool = False  # Lists rank its patient as an emergency, and a discharge asks.

    @property
    def is_ticked_off(self) -> bool:
        """No other record shows that it is done, so someone says so."""
        return "task_done" in self.done_by


MOVES, STAYS, ENDS, IS_ASKED, JOINS = Fate
ANSWERS_FROM_HOME = ("home_reading_answer", "message_send")

# fmt: off
KINDS: dict[str, Kind] = {
    TaskKind.REVIEW: Kind(
        minutes=(10, 30, 30), subjects=(), page="episode", is_alert=True,
        given=Notice.REVIEW, overdue=Notice.REVIEW_OVERDUE, loudness=Loudness.ALWAYS,
        on_move=MOVES, on_handover=MOVES, on_discharge=ENDS, on_death=ENDS, on_merge=JOINS,
        done_by=("patient_review", "referral_sent"),
    ),
    TaskKind.OBSERVATIONS: Kind(
        minutes=(10, 30, 30), subjects=(), page="episode",
        given=Notice.OBSERVATIONS, overdue=Notice.OBSERVATIONS, loudness=Loudness.AS_THE_TASK,
        on_move=MOVES, on_handover=MOVES, on_discharge=ENDS, on_death=ENDS, on_merge=JOINS,
        done_by=("observation_record",),
    ),
    TaskKind.CRITICAL: Kind(
        minutes=(15, 15, 15), subjects=("report",), page="scan", is_alert=True, is_critical=True,
        given=Notice.CRITICAL, overdue=Notice.CRITICAL, loudness=Loudness.ALWAYS,
        on_move=MOVES, on_handover=MOVES, on_discharge=STAYS, on_death=STAYS, on_merge=STAYS,
        done_by=("critical_acknowledge",),
    ),
    TaskKind.CRITICAL_RESULT: Kind(
        minutes=(30, 30, 30), subjects=("lab_result",), page="episode", is_alert=True,
        given=Notice.CRITICAL_RESULT, overdue=Notice.CRITICAL_RESULT_OVERDUE,
        loudness=Loudness.ALWAYS, is_critical=True,
        on_move=MOVES, on_handover=MOVES, on_discharge=STAYS, on_death=ENDS, on_merge=STAYS,
        done_by=("lab_acknowledge",),
    ),
    TaskKind.ACKNOWLEDGE: Kind(
        minutes=(5, 15, DAY), subjects=("referral",), page="referral",
        given=Notice.REFERRAL_NEW, overdue=Notice.REFERRAL_OVERDUE, loudness=Loudness.AS_THE_TASK,
        on_move=STAYS, on_handover=MOVES, on_discharge=ENDS, on_death=ENDS, on_merge=STAYS,
        done_by=("referral_acknowledged",), cancelled_by=("referral_cancelled",),
    ),
    TaskKind.DECIDE: Kind(
        minutes=(15, 60, DAY), subjects=("referral",), page="referral",
        given=Notice.REFERRAL_YOURS, overdue=Notice.REFERRAL_OVERDUE, loudness=Loudness.AS_THE_TASK,
        on_move=STAYS, on_handover=MOVES, on_discharge=ENDS, on_death=ENDS, on_merge=STAYS,
        done_by=("referral_accepted", "referral_advised", "referral_declined"),
        cancelled_by=("referral_cancelled",),
    ),
    TaskKind.HOME_ALERT: Kind(
        minutes=(10, 60, 60), subjects=("home_reading",), page="episode",
        is_alert=True, is_call=True,
        given=Notice.HOME_CALL, overdue=Notice.HOME_OVERDUE, loudness=Loudness.ALWAYS,
        on_move=MOVES, on_handover=MOVES, on_discharge=STAYS, on_death=ENDS, on_merge=STAYS,
        done_by=ANSWERS_FROM_HOME,
    ),
    TaskKind.RING: Kind(
        minutes=(60, 60, 60), subjects=("home_reading", "message"), page="episode", is_call=True,
        given=Notice.RING, overdue=Notice.RING, loudness=Loudness.ALWAYS,
        on_move=MOVES, on_handover=MOVES, on_discharge=STAYS, on_death=ENDS, on_merge=STAYS,
        done_by=ANSWERS_FROM_HOME,
    ),
    TaskKind.MESSAGE: Kind(
        minutes=(DAY, DAY, DAY), subjects=("home_reading", "message"), page="episode",
        given=Notice.MESSAGE, overdue=Notice.MESSAGE, loudness=Loudness.NEVER,
        on_move=MOVES, on_handover=MOVES, on_discharge=STAYS, on_death=ENDS, on_merge=STAYS,
        done_by=ANSWERS_FROM_HOME,
    ),
    TaskKind.MISSED_READING: Kind(
        minutes=(240, 240, 240), counts_daytime_only=True, subjects=("plan",), page="episode",
        is_call=True,
        given=Notice.MISSED_READING, overdue=Notice.MISSED_READING, loudness=Loudness.BY_DAY,
        on_move=MOVES, on_handover=MOVES, on_discharge=STAYS, on_death=ENDS, on_merge=STAYS,
        done_by=("task_done", "home_reading_send"),
    ),
    TaskKind.TAKE_CT: Kind(
        minutes=(60, 240, DAY), subjects=("ct_request",), page="episode",
        given=Notice.TAKE_CT, overdue=Notice.CT_OVERDUE, loudness=Loudness.AS_THE_TASK,
        on_move=MOVES, on_handover=MOVES, on_discharge=ENDS, on_death=ENDS, on_merge=JOINS,
        done_by=("ct_request_match",), cancelled_by=("ct_request_cancel",),
    ),
    TaskKind.READ: Kind(
        minutes=(30, 60, DAY), subjects=("scan",), page="scan",
        given=Notice.TO_READ, overdue=Notice.READ_OVERDUE, loudness=Loudness.AS_THE_TASK,
        on_move=STAYS, on_handover=MOVES, on_discharge=STAYS, on_death=ENDS, on_merge=STAYS,
        done_by=("report_sign",),
    ),
    TaskKind.TELL: Kind(
        minutes=(DAY, DAY, DAY), subjects=("report",), page="scan",
        given=Notice.TELL, overdue=Notice.TELL, loudness=Loudness.BY_DAY,
        on_move=MOVES, on_handover=MOVES, on_discharge=STAYS, on_death=ENDS, on_merge=STAYS,
        done_by=("report_release",), cancelled_by=("report_sign",),
    ),
    TaskKind.RECALL: Kind(
        minutes=(7 * DAY, 7 * DAY, 7 * DAY), has_own_date=True, subjects=("recall",),
        page="episode",
        given=Notice.RECALL, overdue=Notice.RECALL_OVERDUE, loudness=Loudness.BY_DAY,
        on_move=MOVES, on_handover=MOVES, on_discharge=STAYS, on_death=ENDS, on_merge=STAYS,
        done_by=("recall_close",), cancelled_by=("report_sign",),
    ),
    TaskKind.PHONE_FAMILY: Kind(
        minutes=(60, 60, 60), subjects=(), page="episode", is_call=True,
        given=Notice.PHONE_FAMILY, overdue=Notice.PHONE_FAMILY, loudness=Loudness.ALWAYS,
        on_move=STAYS, on_handover=MOVES, on_discharge=STAYS, on_death=STAYS, on_merge=JOINS,
        done_by=("task_done",),
    ),
    TaskKind.TODO: Kind(
        minutes=(240, 240, 240), has_own_date=True, subjects=(), page="episode",
        given=Notice.TODO, overdue=Notice.TODO_OVERDUE, loudness=Loudness.AS_THE_TASK,
        on_move=MOVES, on_handover=MOVES, on_discharge=IS_ASKED, on_death=ENDS, on_merge=STAYS,
        done_by=("task_done",), cancelled_by=("task_cancel",),
    ),
}
# fmt: on

SUBJECTS = tuple(dict.fromkeys(name for kind in KINDS.values() for name in kind.subjects))
CRITICAL_KINDS = tuple(name for name, kind in KINDS.items() if kind.is_critical)
