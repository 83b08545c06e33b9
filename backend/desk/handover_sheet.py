"""The ward list on paper."""

from datetime import datetime
from typing import Any

from django.db.models import Prefetch, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.audit.trail import LISTED, record_reads
from backend.core.printing import Document, Section
from backend.desk.listing import with_all_tasks
from backend.desk.lists import episodes_in_care
from backend.desk.rows import ward_row
from backend.desk.waits import tasks_of
from backend.meetings.events import CaseDecided
from backend.patients.events import Reviewed
from backend.patients.laboratory.series import that_stand
from backend.patients.models import Episode, Event, LabResult, Task
from backend.referrals.printing import result_alarms, target_in_words, vitals_in_words
from backend.reports.printing import moment, patient_line, printed_now
from backend.ward.medicine_list import MedicineList
from backend.ward.models import Note


def handover_document(user: User) -> Document:
    """The patients of the user's teams, in the order of their beds."""
    episodes: Any = _with_plans(with_all_tasks(episodes_in_care(user)))
    episodes = episodes.select_related("stay__lead").order_by("stay__team", "stay__bed__name")
    record_reads(user, episodes, LISTED)
    teams = ", ".join(team.name for team in user.care_teams if team.takes_referrals)
    printed = " · ".join((printed_now(), str(user), _("Shred it after your shift.")))
    sections = list(map(_in_its_own_zone, episodes)) or [Section(notes=[_("Nobody at present.")])]
    return Document(_("Handover sheet"), teams, printed, sections)


def _with_plans(episodes: QuerySet[Episode]) -> QuerySet[Episode]:
    events = Event.objects.all()
    notes = Note.objects.filter(struck_out_at=None, is_for_family=False)
    return episodes.select_related("stay__referral").prefetch_related(
        Prefetch("events", events.filter(code=Reviewed.code)[:1], to_attr="last_review"),
        Prefetch("events", events.filter(code=CaseDecided.code)[:1], to_attr="last_decision"),
        Prefetch("labresults", LabResult.standing(), to_attr="all_standing_results"),
        Prefetch("notes", notes[:1], to_attr="last_note"),
        "medicines",
    )


def _plan(episode: Any) -> str:
    """The last review, meeting decision and note, newest first. Any of them may hold the plan."""
    said = [
        *((one.created_at, _("Review"), one.text) for one in episode.last_review),
        *((one.created_at, _("Meeting"), one.text) for one in episode.last_decision),
        *((one.created_at, _("Note"), one.text) for one in episode.last_note),
    ]
    lines = [f"{what}, {moment(at)}: {text}" for at, what, text in sorted(said, reverse=True)]
    referral = getattr(episode.stay, "referral", None)
    if referral and referral.decision:
        lines.append(_("On accepting the referral: %(words)s") % {"words": referral.decision})
    return "\n".join(lines)


def _in_its_own_zone(episode: Any) -> Section:
    with timezone.override(episode.facility.zone):
        return _section(episode)


def _task_line(task: Task) -> str:
    line = f"{task.title} ({task.owner or '—'}, {moment(task.due_at)})"
    return f"{_('Overdue')}: {line}" if task.is_overdue else line


def _results(newest_first: list[LabResult]) -> str:
    """Each test's latest, on a line for each sample."""
    samples: dict[datetime, list[str]] = {one.taken_at: [] for one in newest_first}
    for one in that_stand(newest_first):
        samples[one.taken_at].append(one.in_words)
    return "\n".join(f"{moment(at)}: {' · '.join(said)}" for at, said in samples.items() if said)


def _section(episode: Any) -> Section:
    standing, row = episode.standing, ward_row(episode)
    severity = standing.severity
    cautions = (episode.labelled("isolation"), episode.labelled("ceiling"))
    facts = [
        episode.labelled("diagnosis"),
        (_("Allergies"), episode.patient.allergies or _("not asked")),
        (_("Medicines"), MedicineList(episode).for_staff() or _("None recorded")),
        (
            " · ".join(label for label, _value in cautions),
            " · ".join(value for _label, value in cautions),
        ),
        (str(severity.urgency.label), vitals_in_words(severity) or "—"),
        (
            _("Next observations"),
            moment(severity.observations_due_at) if standing.is_observed else "—",
        ),
        (_("SpO₂ target"), target_in_words(episode)),
        (_("Laboratory"), _results(episode.all_standing_results) or "—"),
        (_("Scans"), "\n".join(row.scan_lines) or "—"),
        (_("Plan"), _plan(episode) or "—"),
        (_("Tasks"), "\n".join(map(_task_line, tasks_of(episode))) or "—"),
        (_("Named clinician"), str(episode.stay.lead or "—")),
    ]
    alarms = [_("A critical finding has not been acknowledged.")] * standing.has_critical_finding
    alert = "\n".join([*alarms, *result_alarms(standing.critical_results)])
    heading = (row.bed, str(row.place), patient_line(episode.patient))
    return Section(" · ".join(filter(None, heading)), alert, facts)
