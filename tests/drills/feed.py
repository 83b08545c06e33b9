"""A hospital's register and laboratory, which send HL7 and keep a ledger of what got an AA."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from hl7.client import MLLPClient

from tests.drills.traffic import PATIENCE_SECONDS, unmet
from tests.hl7_messages import CRP, adt, critical_gas, obr, obx, oru, pid

ANSWER_SECONDS = 4  # Less than a worker stays frozen, so a resend can race its first copy.
PHONE = "555 0142"


@dataclass(frozen=True)
class Admission:
    number: str
    messages: tuple[str, ...]


class Feed:
    def __init__(self, traffic, port):
        self.traffic, self.port = traffic, port
        self.admissions, self.numbers, self.client = [], count(1), None
        self.resent = 0  # Messages that were sent, got no answer, and so went again
        facility = traffic.get("me/")["facility"]
        system = {"name": "Hospital", "host": "127.0.0.1", "application": "HIS"}
        traffic.post("systems/", "admin", facility=facility, **system)

    def admit(self):
        """A registration, a change of details, a result, and a critical blood gas."""
        number = f"H{next(self.numbers):05}"
        who = pid(number, f"{number}^Fictional")
        messages = (
            adt("A04", who),
            adt("A08", pid(number, f"{number}^Fictional", f13=PHONE)),
            oru(obx(CRP, 84, "mg/L"), who=who, order=obr(f"{number}-1")),
            critical_gas(who=who, order=obr(f"{number}-2")),
        )
        for message in messages:
            self._deliver(message)
            time.sleep(0.3)  # So that more faults fall between a patient's messages
        self.admissions.append(Admission(number, messages))

    def problems(self):
        """Look first, or the resends would make good whatever was lost."""
        if found := self._problems_now():
            return found
        for admission in self.admissions:
            for message in admission.messages:
                self._deliver(message)
        return [f"After a resend, {problem}" for problem in self._problems_now()]

    def _deliver(self, message):
        """Send it until it is answered, as an interface engine does."""
        give_up_at = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < give_up_at:
            with suppress(OSError):
                self.client = self.client or MLLPClient("127.0.0.1", self.port)
                self.client.socket.settimeout(ANSWER_SECONDS)
                if answer := self.client.send_message(message):
                    assert f"\rMSA|AA|{message.split('|')[9]}".encode() in answer, answer
                    return
            if self.client:
                self.client.close()
                self.client, self.resent = None, self.resent + 1
            time.sleep(0.3)
        raise TimeoutError("An HL7 message was never answered.")

    def _problems_now(self):
        found = [problem for one in self.admissions for problem in self._problems_of(one.number)]
        if waiting := self.traffic.get("hl7-messages/")["results"]:
            found.append(f"HL7 messages wait under Unmatched: {[one['hold'] for one in waiting]}")
        return found

    def _problems_of(self, number):
        get = self.traffic.get
        charts = [p for p in get(f"patients/?q={number}")["results"] if p["family_name"] == number]
        if [len(chart["episodes"]) for chart in charts] != [1]:
            return [f"{number}: not one chart with one episode"]
        (episode,) = charts[0]["episodes"]
        results = get(f"lab-results/?episode={episode}")["results"]
        critical = {one["id"] for one in results if one["is_critical"]}
        tasks = get(f"tasks/?episode={episode}")["results"]
        alarms = [task for task in tasks if task["kind"] == "critical_result"]
        stored = Counter(one["value"] for one in results)
        holds = {
            "the new phone number": charts[0]["phone"] == PHONE,
            "each result once": stored == Counter([84, 7.21, 9.8, 5.1]),
            "one task for the gas": [t["subject_id"] in critical for t in alarms] == [True],
            "open, with an owner": all(t["owner"] and not t["closed_at"] for t in alarms),
        }
        return unmet(number, holds, dict(stored))
