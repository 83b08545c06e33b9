"""The clinical rules over plain values. It imports nothing of Lungline, to be a second opinion."""

from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta

URGENCIES = ["routine", "unassessed", "urgent", "emergency"]
ADVICE = ["carry_on", "seek_help", "emergency"]
SIGNS = ["respiration", "spo2", "on_oxygen", "systolic", "pulse", "consciousness", "temperature"]
UNDER_WAY = ("sent", "acknowledged", "accepted", "in_transit")
HALF_A_DAY, DAY = timedelta(hours=12), timedelta(days=1)


def points(sign, taken, scale_2):
    """How many steps a value lies from its normal band, if that can be said."""
    value = taken[sign]
    if sign == "spo2" and scale_2:
        if value >= 93 and "on_oxygen" not in taken:
            return None
        above = sum(value >= edge for edge in (93, 95, 97)) if taken.get("on_oxygen") else 0
        return sum(value <= edge for edge in (87, 85, 83)) + above
    if sign in ("on_oxygen", "consciousness"):
        return 2 * value if sign == "on_oxygen" else 3 * (value != "alert")
    low, high = {
        "respiration": ((11, 8, 8), (21, 21, 25)),
        "spo2": ((95, 93, 91), ()),
        "systolic": ((110, 100, 90), (220, 220, 220)),
        "pulse": ((50, 40, 40), (91, 111, 131)),
        "temperature": ((36, 35, 35), (38.1, 39.1)),
    }[sign]
    return sum(value <= edge for edge in low) + sum(value >= edge for edge in high)


@dataclass(eq=False)
class Chart:
    id: str
    number: str
    born: date
    allergies: set = field(default_factory=set)

    def is_child(self, day):
        return (self.born.year + 16, self.born.month, self.born.day) > day.timetuple()[:3]


@dataclass(eq=False)
class Ct:
    id: str
    uid: str
    stated: datetime | None  # In its files
    shown_number: str
    uploaded: datetime
    made: datetime | None
    status: str  # ready, held, refused or retracted
    reports: list = field(default_factory=list)  # As the API gave them
    alarms: dict = field(default_factory=dict)  # Unacknowledged findings, and their reports' ids
    signed_result: dict | None = None
    moved_as: "Ct | None" = None
    is_recalled: bool = False

    def rightful(self):
        """Its copy on the chart that it was last moved to, with which it is erased."""
        return self.moved_as.rightful() if self.moved_as else self


@dataclass(eq=False)
class Referral:
    id: str
    state: str = "draft"
    team: str = ""
    sender: str | None = None  # A team, or else triage
    stay_is_over: bool = False
    has_bed: bool = False


@dataclass(eq=False)
class Request:
    at: datetime
    ct: Ct | None = None
    is_cancelled: bool = False

    def find_answer(self, cts):
        ready = sorted((ct for ct in cts if ct.status == "ready"), key=lambda ct: ct.uploaded)
        fresh = (
            ct for ct in ready if ct.uploaded > self.at and self.at - (ct.made or self.at) <= DAY
        )
        self.ct = self.ct if self.ct in ready else next(fresh, None)


@dataclass(eq=False)
class Plan:
    """Of one reading a day, at 10:00."""

    id: str
    team: str
    started: datetime
    ends: datetime
    called: datetime | None = None  # About a missed reading
    is_missed: bool = False

    def due_after(self, last):
        due = datetime.combine(last.date(), time(10), last.tzinfo)
        return next(at for at in (due, due + DAY) if at > last + timedelta(hours=2))


@dataclass(eq=False)
class Stay:
    """An episode."""

    id: str
    chart: Chart
    opened: datetime
    closed: datetime | None = None
    outcome: str = ""
    known: dict = field(default_factory=dict)  # pregnant, distress, ceiling and the like
    sets: list = field(default_factory=list)
    cts: list = field(default_factory=list)
    referrals: list = field(default_factory=list)
    readings: list = field(default_factory=list)
    messages: list = field(default_factory=list)  # The ids of those unanswered
    requests: list = field(default_factory=list)
    todos: list = field(default_factory=list)
    plan: Plan | None = None  # While it runs
    must_phone: bool = False
    before: tuple = ("unassessed", 0)
    alerted: tuple | None = None  # When, and at what score
    awaits_review: bool = False

    @property
    def team(self):
        here = (one for one in self.referrals if one.state == "arrived" and not one.stay_is_over)
        return next((one.team for one in here), None)

    @property
    def referral(self):
        return next((one for one in self.referrals if one.state in ("draft", *UNDER_WAY)), None)

    @property
    def is_watched(self):
        return not self.closed and self.known.get("ceiling") != "comfort"

    def standing(self, now):
        """By sign, its value and its points."""
        found = {}
        for sign in SIGNS:
            measured = [one for one in self.sets if sign in one]
            if latest := max(measured, key=lambda one: (one["at"], one["entered"]), default=None):
                score = points(sign, latest, self.known.get("spo2_scale_2"))
                if score or now - latest["at"] < HALF_A_DAY:
                    found[sign] = latest[sign], score
        return found

    def severity(self, now):
        """The urgency, and NEWS2 or None."""
        now, known = self.closed or now, self.known
        found = self.standing(now)
        value, scores = {s: v for s, (v, _) in found.items()}, [p or 0 for _, p in found.values()]
        spo2, awareness = value.get("spo2", 100), value.get("consciousness", "alert")
        is_hypoxic = spo2 < (88 if known.get("spo2_scale_2") else 90)
        if self.chart.is_child(now) or known.get("pregnant"):
            total, as_adult = None, known.get("pregnant") and 3 in scores
            rows = {
                "emergency": spo2 < 92 or known.get("distress") or awareness != "alert",
                "urgent": spo2 <= 94 or as_adult,
                "unassessed": not known.get("chosen_urgency"),
            }
        else:
            total = sum(scores) if self.sets else None
            rows = {
                "emergency": sum(scores) >= 7 or awareness in ("pain", "unresponsive"),
                "urgent": sum(scores) >= 5 or 3 in scores or known.get("distress") or is_hypoxic,
                "unassessed": len(found) < len(SIGNS) or None in (p for _, p in found.values()),
            }
        called_for = [name for name, applies in rows.items() if applies]
        called_for += ["emergency" if known.get("critical") else known.get("chosen_urgency")]
        return max(filter(None, ["routine", *called_for]), key=URGENCIES.index), total

    def notice_worsening(self, now):
        (urgency, total), (was, had) = self.severity(now), self.before
        if self.is_watched and urgency in ("urgent", "emergency"):
            last = self.alerted[1] if self.alerted and now - self.alerted[0] < HALF_A_DAY else None
            has_climbed = (total or 0) > had and (last is None or total >= last + 2)
            if URGENCIES.index(urgency) > URGENCIES.index(was) or has_climbed:
                self.awaits_review, self.alerted = True, (now, total)
        self.awaits_review &= self.is_watched
        self.before = (urgency if self.is_watched else "routine", total or 0)

    def tasks(self, now, has_died):
        kinds = ["review"] * self.awaits_review
        last_taken = max((one["at"] for one in self.sets), default=self.opened)
        minutes = {"emergency": 30, "urgent": 60}.get(self.severity(now)[0])
        if self.is_watched and minutes and now - last_taken >= timedelta(minutes=minutes):
            kinds.append("observations")
        kinds += ["critical_finding"] * sum(len(ct.alarms) for ct in self.cts)
        by_state = {"sent": "acknowledge_referral", "acknowledged": "decide_referral"}
        kinds += [by_state[one.state] for one in self.referrals if one.state in by_state]
        kinds += ["read_scan" for ct in self.cts if ct.status == "ready" and not ct.reports]
        kinds += ["take_ct" for one in self.requests if not (one.ct or one.is_cancelled)]
        kinds += ["todo"] * len(self.todos)
        if self.closed and has_died:
            return sorted(kinds + ["phone_family"] * self.must_phone)
        kinds += [one["task"] for one in self.readings if one["task"] and not one["answered"]]
        kinds += ["answer_message"] * len(self.messages)
        kinds += ["recall" for ct in self.cts if ct.is_recalled]
        return sorted(kinds + ["missed_reading"] * bool(self.plan and self.plan.is_missed))

    def standing_ct(self, is_counted=lambda ct: True):
        standing = None
        for ct in sorted(self.cts, key=lambda one: one.uploaded):
            if ct.status != "ready" or not is_counted(ct):
                continue
            is_later = standing and ct.made and ct.made >= (standing.made or standing.uploaded)
            if standing is None or is_later or not (standing.made or ct.made):
                standing = ct
        return standing


def advice_for(reading, is_child):
    spo2, pulse = reading.get("spo2", 100), 70 if is_child else reading.get("pulse", 70)
    if spo2 <= 92 or reading.get("danger_signs") or not 40 < pulse < 131:
        return "emergency"
    is_unwell = reading.get("feels_worse") or reading.get("temperature", 37) > 39
    return "seek_help" if spo2 <= 94 or pulse >= 111 or is_unwell else "carry_on"


def united_knowledge(ours, theirs):
    """Of two episodes that become one."""
    chosen = [one.get("chosen_urgency") for one in (ours, theirs)]
    ceilings = [one.get("ceiling") for one in (ours, theirs)]
    return ours | {
        **{
            name: ours.get(name) or theirs.get(name)
            for name in ("distress", "critical", "pregnant")
        },
        "ceiling": next((one for one in ("full", "comfort") if one in ceilings), None),
        "chosen_urgency": max(filter(None, chosen), key=URGENCIES.index, default=None),
    }
