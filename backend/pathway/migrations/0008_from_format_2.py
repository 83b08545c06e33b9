"""Give what format 2 stored its stays, and its tasks their subjects and outcomes.

`upgrading.settle_after_upgrade` then does the rest, for the patients whom this marks.
"""

from collections import defaultdict
from datetime import datetime, time
from itertools import pairwise
from zoneinfo import ZoneInfo

from django.db import migrations
from django.db.migrations.exceptions import IrreversibleError
from django.db.models import Exists, F, Max, Min, OuterRef, Q, Subquery
from django.utils import timezone

MOVED = {
    "patients.Note": "ward.Note",
    "patients.Attachment": "ward.Attachment",
    "referrals.Bed": "ward.Bed",
    "referrals.Case": "meetings.Case",
    "referrals.Meeting": "meetings.Meeting",
    "pathway.Handover": "staffing.Handover",
    "portal.Pass": "home.Pass",
}
SUBJECTS = {
    "referral": "referrals.Referral",
    "scan": "scans.Scan",
    "ct_request": "scans.CtRequest",
    "report": "reports.Report",
    "recall": "reports.Recall",
    "home_reading": "home.HomeReading",
    "message": "home.Message",
    "plan": "home.MonitoringPlan",
}
# By kind of task, the events that did it. Then the one that cancelled it, if any could.
DONE_BY = {
    "review": ("patient_review", "referral_sent"),
    "observations": ("observation_record",),
    "critical_finding": ("critical_acknowledge",),
    "acknowledge_referral": ("referral_acknowledged",),
    "decide_referral": (
        "referral_accepted",
        "referral_advised",
        "referral_declined",
        "referral_take_over",
    ),
    "home_alert": ("home_reading_answer",),
    "ring_patient": ("home_reading_answer", "message_send"),
    "answer_message": ("home_reading_answer", "message_send"),
    "missed_reading": ("task_done", "home_reading_send"),
    "take_ct": ("ct_request_match", "analysis_done", "scan_confirm", "scan_recheck", "scan_date"),
    "read_scan": ("report_sign",),
    "recall": ("recall_close",),
    "phone_family": ("task_done",),
    "todo": ("task_done",),
}
CANCELLED_BY = {
    "acknowledge_referral": "referral_cancelled",
    "decide_referral": "referral_cancelled",
    "take_ct": "ct_request_cancel",
    "recall": "report_sign",
}
LIMITS = ("home_seek_help_spo2", "home_emergency_spo2")
BATCH = 500


def of_its_episode(apps, path):
    episodes = apps.get_model("patients.Episode").objects
    return Subquery(episodes.filter(pk=OuterRef("episode")).values(path))


def owners(apps, _editor):
    for name in ("Pass", "Letter", "MonitoringPlan", "HomeReading", "Message"):
        apps.get_model("home", name).objects.update(patient=of_its_episode(apps, "patient"))
    apps.get_model("scans.Scan").objects.update(facility=of_its_episode(apps, "patient__facility"))
    for label in ("patients.Observation", "home.HomeReading"):
        apps.get_model(label).objects.update(counts_from=F("taken_at"))


def deaths(apps, _editor):
    """An episode that began after a death showed that it was a mistake."""
    episodes = apps.get_model("patients.Episode").objects
    later = episodes.filter(patient=OuterRef("patient"), created_at__gt=OuterRef("died_at"))
    fatal = episodes.exclude(died_at=None).filter(~Exists(later))
    for pk, died_at in fatal.order_by("created_at").values_list("patient", "died_at"):
        apps.get_model("patients.Patient").objects.filter(pk=pk).update(died_at=died_at)


def stays(apps, _editor):
    """The first is in triage, and each arrival began another."""
    Episode, Stay = apps.get_model("patients.Episode"), apps.get_model("patients.Stay")
    Referral = apps.get_model("referrals.Referral")
    events = apps.get_model("patients.Event").objects.filter(code="referral_arrived")
    arrived_at = dict(events.values_list("subject_id", "created_at"))
    referrals = defaultdict(list)
    led_to_a_stay = Referral.objects.filter(state__in=("accepted", "in_transit", "arrived"))
    for referral in led_to_a_stay.select_related("team").defer("as_sent", "offered"):
        referrals[referral.episode_id].append(referral)

    made = []
    for episode in Episode.objects.select_related("patient", "responsible_team").iterator(BATCH):
        begun, expected = _stays_of(apps, episode, referrals[episode.pk], arrived_at)
        made += begun + expected
        if len(made) >= BATCH:
            Stay.objects.bulk_create(made)
            made = []
    Stay.objects.bulk_create(made)
    Referral.objects.bulk_update(
        [one for some in referrals.values() for one in some], ["stay"], BATCH
    )

    last = Stay.objects.filter(episode=OuterRef("pk")).exclude(began_at=None)
    last = last.order_by(F("ended_at").desc(nulls_first=True), "-began_at", "-created_at")
    Episode.objects.update(stay=Subquery(last.values("pk")[:1]))
    its_stay = Referral.objects.filter(pk=OuterRef("held_for")).values("stay")
    apps.get_model("ward.Bed").objects.update(stay=Subquery(its_stay))


def _stays_of(apps, episode, referrals, arrived_at):
    Stay = apps.get_model("patients.Stay")
    home_id, holder = episode.patient.facility_id, episode.responsible_team
    begun = [
        Stay(
            episode=episode,
            facility_id=home_id,
            lead_id=episode.opened_by_id,
            began_at=episode.created_at,
        )
    ]
    expected = []
    for referral in sorted(referrals, key=lambda one: arrived_at.get(one.pk, one.created_at)):
        team = referral.team
        referral.stay = Stay(
            episode=episode,
            facility_id=team.facility_id,
            team=team if team.takes_referrals or team == holder else None,
        )
        if referral.state == "arrived":
            at = arrived_at.get(referral.pk, referral.created_at)
            referral.stay.began_at, referral.stay.lead_id = (
                max(at, begun[-1].began_at),
                referral.owner_id,
            )
        (begun if referral.state == "arrived" else expected).append(referral.stay)
    if begun[-1].team != holder:  # After a merge or its undoing, no arrival says where they are.
        at = max(episode.closed_at or timezone.now(), begun[-1].began_at)
        begun.append(
            Stay(
                episode=episode,
                facility_id=holder.facility_id if holder else home_id,
                team=holder,
                began_at=at,
            )
        )
    begun[-1].lead_id, begun[-1].ended_at = episode.named_clinician_id, episode.closed_at
    for stay, following in pairwise(begun):
        stay.ended_at = following.began_at
    return begun, expected


def plans(apps, _editor):
    """Of two that a merge left running, the closer watch goes on, with the stricter limits.

    One that had resumed after a later episode goes on too, as that episode's.
    """
    Plan, Episode = apps.get_model("home.MonitoringPlan"), apps.get_model("patients.Episode")
    Plan.objects.update(heard_at=F("created_at"))
    running = defaultdict(list)
    for plan in Plan.objects.filter(ended_at=None).order_by("-times_a_day", "-until"):
        running[plan.patient_id].append(plan)
    readings = apps.get_model("home.HomeReading").objects.exclude(
        spo2=None, pulse=None, temperature=None, drinking=None
    )
    calls = apps.get_model("patients.Task").objects.filter(
        kind="missed_reading", closed_with="task_done"
    )
    for patient_id, (plan, *others) in running.items():
        limits = {
            name: max(getattr(one.episode, name) for one in (plan, *others)) for name in LIMITS
        }
        ended = {"ended_at": timezone.now(), "ending": "replaced", "reading_due_at": None}
        Plan.objects.filter(pk__in=[one.pk for one in others]).update(**ended)
        episodes = Episode.objects.filter(patient=patient_id, merged_into=None)
        if not episodes.filter(closed_at=None).exists():
            plan.episode = episodes.latest("closed_at")
        episodes.filter(pk=plan.episode_id).update(**limits)
        heard = (
            readings.filter(patient=patient_id).aggregate(at=Max("taken_at"))["at"],
            calls.filter(subject_id=plan.pk).aggregate(at=Max("closed_at"))["at"],
        )
        plan.heard_at = max(filter(None, (plan.created_at, *heard)))
        plan.save(update_fields=["episode", "heard_at"])
        apps.get_model("patients.Patient").objects.filter(pk=patient_id).update(
            home_team=plan.team_id
        )


def tasks(apps, _editor):
    Task = apps.get_model("patients.Task")
    for name, label in SUBJECTS.items():
        about = Task.objects.filter(subject_id__in=apps.get_model(label).objects.values("pk"))
        about.update(**{f"{name}_id": F("subject_id")})
    closed = Task.objects.exclude(closed_at=None)
    closed.update(outcome="moot")
    for kind, code in CANCELLED_BY.items():
        closed.filter(kind=kind, closed_with=code).update(outcome="cancelled")
    for kind, codes in DONE_BY.items():
        closed.filter(kind=kind, closed_with__in=codes).update(outcome="done")

    # Missing a task moved its `due_at` on. It was first due when it first escalated.
    Task.objects.update(escalates_at=F("due_at"))
    misses = apps.get_model("patients.Event").objects.filter(code="task_escalate").order_by()
    first_missed_at = dict(misses.values_list("subject_id").annotate(at=Min("created_at")))
    for pk, opened_at in list(
        Task.objects.filter(times_missed__gt=0).values_list("pk", "created_at")
    ):
        Task.objects.filter(pk=pk).update(due_at=first_missed_at.get(pk, opened_at))
    recalls = Task.objects.filter(closed_at=None, recall__isnull=False)
    for pk, day, zone in list(
        recalls.values_list("pk", "recall__due_on", "episode__patient__facility__time_zone")
    ):
        Task.objects.filter(pk=pk).update(due_at=datetime.combine(day, time(10), ZoneInfo(zone)))


def whose_tasks(apps, _editor):
    """That of whoever had the patient when it ended, or has them now."""
    Task = apps.get_model("patients.Task")
    Task.objects.update(facility=of_its_episode(apps, "patient__facility"))
    with_teams = defaultdict(list)
    for stay in apps.get_model("patients.Stay").objects.exclude(team=None).exclude(began_at=None):
        with_teams[stay.episode.patient_id].append((stay.began_at, stay.ended_at, stay.team))
    for plan in apps.get_model("home.MonitoringPlan").objects.select_related("team"):
        with_teams[plan.patient_id].append((plan.created_at, plan.ended_at, plan.team))
    still_open = apps.get_model("patients.Episode").objects.filter(closed_at=None, stay__team=None)
    in_triage = set(still_open.values_list("patient", flat=True))

    by_team, now = defaultdict(list), timezone.now()
    teams = apps.get_model("accounts.Team").objects.in_bulk()
    theirs = Task.objects.exclude(kind="read_scan")
    for pk, patient_id, closed_at, team_id in theirs.values_list(
        "pk", "episode__patient", "closed_at", "referral__team"
    ):
        at = closed_at or now
        spans = (
            () if closed_at is None and patient_id in in_triage else with_teams.get(patient_id, ())
        )
        held_by = (
            team for began, ended, team in spans if began <= at and (ended is None or at <= ended)
        )
        if team := teams[team_id] if team_id else next(held_by, None):
            by_team[team].append(pk)
    for team, pks in by_team.items():
        for start in range(0, len(pks), BATCH):
            Task.objects.filter(pk__in=pks[start : start + BATCH]).update(
                facility=team.facility_id, team=team
            )
    for facility_id in apps.get_model("accounts.Facility").objects.values_list("pk", flat=True):
        there = Task.objects.filter(facility=facility_id)
        there.filter(times_missed=0).update(missed_at={str(facility_id): False})
        there.filter(times_missed__gt=0).update(missed_at={str(facility_id): True})


def alerts(apps, _editor):
    """An open review has one that is unanswered. Otherwise the last sets the level of the next."""
    Alert = apps.get_model("patients.Alert")
    reviews = apps.get_model("patients.Task").objects.filter(kind="review", closed_at=None)
    asked_at = dict(reviews.values_list("episode", "created_at"))
    standings = apps.get_model("pathway.Standing").objects.filter(episode__closed_at=None)
    Alert.objects.bulk_create(
        (
            Alert(
                episode_id=one.episode_id,
                created_at=one.alerted_at or asked_at[one.episode_id],
                score=one.alerted_score,
                urgency_before=one.urgency,
                score_before=one.score,
                answered_at=None if one.episode_id in asked_at else one.alerted_at,
            )
            for one in standings
            if one.alerted_at or one.episode_id in asked_at
        ),
        BATCH,
    )


def standings(apps, _editor):
    """Only patients who have something going on need settling. The rest are put in order here."""
    Standing, now = apps.get_model("pathway.Standing"), timezone.now()
    going_on = (
        Q(episode__closed_at=None)
        | Q(look_at__isnull=False)
        | Q(episode__patient__home_team__isnull=False)
        | Q(
            episode__in=apps.get_model("patients.Task")
            .objects.filter(closed_at=None)
            .values("episode")
        )
        | Q(
            episode__in=apps.get_model("home.Pass")
            .objects.filter(holder__expires_at__gt=now)
            .values("episode")
        )
    )
    Standing.objects.filter(going_on).update(version=0)
    at_rest = Standing.objects.exclude(version=0).values("episode")
    stands = Standing.sets.through.objects.values("observation")
    sets = apps.get_model("patients.Observation").objects.filter(episode__in=at_rest)
    sets.exclude(pk__in=stands).update(is_outdated=True)
    grants = apps.get_model("patients.Grant").objects
    grants.filter(episode__in=at_rest, expires_at__lte=now).update(has_lapsed=True)


def labels(apps, _editor):
    """Where a model's label is stored, and the model has moved."""
    for merge in apps.get_model("patients.Merge").objects.filter(undone_at=None):
        for folded in merge.folded:
            folded["rows"] = {MOVED.get(label, label): pks for label, pks in folded["rows"].items()}
            folded.pop("followers", None)  # They go with their passes.
        merge.save(update_fields=["folded"])
    for old, new in MOVED.items():
        apps.get_model("core.Receipt").objects.filter(result_model=old).update(result_model=new)


def notices_and_offers(apps, _editor):
    cases = apps.get_model("meetings.Case").objects.exclude(decision="").order_by("-closed_at")
    for notice in apps.get_model("inbox.Notification").objects.filter(code="meeting_decided"):
        case = cases.filter(episode__patient=notice.about, closed_at__lte=notice.created_at).first()
        notice.values |= {"decision": case.decision if case else "—"}
        notice.save(update_fields=["values"])
    offers = apps.get_model("staffing.Handover").objects.filter(answered_at=None)
    later = offers.filter(giver=OuterRef("giver"), created_at__gt=OuterRef("created_at"))
    offers.filter(Exists(later)).update(answered_at=timezone.now())


def refuse_unless_empty(apps, _editor):
    """A restore takes a new installation's tables back to where its backup's were."""
    if apps.get_model("patients.Patient").objects.exists():
        raise IrreversibleError("Charts cannot go back to format 2. Restore a backup instead.")


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_new_columns"),
        ("core", "0002_receipts"),
        ("home", "0005_new_columns"),
        ("inbox", "0004_hospital"),
        ("meetings", "0001_initial"),
        ("pathway", "0007_new_columns"),
        ("patients", "0008_new_columns"),
        ("portal", "0003_passes_leave"),
        ("referrals", "0006_new_columns"),
        ("reports", "0004_recalls"),
        ("scans", "0010_new_columns"),
        ("staffing", "0002_new_columns"),
        ("ward", "0002_new_columns"),
    ]
    operations = [
        migrations.RunPython(step, refuse_unless_empty)
        for step in (
            owners,
            deaths,
            stays,
            plans,
            tasks,
            whose_tasks,
            alerts,
            standings,
            labels,
            notices_and_offers,
        )
    ]
