"""Every URL against every role. A route that is not listed here fails the test."""

from dataclasses import replace

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from backend.accounts.models import Membership, Token
from backend.exchange.models import Arrival, Peer
from backend.inbox.models import Notification
from backend.patients.models import Merge, Task
from backend.scans import analyser, jobs
from backend.scans.models import Comparison, Failure
from tests.backend.world import NEWS2_OF_8, NORMAL
from tests.scans import IDENTITY, as_files, datasets, new_study
from tests.server import free_port

pytestmark = pytest.mark.slow

DESK = "triage radiologist"
RECEIVERS = "team lead"
CARERS = f"{DESK} {RECEIVERS}"
CLINICIANS = f"{CARERS} outsider far_triage"
STAFF = f"{CLINICIANS} admin"
PATIENTS = "patient other_patient"
SIGNED_IN = f"{STAFF} {PATIENTS}"
ANYONE = f"{SIGNED_IN} nobody"

# Who is let in, and by the record that each is tried on, the routes. A page and its endpoint
# share a name. Lists let everyone in, and are checked for what they hold instead.
ROUTES = {
    ANYONE: {
        None: """account_login account_inactive portal-open api-schema api-docs health manifest
            service-worker offline set_language account_logout fhir-metadata""",
        "invitation": "invitation",
    },
    f"{STAFF} nobody": {None: "mfa_authenticate"},
    SIGNED_IN: {
        None: """home me navigation task-list socket-ticket notification-unread pushsubscription-new
            facility-list team-list membership-list user-list token-list notification-list
            patient-list episode-list observation-list labresult-list homereading-list merge-list
            scan-list report-list referral-list entry-list opinion-list bed-list pass-list
            api:board api:worklist comparison-list peer-list arrival-list pull-list qido
            note-list attachment-list ctrequest-list recall-list meeting-list case-list letter-list
            monitoringplan-list message-list phone-list readinggroup-list handover-list api:ward
            api:at-home""",
    },
    f"{PATIENTS} {STAFF}": {"kind": "fhir-search fhir-posted-search"},
    "": {
        None: "mfa_deactivate_totp mfa_view_recovery_codes mfa_download_recovery_codes",
        "provider": "openid_connect_login openid_connect_callback",  # None is set up.
    },
    STAFF: {
        None: """account inbox token-new notification-clear POST:token-list
            account_reauthenticate account_change_password mfa_index mfa_reauthenticate
            mfa_activate_totp mfa_generate_recovery_codes""",
        "facility": "facility-detail",
        "team": "team team-detail",
        "membership": "membership-detail",
        "group": "readinggroup-detail",
    },
    CLINICIANS: {
        None: """board patient-search grant-emergency ward ward-pdf at-home tasks recalls meetings
            handover-new POST:handover-list"""
    },
    CARERS: {
        "patient": "patient patient-detail",
        "episode": "episode episode-detail",
        "observation": "observation-detail",
        "lab": "labresult-detail",
        "task": "task-detail",
        "reading": "homereading-detail",
        "merge": "merge-detail",
        "scan": """scan scan-details scan-detail scan-slice scan-voxels scan-viewer scan-preview
            scan-preview-labels scan-deidentified scan-features""",
        "study": "wado wado-metadata qido-series qido-instances",
        "frame": "wado-frames",
        "resource": "fhir-read",
        "request": "fhir-everything",
        "pull": "pull-detail",
        "comparison": "comparison comparison-detail comparison-heat-map",
        "report": "report-detail report-pdf report-key-image",
        "sent": "referral referral-detail referral-comments referral-pdf",
        "entry": "entry-detail",
        "arrived": "referral-admission",
        "note": "note-detail",
        "attachment": "attachment-detail attachment-file",
        "ct_request": "ctrequest-detail",
        "recall": "recall-detail",
        "case": "case-detail",
        "letter": "letter-detail letter-pdf",
        "plan": "monitoringplan-detail",
    },
    f"{CARERS} patient": {
        "carer": "pass-detail",
        "message": "message-detail",
        "phone": "phone-detail",
    },
    f"triage {RECEIVERS}": {"at_home": "episode-messages episode-notes"},
    f"{DESK} far_triage": {None: "worklist arrivals POST:qido", "study": "POST:wado"},
    DESK: {
        "episode": "episode-upload episode-uploads episode-pacs-search episode-pulls",
        "scan": "scan-originals scan-date",
        "two_series": "scan-series",
        "arrival": "arrival-detail arrival-file arrival-discard",
        "held": "scan-confirm scan-retract",
        "failed": "scan-retry",
        "unread": "scan-match",
    },
    "triage far_triage": {None: "patient-new patient-unknown POST:patient-list"},
    "triage": {
        "patient": "patient-edit patient-merge",
        "discharged": "patient-episodes",
        "merge": "merge-undo",
        "episode": """episode-edit episode-assess episode-close episode-observations
            episode-lab-results episode-lab-panel episode-passes episode-slip episode-tasks
            episode-family-update episode-attachments episode-discharge""",
        "note": "note-strike-out",
        "attachment": "attachment-strike-out",
        "ct_request": "ctrequest-cancel",
        "recall": "recall-close",
        "todo": "task-done",
        "message": "message-answer",
        "gone_home": "episode-monitoring-plans",
        "unreferred": "episode-referrals episode-ct-requests",
        "observation": "observation-strike-out",
        "lab": "labresult-strike-out",
        "reading": "homereading-answer",
        "task": "task-review",
        "upload": "upload-detail upload-chunk",
        "report": "report-acknowledge",
        "draft": "referral-save referral-send referral-cancel",
        "accepted": "referral-depart",
        "declined": "referral-redirect",
        "token": "token-detail token-revoke",
        "notification": "notification-detail notification-open",
    },
    "triage patient": {"carer": "pass-revoke", "phone": "phone-forget"},
    "other_patient": {None: "portal-pdf portal-letter"},
    "radiologist": {
        None: "reading-list reading-next reading-queue",
        "unread": "scan-claim",
        "claimed": "scan-unclaim",
        "scan": "scan-sign scan-correct scan-draft-report",
        "report": "report-release",
    },
    RECEIVERS: {
        "sent": "referral-acknowledge referral-opinions",
        "accepted": "referral-hold-bed",
        "in_transit": "referral-arrive",
        "acknowledged": "api:referral-accept api:referral-advise api:referral-decline",
        "bed": "bed-vacate",
        "on_ward": "episode-bed episode-cases",
        "team": "team-meetings",
        "meeting": "meeting meeting-detail meeting-view meeting-join meeting-end",
        "case": "case-remove case-decide",
        "at_home": "episode-home-readings",
        "plan": "monitoringplan-edit monitoringplan-end",
        "handover": "handover-detail handover-refuse",
    },
    "team": {
        "acknowledged": "referral-accept referral-advise referral-decline",
        "meeting": "meeting-look",
        "case": "case-show",
    },
    "lead": {
        "acknowledged": "referral-take-over",
        "meeting": "meeting-present",
        "handover": "handover-accept",
    },
    f"{CARERS} outsider": {"opinion": "opinion-detail"},
    "outsider": {"opinion": "opinion-answer"},
    f"{RECEIVERS} admin": {"bed": "bed-detail bed-edit"},
    "team admin": {"membership": "membership-on-call"},
    "radiologist admin": {None: "agreement"},
    "lead admin": {None: "dashboard monthly monthly-csv"},
    "admin": {
        None: """network audit metrics facility-new team-new user-new
            POST:facility-list POST:team-list POST:user-list peer-new POST:peer-list
            readinggroup-new POST:readinggroup-list failed-work failed-work-retry import-preview
            import-apply""",
        "group": "readinggroup-edit",
        "peer": "peer-detail peer-edit",
        "patient": "audit-trail audit-export patient-export patient-erase patient-likely-studies",
        "facility": "facility-edit facility-retention",
        "team": "team-edit team-members team-beds",
        "user": "user-detail user-edit user-reset user-remove",
        "membership": "membership-lead membership-remove",
    },
    PATIENTS: {None: "portal pass-carer api:homereading-new message-new"},
    f"{PATIENTS} nobody": {None: "homereading-new"},
}
TABLE = {
    name: (set(roles.split()), record)
    for roles, by_record in ROUTES.items()
    for record, names in by_record.items()
    for name in names.split()
}
EXTRA_ARGUMENTS = {
    "scan-slice": [0, "overlay"],
    "upload-chunk": [0],
    "scan-voxels": [0],
    "comparison-heat-map": [0],
}


def requests_served(patterns=None, prefix=""):
    """(name, method) for everything that the URL configuration answers."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from requests_served(
                pattern.url_patterns, "api:" if pattern.namespace else prefix
            )
        elif prefix:
            view = pattern.callback
            methods = getattr(view, "actions", None) or dir(view.cls)
            yield from (
                (prefix + pattern.name, m.upper()) for m in ("get", "post", "put") if m in methods
            )
        else:
            yield pattern.name, "GET"


def row_for(name, method):
    bare = name.removeprefix("api:")
    return next((key for key in (f"{method}:{bare}", name, bare) if key in TABLE), None)


def furnish(world):
    """One record for each route to be tried on, in the state that the route needs."""
    episode, triage = world.episode, world.triage
    patient = world.slip()
    scan, held = world.analysed(), world.analysed(shown=replace(IDENTITY, patient_id="X"))
    failed = world.upload()
    jobs.fail(jobs.claim(), Failure.GAVE_UP)
    world.analysed()
    analyser.run_next()
    slices = datasets(part=slice(40, 43))
    other = new_study(part=slice(50, 52), StudyInstanceUID=slices[0].StudyInstanceUID)
    two_series = world.worked(world.upload_files(as_files(slices + other)))
    world.stow(new_study(part=slice(1), PatientID="X", PatientName=""))
    peer = Peer.objects.create(
        facility=world.home, ae_title="PACS", host="127.0.0.1", port=free_port()
    )
    sent = world.refer()
    duplicate, discharged = world.register(), world.register()
    triage.post(f"episodes/{discharged.pk}/close/", outcome="home")
    triage.post(
        f"patients/{duplicate.patient_id}/merge/",
        record_number="R-100",
        reason="Twice",
        is_right_chart=True,
    )
    referrals = {
        state: world.refer(*moves.split(), episode=world.register()).pk
        for state, moves in {
            "acknowledged": "acknowledge",
            "accepted": "acknowledge accept",
            "in_transit": "acknowledge accept depart",
            "declined": "acknowledge decline",
            "arrived": "acknowledge accept depart arrive",
        }.items()
    }
    world.team.post(f"referrals/{referrals['arrived']}/hold-bed/", bed_kind="ward")
    opinion = world.team.post(
        f"referrals/{referrals['accepted']}/opinions/", team=world.other.pk, question="?"
    )
    world.observe(NEWS2_OF_8)
    review = Task.open().get(episode=episode, kind="review")
    records = referrals | {
        "facility": world.home.pk,
        "team": world.covid.pk,
        "user": world.radiologist.user.pk,
        "membership": Membership.objects.get(user=world.team.user).pk,
        "token": Token.objects.get(user=triage.user).pk,
        "notification": Notification.visible_to(triage.user).first().pk,
        "patient": episode.patient_id,
        "discharged": discharged.patient_id,
        "episode": episode.pk,
        "unreferred": world.register().pk,
        "merge": Merge.objects.get().pk,
        "observation": triage.post(f"episodes/{episode.pk}/observations/", **NORMAL)["id"],
        "lab": triage.post(f"episodes/{episode.pk}/lab-results/", test="CRP", result="80")["id"],
        "reading": patient.post("home-readings/new/", spo2=88)["id"],
        "task": review.pk,
        "upload": scan.upload_id,
        "scan": scan.pk,
        "two_series": two_series.pk,
        "study": slices[0].StudyInstanceUID,
        "frame": [*(slices[0][f"{of}InstanceUID"].value for of in ("Study", "Series", "SOP")), 1],
        "kind": "Patient",
        "provider": "hospital",
        "invitation": ["nobody", "no-token"],
        "resource": ["Patient", episode.patient_id],
        "request": sent.request_id,
        "peer": peer.pk,
        "arrival": Arrival.objects.get().pk,
        "pull": triage.post(f"episodes/{episode.pk}/pulls/", study_uid="1.2")["id"],
        "held": held.pk,
        "failed": failed.pk,
        "report": world.sign(scan, critical_finding="Pneumothorax", key_image={"index": 50})["id"],
        "comparison": Comparison.objects.earliest("created_at").pk,
        "draft": world.draft(world.register()).pk,
        "sent": sent.pk,
        "entry": sent.entry_set.first().pk,
        "opinion": opinion["id"],
        "bed": world.bed.pk,
        "carer": world.slip(carer_name="Fictional carer").pk,
    }
    records |= furnish_the_later_pathway(world, patient, referrals["arrived"])
    records |= {"gone_home": discharged.pk, "unread": two_series.pk}
    told = world.register()
    world.sign(
        world.analysed(told, replace(IDENTITY, patient_id=told.patient.record_number, name="")),
        release=True,
    )
    world.patient, world.other_patient = patient, world.slip(told)
    plan = world.discharge(episode=told)
    records |= {"at_home": told.pk, "plan": plan.pk, "letter": told.letters.get().pk}
    world.far_triage = world.hire("far_triage", "triage", world.north)
    return records


def furnish_the_later_pathway(world, patient, arrived):
    triage, team, chart = world.triage, world.team, f"episodes/{world.episode.pk}/"
    claimed, recalled = world.analysed(), world.analysed()
    world.radiologist.post(f"scans/{claimed.pk}/claim/")
    world.sign(recalled, follow_up="CT", follow_up_on=world.day(90))
    Client().post("/open/", {"code": patient.code, "birth_date": "1970-05-17", "remember": "on"})
    group = {"name": "Nights", "phone": "1", "facility": world.north.pk}
    todo = {"what": "Gases", "owner": triage.user.pk, "due_at": "23:59"}
    made = {
        "group": world.admin.post("reading-groups/", **group, reads_for=[world.north.pk]),
        "note": triage.post(f"{chart}notes/", text="Crackles"),
        "attachment": triage.attach(world.episode).json(),
        "todo": triage.post(f"{chart}tasks/", **todo),
        "ct_request": world.request_ct(),
        "recall": triage.listed("recalls/")[0],
        "case": team.post(f"{chart}cases/", question="Admit?"),
        "meeting": team.post(f"teams/{world.covid.pk}/meetings/"),
        "handover": team.post("handovers/", taker=world.lead.user.pk),
        "message": patient.post("messages/new/", text="Hello"),
        "phone": patient.listed("phones/")[0],
    }
    on_ward = triage.get(f"referrals/{arrived}/")["episode"]
    return {"claimed": claimed.pk, "on_ward": on_ward} | {
        name: one["id"] for name, one in made.items()
    }


def send(person, name, method, url):
    is_api = name.startswith("api:")
    client = Client() if person is None else person.api if is_api else person.browser
    decides = name.endswith(("-accept", "-advise", "-decline"))
    with transaction.atomic():
        body = '{"decision": "Because"}' if decides else "{}"
        if name in ("api:episode-attachments", "api:import-preview"):
            response = client.post(url)
        else:
            response = client.generic(method, url, body * (method != "GET"), "application/json")
        transaction.set_rollback(True)
    return response


def is_refusal(response):
    sent_to_sign_in = response.get("Location", "").startswith(("/accounts/login/?next", "/open/"))
    return response.status_code in (401, 403, 404) or sent_to_sign_in


def test_every_route_is_listed_and_every_listed_route_exists():
    rows = {served: row_for(*served) for served in requests_served()}
    assert [served for served, row in rows.items() if row is None] == []
    assert set(rows.values()) == set(TABLE)


@pytest.mark.any_database
def test_each_route_lets_in_exactly_its_roles_and_shows_strangers_nothing(
    world, subtests, settings
):
    settings.DICOM_ADDRESS = ("127.0.0.1", 11112)
    records = furnish(world)
    secrets = ["zorrilla", "r-100", str(world.episode.pk), str(world.episode.patient_id)]
    for name, method in requests_served():
        roles, record = TABLE[row_for(name, method)]
        extra = EXTRA_ARGUMENTS.get(name.removeprefix("api:"), [])
        first = records[record] if record else []
        url = reverse(name, args=first if isinstance(first, list) else [first, *extra])
        let_in = set()
        with subtests.test(f"{method} {name}"):
            for role in ANYONE.split() if name != "api-schema" else ["nobody"]:
                response = send(getattr(world, role, None), name, method, url)
                assert response["Cache-Control"] == "no-store"
                if not is_refusal(response):
                    let_in.add(role)
                is_stranger = role not in f"{CARERS} patient".split() and "audit" not in name
                is_stranger &= role != "admin" or not name.endswith(("-export", "-erase"))
                if is_stranger:
                    shown = b"".join(response).decode("latin-1").lower().replace(url, "")
                    assert [secret for secret in secrets if secret in shown] == [], role
            assert let_in == (roles if name != "api-schema" else {"nobody"})
