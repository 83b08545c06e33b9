"""Two facilities with their teams, beds and staff. Every name is made up."""

import secrets

from django.contrib.auth.hashers import PBKDF2PasswordHasher

from backend.accounts.models import Facility, Membership, Team, User
from backend.accounts.roles import Role
from backend.accounts.tokens import token_issue
from backend.ward.models import Bed, BedKind

RECEIVING_TEAM = "COVID-19 team"


def found() -> dict[str, dict[str, str]]:
    """Create it all, and return the staff's logins."""
    general, north = (
        Facility.objects.create(
            name=name,
            phone=phone,
            issuer=issuer,
            time_zone="Europe/Madrid",
            emergency_number="112",
            video_url="https://video.example/",
        )
        for name, phone, issuer in (
            ("Demo General Hospital", "555 0100", "DEMO-GENERAL"),
            ("Demo North Hospital", "555 0150", "DEMO-NORTH"),
        )
    )
    desk = Team.objects.create(
        facility=general, name="Triage desk", phone="555 0101", takes_referrals=False
    )
    covid = Team.objects.create(facility=general, name=RECEIVING_TEAM, phone="555 0102")
    other = Team.objects.create(facility=north, name="Respiratory unit", phone="555 0151")
    intensive = Team.objects.create(facility=north, name="Intensive care", phone="555 0152")
    group = Team.objects.create(
        facility=north,
        name="Night readers",
        phone="555 0153",
        takes_referrals=False,
        is_reading_group=True,
    )
    group.reads_for.set([general, north])
    for team, kind, names in (
        (covid, BedKind.WARD, ["W1", "W2", "W3", "W4"]),
        (covid, BedKind.HIGH_DEPENDENCY, ["H1", "H2"]),
        (covid, BedKind.INTENSIVE, ["ICU1"]),
        (intensive, BedKind.INTENSIVE, ["I1", "I2"]),
        (other, BedKind.WARD, ["N1", "N2"]),
    ):
        Bed.objects.bulk_create(Bed(team=team, kind=kind, name=name) for name in names)

    logins = {}
    for username, name, role, facility, member_of in (
        ("triage", "Tomás Rivera", Role.TRIAGE, general, desk),
        ("radiologist", "Dr Rhea Anand", Role.RADIOLOGIST, general, None),
        ("team", "Dr Maya Okafor", Role.TEAM, general, covid),
        ("outsider", "Dr Otto Lind", Role.TEAM, north, other),
        ("admin", "Ada Moreau", Role.ADMIN, general, None),
        ("nurse", "Noor Petrescu", Role.TEAM, general, covid),
        ("reader", "Dr Wen Sorensen", Role.RADIOLOGIST, north, group),
        ("intensivist", "Dr Ivo Mbeki", Role.TEAM, north, intensive),
    ):
        user = User.objects.create(
            username=username, name=f"{name} (fictional)", role=role, facility=facility
        )
        if member_of:
            leads = username not in ("nurse", "reader")
            Membership.objects.create(team=member_of, user=user, on_call=leads, is_lead=leads)
        logins[username] = give_login(user)
    return logins


def give_login(user: User) -> dict[str, str]:
    password = secrets.token_urlsafe(9)
    # It is random, and is kept in the clear beside the database, so a slow hash would add nothing.
    user.password = PBKDF2PasswordHasher().encode(password, secrets.token_hex(16), iterations=1)
    user.save()
    return {
        "username": user.username,
        "password": password,
        "token": token_issue(user, name="Demo").secret,
    }
