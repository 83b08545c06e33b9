"""Shifts, handovers, and staff who come and go."""

from hypothesis import strategies as st

from tests.backend.factories import PASSWORD
from tests.backend.sequences.rules.choosing import ANY, one_of, pick, rule_on


def on_duty(records):
    return [user for user in records.clinicians if user.off_duty_since is None]


def with_work(records):
    owners = {task.owner_id for task in records.open_tasks}
    owners |= {records.stay_of(episode).lead_id for episode in records.open_episodes}
    return [user for user in records.clinicians if user.id in owners]


@rule_on(
    lambda records: [user for user in with_work(records) if records.peers(user)],
    2,
    to=ANY,
    is_accepted=st.booleans(),
)
def hand_over(hospital, giver, to=0, is_accepted=True):
    taker = pick(hospital.records.peers(giver), to)
    offer = hospital.post(giver, "handovers/", taker=taker.id)
    if is_accepted:
        hospital.post(taker, "handovers/{}/accept/", hospital.row("handovers", offer))


def offers(records):
    waiting = records.handovers.where(answered_at=None)
    return [offer for offer in waiting if records.users[offer.taker_id] in records.clinicians]


@rule_on(offers, answer=one_of("accept", "accept", "refuse"))
def answer_handover(hospital, offer, answer):
    """Either of the two may have changed their post since the offer."""
    taker = hospital.records.users[offer.taker_id]
    hospital.post(taker, f"handovers/{{}}/{answer}/", offer, may_be_refused=True)


@rule_on(on_duty, 2)
def end_shift(hospital, user):
    hospital.post(user, "shifts/end/")


@rule_on(lambda records: [user for user in records.clinicians if user.off_duty_since])
def start_shift(hospital, user):
    hospital.post(user, "shifts/start/")


@rule_on(lambda records: list(records.memberships.values()))
def switch_on_call(hospital, membership):
    sent = {"version": membership.version, "on_call": not membership.on_call}
    hospital.post(hospital.user("admin"), "memberships/{}/on-call/", membership, **sent)


@rule_on(lambda records: records.clinicians, 2, how=one_of("removed", "team", "admin", "moves"))
def leave(hospital, user, how):
    admin, records = hospital.user("admin"), hospital.records
    memberships = records.memberships.where(user_id=user.id)
    if how == "team" and memberships:
        hospital.post(admin, "memberships/{}/remove/", memberships[0])
    elif how == "admin":
        hospital.post(admin, "users/{}/edit/", user, version=user.version, role="admin")
    elif how == "moves":
        other = next(one for one in records.teams.values() if one.facility_id != user.facility_id)
        sent = {"version": user.version, "facility": other.facility_id}
        hospital.post(admin, "users/{}/edit/", user, **sent)
    else:
        hospital.post(admin, "users/{}/remove/", user)


def short_of_staff(records):
    return [team for team in records.teams.values() if len(records.members(team.id)) < 2]


@rule_on(short_of_staff, 2, on_call=st.booleans())
def join(hospital, team, on_call=False):
    role = "radiologist" if team.is_reading_group else "team" if team.takes_referrals else "triage"
    admin, name = hospital.user("admin"), hospital.unique("locum")
    details = {"username": name, "name": name, "role": role, "facility": team.facility_id}
    user = hospital.post(admin, "users/", **details, password=PASSWORD)
    hospital.post(admin, "teams/{}/members/", team, user=user["id"], on_call=on_call)


@rule_on(lambda records: records.teams.where(is_reading_group=True), covers=one_of(0, 1, 2))
def change_reading_group(hospital, group, covers):
    facilities = list(dict.fromkeys(team.facility_id for team in hospital.records.teams.values()))
    sent = {"version": group.version, "reads_for": facilities[covers : covers + 1] or facilities}
    hospital.post(hospital.user("admin"), "reading-groups/{}/edit/", group, **sent)


@rule_on(lambda records: records.clinicians and records.charts, who=ANY)
def use_emergency_access(hospital, patient, who):
    chart = {"facility": patient.facility_id, "record_number": patient.record_number}
    user = pick(hospital.records.clinicians, who)
    hospital.post(user, "grants/emergency/", **chart, reason="Collapsed in the corridor")
