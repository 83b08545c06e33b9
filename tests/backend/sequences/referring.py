"""Rules for referrals, and for staff who come and go."""

from backend.pathway.handovers import owned_by
from hypothesis import strategies as st
from hypothesis.stateful import rule

from backend.accounts.models import Membership, User
from backend.referrals.models import Bed
from tests.backend.sequences.hospital import ANY, Hospital, pick
from tests.backend.sequences.model import UNDER_WAY, Referral
from tests.backend.world import PASSWORD, Person

ONWARD = {
    "draft": "send",
    "sent": "acknowledge",
    "acknowledged": "accept",
    "accepted": "depart",
    "in_transit": "arrive",
}
ASIDE = {
    "sent": ["accept", "advise", "decline", "cancel"],
    "acknowledged": ["advise", "decline", "cancel"],
    "accepted": ["decline", "cancel"],
}
STATES = {
    "send": "sent",
    "acknowledge": "acknowledged",
    "accept": "accepted",
    "depart": "in_transit",
    "arrive": "arrived",
    "advise": "advised",
    "decline": "declined",
    "cancel": "cancelled",
}
TEAMS, PARTIES = st.sampled_from(["covid", "other"]), st.sampled_from(["covid", "other", "triage"])


class Referring(Hospital):
    @rule(which=ANY, who=ANY, team=TEAMS, moves=st.integers(0, 5))
    def refer(self, which, who, team, moves):
        """Start a sheet if there is none, and take it some moves on."""
        stay = pick(self.open_stays, which)
        if not (stay and (nurse := pick(self.staff[self.party(stay)], who))):
            return
        team = next(one for one in (team, *self.teams) if one != stay.team)
        if not stay.referral:
            self.pass_time()
            declined = next(
                (
                    one
                    for one in stay.referrals
                    if one.state == "declined" and one.sender == stay.team
                ),
                None,
            )
            path = (
                f"referrals/{declined.id}/redirect/"
                if declined
                else f"episodes/{stay.id}/referrals/"
            )
            stay.referrals.append(Referral(self.post(nurse, path)["id"], sender=stay.team))
        for _ in range(moves):
            if referral := stay.referral:
                self._move(stay, referral, ONWARD[referral.state], who, referral.team or team)

    @rule(which=ANY, who=ANY, how=ANY)
    def turn_referral_aside(self, which, who, how):
        if stay := pick((one for one in self.open_stays if one.referral), which):
            referral = stay.referral
            self._move(
                stay, referral, pick(ASIDE.get(referral.state, ["cancel"]), how), who, referral.team
            )

    def _move(self, stay, referral, move, who, team):
        side = self.party(stay) if move in ("send", "depart", "cancel") else team
        person = pick(self.staff[side], who)
        if not person or (move == "send" and not self.staff[team]):
            return
        self.pass_time()
        path = f"referrals/{referral.id}"
        if move == "send":
            sent = self.edit(person, path, move, team=self.teams[team].pk, reason="Hypoxia")
            assert set(sent["allergies"].split()) >= stay.chart.allergies
            referral.team, stay.awaits_review = team, False
        else:
            fields = {"decision": "Because"} if move in ("advise", "decline", "cancel") else {}
            if move in ("accept", "advise", "decline"):
                fields["takes_over"] = True
            if move == "accept":
                referral.has_bed = Bed.free().filter(team=self.teams[team]).exists()
                fields["bed_kind"] = "ward" if referral.has_bed else ""
            self.post(person, f"{path}/{move}/", **fields)
        for earlier in (
            one for one in stay.referrals if one.state == "arrived" and move == "arrive"
        ):
            earlier.stay_is_over, earlier.has_bed = True, False
        referral.state = STATES[move]
        referral.has_bed &= move not in ("decline", "cancel")

    @rule(which=ANY, who=ANY, hours=st.sampled_from([1, 72]))
    def discuss(self, which, who, hours):
        referral = pick(
            (s.referral for s in self.open_stays if s.referral and s.referral.state in UNDER_WAY),
            which,
        )
        if not (referral and (person := pick(self.staff[referral.team], who))):
            return
        self.pass_time()
        path, other = f"referrals/{referral.id}/", "other" if referral.team == "covid" else "covid"
        names = " ".join(f"@{one.user.username}" for one in self.staff[referral.team])
        self.post(person, f"{path}comments/", text=f"{names} sats 88% @rest")
        if self.staff[other]:
            asked = self.post(
                person, f"{path}opinions/", team=self.teams[other].pk, question="?", hours=hours
            )
            if who % 2:
                self.post(self.staff[other][0], f"opinions/{asked['id']}/answer/", answer="No")
        if referral.state != "sent" and person.get(path)["owner"] != str(person.user.pk):
            self.post(person, f"{path}take-over/")

    @rule(which=ANY)
    def use_emergency_access(self, which):
        if person := pick(self.staff["other"], 0):
            self.pass_time()
            chart = {
                "facility": self.world.home.pk,
                "record_number": pick(self.charts, which).number,
            }
            self.post(person, "grants/emergency/", **chart, reason="Collapsed in the corridor")

    @rule(party=PARTIES, who=ANY, how=st.sampled_from(["remove", "admin", "radiologist", "move"]))
    def staff_leave(self, party, who, how):
        if not (person := pick(self.staff[party], who)):
            return
        self.pass_time()
        self.staff[party].remove(person)
        admin, path = self.world.admin, f"users/{person.user.pk}"
        if how == "move" and party != "triage":
            self.post(admin, f"memberships/{Membership.objects.get(user=person.user).pk}/remove/")
            return
        if how == "remove":
            self.post(admin, f"{path}/remove/")
        else:
            self.edit(
                admin,
                path,
                "edit",
                **{"facility": self.world.north.pk} if how == "move" else {"role": how},
            )
        assert person.api.get("/api/v1/me/").status_code == 401

    @rule(party=PARTIES, who=ANY)
    def hand_over(self, party, who):
        if len(self.staff[party]) > 1:
            self.pass_time()
            giver, taker = pick(self.staff[party], who), pick(self.staff[party], who + 1)
            offer = self.post(giver, "handovers/", taker=taker.user.pk)
            self.post(taker, f"handovers/{offer['id']}/accept/")
            assert not owned_by(giver.user).exists()

    @rule(party=PARTIES, on_call=st.booleans())
    def staff_join(self, party, on_call):
        if len(self.staff[party]) > 1:
            return
        self.pass_time()
        name, role = self.unique("locum"), "triage" if party == "triage" else "team"
        details = {"username": name, "name": name, "role": role, "facility": self.world.home.pk}
        user = self.post(self.world.admin, "users/", **details, password=PASSWORD)
        if party != "triage":
            self.post(
                self.world.admin,
                f"teams/{self.teams[party].pk}/members/",
                user=user["id"],
                on_call=on_call,
            )
        self.staff[party].append(Person(User.objects.get(pk=user["id"])))
