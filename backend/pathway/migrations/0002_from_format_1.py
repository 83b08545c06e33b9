"""Move what format 1 stored to its one home. `clock.settle_after_upgrade` then does the rest."""

import json
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db import migrations
from django.db.migrations.exceptions import IrreversibleError
from django.db.models import F
from django.utils import timezone

from backend.core.text import united
from backend.pathway.migrations._format_1_sentences import EVENTS, NOTICES
from backend.patients.allergies import united_allergies

TASK_KINDS = {
    "acknowledge referral": "acknowledge_referral",
    "decide referral": "decide_referral",
    "critical finding": "critical_finding",
    "home reading": "home_alert",
}
ASK_FOR_A_TASK = (
    *("referral_new", "referral_overdue", "referral_unanswered", "critical", "critical_overdue"),
    *("home_call", "home_danger", "home_overdue"),
)
FROM_CHART = ("allergies", "oxygen_need", "condition", "history", "treatments", "laboratory")
CHOICES = ("isolation", "ceiling")


def lasting(episodes):
    """What these episodes say of their patient, the latest first."""
    episodes = sorted(episodes, key=lambda episode: episode.created_at, reverse=True)
    return {
        "allergies": united_allergies(*(episode.allergies for episode in episodes)),
        "history": united(*(episode.history for episode in episodes)),
    }


def allergies_and_history(apps, _editor):
    Patient, Episode = apps.get_model("patients.Patient"), apps.get_model("patients.Episode")
    by_patient = defaultdict(set)
    for episode in Episode.objects.exclude(allergies="", history=""):
        by_patient[episode.patient_id].add(episode)
    for pk, episodes in by_patient.items():
        Patient.objects.filter(pk=pk).update(**lasting(episodes))

    # Wind the merges back, to learn what each chart had before each one.
    merges = apps.get_model("patients.Merge").objects.filter(undone_at=None)
    for merge in merges.order_by("-created_at"):
        both = {one for one in by_patient[merge.kept_id] if one.created_at <= merge.created_at}
        theirs = by_patient[merge.duplicate_id] = set(merge.moved.all())
        ours = by_patient[merge.kept_id] = both - theirs
        before, after = lasting(ours), lasting(both)
        merge.rewritten = {name: [before[name], after[name]] for name in after}
        merge.save(update_fields=["rewritten"])
        Patient.objects.filter(pk=merge.duplicate_id).update(**lasting(theirs))


def observations_and_readings(apps, _editor):
    """Each set keeps the score that format 1 gave it. With no scale, it has none."""
    sets = apps.get_model("patients.Observation").objects
    sets.update(taken_at=F("created_at"), spo2_scale=1)
    sets.filter(episode__spo2_scale_2=True).update(spo2_scale=2)
    sets.filter(episode__pregnant=True).update(spo2_scale=None)
    unknown = sets.filter(episode__patient__birth_date=None)
    unknown.filter(episode__patient__estimated_age__lt=16).update(spo2_scale=None)
    young = sets.filter(episode__patient__birth_date__year__gte=F("created_at__year") - 16)
    for pk, at, born in young.values_list("pk", "created_at", "episode__patient__birth_date"):
        if (at.year - 16, at.month, at.day) < (born.year, born.month, born.day):
            sets.filter(pk=pk).update(spo2_scale=None)
    readings = apps.get_model("home.HomeReading").objects
    readings.update(taken_at=F("created_at"))
    readings.exclude(advice="carry_on").update(task_kind="home_alert")


def scans_and_reports(apps, _editor):
    Report = apps.get_model("reports.Report")
    scans = apps.get_model("scans.Scan").objects
    for scan in scans.select_related("analysis", "episode__patient__facility").iterator(100):
        series = (scan.analysis.result or {}).get("series", {})
        scan.series_uid, scan.draft_id = series.get("uid", ""), scan.correction_id
        if series.get("acquired_at"):
            zone = ZoneInfo(scan.episode.patient.facility.time_zone)
            stated = datetime.fromisoformat(series["acquired_at"]).replace(tzinfo=zone)
            if stated.year >= 1900 and stated <= scan.created_at + timedelta(minutes=15):
                scan.acquired_at = min(stated.astimezone(UTC), scan.created_at)
        if report := Report.objects.filter(scan=scan).order_by("version").last():
            scan.is_signed, scan.correction_id = True, report.correction_id
            if report.critical_finding:  # Each version called off the alarm of the one before.
                Report.objects.filter(pk=report.pk).update(alarm_of=report.pk)
        scan.save(update_fields=["series_uid", "draft", "acquired_at", "is_signed", "correction"])
        painters = {}
        for correction in scan.corrections.order_by("version"):
            keys = [json.dumps(stroke, sort_keys=True) for stroke in correction.strokes]
            correction.painters = [
                painters.setdefault(key, str(correction.author_id)) for key in keys
            ]
            correction.save(update_fields=["painters"])


def sheets(apps, _editor):
    Episode = apps.get_model("patients.Episode")
    referrals = apps.get_model("referrals.Referral").objects
    for referral in referrals.order_by("created_at").iterator(100):
        choices = {name: getattr(referral, name) for name in CHOICES}
        if chosen := {name: value for name, value in choices.items() if value}:
            Episode.objects.filter(pk=referral.episode_id).update(**chosen)
        if sent := referral.as_sent:
            sent["observations"] = [sent["observation"]] if sent["observation"] else []
            chart = sent["chart"] = sent["chart"] | choices
        else:  # What the chart gave a draft was not kept, so all that is on it counts as typed.
            chart = dict.fromkeys(FROM_CHART, "") | choices
            if re.fullmatch(r"Air|Aire|Oxygen|Oxígeno|[0-9.]+ L/min", referral.oxygen_need):
                chart["oxygen_need"] = referral.oxygen_need
        referral.offered = {name: [chart[name]] for name in (*FROM_CHART, *CHOICES)}
        referral.save(update_fields=["as_sent", "offered"])


def timelines(apps, _editor):
    Event = apps.get_model("patients.Event")
    for entry in apps.get_model("referrals.Entry").objects.select_related("referral").iterator(100):
        code, implied = EVENTS[entry.template]
        entry.event = Event.objects.create(
            created_at=entry.created_at,
            episode_id=entry.referral.episode_id,
            code=code,
            values=entry.values | implied | {"text": entry.text},
            actor_id=entry.author_id,
            subject_id=None if entry.kind == "update" else entry.referral_id,
        )
        entry.save(update_fields=["event"])


def deadlines_and_notices(apps, _editor):
    Task, Report = apps.get_model("patients.Task"), apps.get_model("reports.Report")
    patient_of = dict(apps.get_model("patients.Episode").objects.values_list("pk", "patient"))
    episode_of = {pk: pk for pk in patient_of}
    for label in ("referrals.Referral", "scans.Scan", "home.HomeReading"):
        episode_of.update(apps.get_model(label).objects.values_list("pk", "episode"))

    tasks_behind = defaultdict(list)  # Latest first, by the record that a notice of them links to
    for deadline in apps.get_model("inbox.Deadline").objects.order_by("-created_at"):
        kind, subject_id = TASK_KINDS[deadline.kind], deadline.subject_id
        episode_id = episode_of[subject_id]
        tasks_behind[episode_id if kind == "home_alert" else subject_id].append(deadline)
        if kind == "critical_finding":
            subject_id = Report.objects.filter(scan=subject_id).latest("version").pk
        carried = ("id", "created_at", "owner_id", "due_at", "times_missed", "tried")
        Task.objects.create(
            episode_id=episode_id,
            kind=kind,
            subject_id=subject_id,
            **{name: getattr(deadline, name) for name in carried},
        )

    cancellations = apps.get_model("patients.Event").objects.filter(code="referral_cancelled")
    for notice in apps.get_model("inbox.Notification").objects.iterator(100):
        notice.code = NOTICES[notice.template]
        if notice.code == "referral_cancelled":
            moment = (notice.created_at - timedelta(seconds=5), notice.created_at)
            event = cancellations.filter(episode__patient=notice.about, created_at__range=moment)
            notice.values = {"reason": event[0].values["text"] if event else "—"}
        if link := re.fullmatch(r"/(?:episodes|referrals|scans)/([0-9a-f-]{36})/", notice.url):
            notice.subject_id = UUID(link[1])
            notice.episode_id = episode_of.get(notice.subject_id)
            notice.about = patient_of.get(notice.episode_id, notice.about)  # After any merge
        if notice.urgent and notice.code in ASK_FOR_A_TASK:
            tasks = tasks_behind[notice.subject_id]
            notice.task_id = next((t.pk for t in tasks if t.created_at <= notice.created_at), None)
            if notice.task_id is None:  # It has been done.
                notice.read_at = notice.read_at or timezone.now()
        notice.save()


def standings(apps, _editor):
    Standing = apps.get_model("pathway.Standing")
    episodes = apps.get_model("patients.Episode").objects.values_list("pk", flat=True)
    Standing.objects.bulk_create((Standing(episode_id=pk, version=0) for pk in episodes), 500)


def refuse_unless_empty(apps, _editor):
    """A restore takes a new installation's tables back to where its backup's were."""
    if apps.get_model("patients.Patient").objects.exists():
        raise IrreversibleError("Charts cannot go back to format 1. Restore a backup instead.")


class Migration(migrations.Migration):
    dependencies = [("pathway", "0001_initial"), ("home", "0002_requests"), ("inbox", "0002_codes")]
    operations = [
        migrations.RunPython(step, refuse_unless_empty)
        for step in (
            allergies_and_history,
            observations_and_readings,
            scans_and_reports,
            sheets,
            timelines,
            deadlines_and_notices,
            standings,
        )
    ]
