"""Move what format 1 stored to its one home. `clock.settle_after_upgrade` then does the rest."""

import json
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db import migrations
from django.db.models import F

from backend.pathway.migrations._format_1_sentences import EVENTS, NOTICES

TASK_KINDS = {
    "acknowledge referral": "acknowledge_referral",
    "decide referral": "decide_referral",
    "critical finding": "critical_finding",
    "home reading": "home_alert",
}
FROM_CHART = ("allergies", "oxygen_need", "condition", "history", "treatments", "laboratory")
CHOICES = ("isolation", "ceiling")


def united(episodes, name):
    lines = {}
    for episode in episodes:
        for line in filter(None, map(str.strip, getattr(episode, name).splitlines())):
            lines.setdefault(line.casefold(), line)
    return "\n".join(lines.values())


def allergies_and_history(apps, _editor):
    Patient, Episode = apps.get_model("patients.Patient"), apps.get_model("patients.Episode")
    names, by_patient = ("allergies", "history"), defaultdict(list)
    for episode in Episode.objects.exclude(allergies="", history="").order_by("-created_at"):
        by_patient[episode.patient_id].append(episode)
    for pk, episodes in by_patient.items():
        Patient.objects.filter(pk=pk).update(**{name: united(episodes, name) for name in names})
    for merge in apps.get_model("patients.Merge").objects.filter(undone_at=None):
        moved, both = list(merge.moved.order_by("-created_at")), by_patient[merge.kept_id]
        own = [episode for episode in both if episode not in moved]
        merge.rewritten = {name: [united(own, name), united(both, name)] for name in names}
        merge.save(update_fields=["rewritten"])
        theirs = {name: united(moved, name) for name in names}
        Patient.objects.filter(pk=merge.duplicate_id).update(**theirs)


def observations_and_readings(apps, _editor):
    """Each set keeps the score that format 1 showed for it."""
    sets = apps.get_model("patients.Observation").objects
    sets.update(taken_at=F("created_at"), spo2_scale=1)
    sets.filter(episode__spo2_scale_2=True).update(spo2_scale=2)
    sets.filter(episode__pregnant=True).update(spo2_scale=None)
    sets.filter(episode__patient__birth_date=None, episode__patient__estimated_age__lt=16).update(
        spo2_scale=None
    )
    for pk, at, born in sets.filter(
        episode__patient__birth_date__year__gte=F("created_at__year") - 16
    ).values_list("pk", "created_at", "episode__patient__birth_date"):
        if (at.year - 16, at.month, at.day) < (born.year, born.month, born.day):
            sets.filter(pk=pk).update(spo2_scale=None)
    readings = apps.get_model("home.HomeReading").objects
    readings.update(taken_at=F("created_at"))
    readings.exclude(advice="carry_on").update(task_kind="home_alert")


def scans_and_reports(apps, _editor):
    Report = apps.get_model("reports.Report")
    for scan in (
        apps.get_model("scans.Scan")
        .objects.select_related("analysis", "episode__patient__facility")
        .iterator(100)
    ):
        series = (scan.analysis.result or {}).get("series", {})
        scan.series_uid, scan.draft_id = series.get("uid", ""), scan.correction_id
        if series.get("acquired_at"):
            zone = ZoneInfo(scan.episode.patient.facility.time_zone)
            stated = datetime.fromisoformat(series["acquired_at"]).replace(tzinfo=zone)
            if stated.year >= 1900 and stated <= scan.created_at + timedelta(minutes=15):
                scan.acquired_at = min(stated.astimezone(UTC), scan.created_at)
        if report := Report.objects.filter(scan=scan).order_by("version").last():
            scan.is_signed, scan.correction_id = True, report.correction_id
            Report.objects.filter(pk=report.pk).exclude(critical_finding="").update(
                alarm_of=report.pk
            )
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
    for referral in (
        apps.get_model("referrals.Referral").objects.order_by("created_at").iterator(100)
    ):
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
    episode_of = {
        pk: pk for pk in apps.get_model("patients.Episode").objects.values_list("pk", flat=True)
    }
    for label in ("referrals.Referral", "scans.Scan", "home.HomeReading"):
        episode_of.update(apps.get_model(label).objects.values_list("pk", "episode"))
    task_behind = {}  # By the record that a notice of it links to
    for deadline in apps.get_model("inbox.Deadline").objects.all():
        kind, subject_id = TASK_KINDS[deadline.kind], deadline.subject_id
        episode_id = episode_of[subject_id]
        task_behind[episode_id if kind == "home_alert" else subject_id] = deadline.pk
        if kind == "critical_finding":
            subject_id = Report.objects.filter(scan=subject_id).latest("version").pk
        carried = ("id", "created_at", "owner_id", "due_at", "times_missed", "tried")
        Task.objects.create(
            episode_id=episode_id,
            kind=kind,
            subject_id=subject_id,
            **{name: getattr(deadline, name) for name in carried},
        )
    for notice in apps.get_model("inbox.Notification").objects.iterator(100):
        notice.code = NOTICES[notice.template]
        if notice.code == "referral_cancelled":
            notice.values = {"reason": "—"}
        if link := re.fullmatch(r"/(?:episodes|referrals|scans)/([0-9a-f-]{36})/", notice.url):
            notice.subject_id = UUID(link[1])
            notice.episode_id = episode_of.get(notice.subject_id)
            if notice.urgent and notice.code not in ("worse", "scan_retracted"):
                notice.task_id = task_behind.get(notice.subject_id)
        notice.save()


def standings(apps, _editor):
    Standing = apps.get_model("pathway.Standing")
    episodes = apps.get_model("patients.Episode").objects.values_list("pk", flat=True)
    Standing.objects.bulk_create((Standing(episode_id=pk, version=0) for pk in episodes), 500)


class Migration(migrations.Migration):
    dependencies = [("pathway", "0001_initial"), ("home", "0002_requests"), ("inbox", "0002_codes")]
    operations = [
        migrations.RunPython(step)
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
