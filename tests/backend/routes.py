"""Every URL that is served, with the roles that it lets in."""

from django.urls import URLResolver, get_resolver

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
            api:at-home stay-list system-list labcode-list hl7message-list medicine-list""",
    },
    f"{PATIENTS} {STAFF}": {
        "kind": "fhir-posted-search fhir-patients",
        "read_only_kind": "fhir-search",
        "observation_kind": "fhir-observations",
    },
    "": {
        # Nobody has an authenticator or is off duty, and no provider is set up.
        None: """mfa_deactivate_totp mfa_view_recovery_codes mfa_download_recovery_codes
            shifts-start""",
        "provider": "openid_connect_login openid_connect_callback openid_connect_logout",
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
            handover-new POST:handover-list shifts-end api:shifts-start""",
        "observation_kind": "POST:fhir-observations",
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
        "xray": "scan-view scan-view-greys",
        "study": "wado wado-metadata qido-series qido-instances",
        "frame": "wado-frames",
        "resource": "fhir-read",
        "request": "fhir-everything",
        "pull": "pull-detail",
        "comparison": "comparison comparison-detail comparison-heat-map",
        "report": "report-detail report-pdf report-key-image",
        "sent": "referral referral-detail referral-comments referral-attachments referral-pdf",
        "entry": "entry-detail",
        "stay": "stay-detail",
        "note": "note-detail",
        "attachment": "attachment-detail attachment-file attachment-picture",
        "ct_request": "ctrequest-detail",
        "recall": "recall-detail",
        "case": "case-detail",
        "letter": "letter-detail letter-pdf letter-summary letter-summary-pdf",
        "medicine": "medicine-detail",
        "plan": "monitoringplan-detail",
    },
    f"{CARERS} far_triage": {"arrived": "referral-admission"},  # They lie at North.
    f"{CARERS} patient": {
        "carer": "pass-detail",
        "message": "message-detail",
        "phone": "phone-detail",
    },
    f"triage {RECEIVERS}": {
        "at_home": "episode-messages episode-notes",
        "letter": "letter-correct letter-withdraw",
    },
    f"{DESK} far_triage": {None: "worklist arrivals POST:qido", "study": "POST:wado"},
    DESK: {
        "episode": """episode-upload episode-upload-xray episode-uploads episode-pacs-search
            episode-pulls episode-scans""",
        "scan": "scan-originals scan-date",
        "report": "report-release",
        "two_series": "scan-series",
        "arrival": "arrival-detail arrival-file arrival-discard",
        "held": "scan-confirm scan-retract",
        "failed": "scan-retry",
        "unread": "scan-match",
    },
    "triage far_triage": {
        None: "patient-new patient-unknown POST:patient-list",
        "kind": "POST:fhir-patients PUT:fhir-patients",
    },
    "triage": {
        "patient": "patient-edit patient-merge patient-identifiers",
        "identifier": "identifier-remove",
        "discharged": "patient-episodes",
        "merge": "merge-undo",
        "hl7": "hl7message-detail hl7message-place hl7message-register hl7message-dismiss",
        "episode": """episode-edit episode-assess episode-close episode-observations
            episode-lab-results episode-lab-panel episode-passes episode-slip episode-tasks
            episode-family-update episode-attachments episode-discharge episode-scale-1
            episode-scale-2 episode-medicines episode-check-medicines""",
        "medicine": "medicine-change medicine-stop medicine-strike-out",
        "note": "note-strike-out",
        "attachment": "attachment-strike-out",
        "ct_request": "ctrequest-cancel",
        "recall": "recall-close",
        "todo": "task-done task-edit task-cancel",
        "done_todo": "task-reopen",
        "earlier_carer": "pass-confirm",
        "message": "message-answer",
        "gone_home": "episode-monitoring-plans",
        "unreferred": "episode-referrals episode-ct-requests episode-xray-requests",
        "observation": "observation-strike-out",
        "lab": "labresult-strike-out labresult-acknowledge",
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
        "scan": "scan-sign scan-correct scan-draft-report scan-discard-draft",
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
            import-apply import-template invitations system-new POST:system-list""",
        "group": "readinggroup-edit",
        "peer": "peer-detail peer-edit",
        "system": "system system-detail system-edit system-codes",
        "code": "labcode-detail labcode-edit",
        "patient": """audit-trail audit-export patient-export patient-copy patient-erase
            patient-likely-studies""",
        "facility": "facility-edit facility-retention",
        "team": "team-edit team-members team-beds",
        "user": "user-detail user-edit user-reset user-remove",
        "membership": "membership-lead membership-remove",
    },
    PATIENTS: {
        None: "portal portal-messages pass-carer api:homereading-new message-new sighting-new",
        "message": "portal-news",
    },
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
    "scan-view": [0, "small"],
    "scan-view-greys": [0],
    "attachment-picture": ["small"],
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
