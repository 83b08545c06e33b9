"""The places that each role goes to."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import SimpleLazyObject
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.accounts.roles import DESK_ROLES, Role
from backend.core.pages import REFRESH_HEADER
from backend.exchange.models import Arrival, Hl7Message
from backend.inbox.pages import unread

FIRST_PAGES = {
    Role.TRIAGE: "worklist",
    Role.RADIOLOGIST: "reading-list",
    Role.TEAM: "board",
    Role.ADMIN: "network",
    Role.PATIENT: "portal",
}
PLACES = {
    "reading-list": (_("To read"), "scan-eye"),
    "worklist": (_("Worklist"), "clipboard-list"),
    "board": (_("Board"), "send"),
    "ward": (_("Ward"), "bed"),
    "at-home": (_("At home"), "house"),
    "meetings": (_("Meetings"), "users"),
    "tasks": (_("Tasks"), "list-checks"),
    "network": (_("Network"), "building-2"),
    "patient-search": (_("Patients"), "search"),
    "audit": (_("Audit"), "scroll-text"),
    "failed-work": (_("Failed work"), "refresh-cw-off"),
    "arrivals": (_("Unmatched"), "file-search"),
    "inbox": (_("Inbox"), "inbox"),
    "dashboard": (_("Dashboard"), "gauge"),
    "agreement": (_("Agreement"), "scale"),
    "account": (_("Account"), "circle-user"),
}
# A phone's bar has the user's first page, and then these in order while there is room.
ON_THE_BAR = ("inbox", "tasks", "ward", "at-home", "patient-search", "worklist", "audit")
BAR_HOLDS = 6  # This counts "More", if it is needed.


@dataclass(frozen=True)
class Place:
    name: str
    label: Any
    icon: str
    is_on_bar: bool  # On a phone. The other places are under "More".
    count: int = 0

    @property
    def url(self) -> str:
        return reverse(self.name)


def places_of(user: User, unread_count: int) -> list[Place]:
    """The navigation's links for this user, starting with their role's first page."""
    first, is_reader = FIRST_PAGES[Role(user.role)], user.role == Role.RADIOLOGIST
    unmatched = _count_unmatched(user) if user.role in DESK_ROLES else 0
    counts = {"arrivals": unmatched, "inbox": unread_count}
    offered = {
        "worklist": user.role in DESK_ROLES,
        "board": user.takes_referrals,
        "ward": user.takes_referrals,
        "at-home": bool(user.care_teams),
        "meetings": user.takes_referrals,
        "tasks": user.is_clinician,
        "patient-search": user.is_clinician,
        "audit": user.is_admin,
        "failed-work": user.is_admin,
        "arrivals": bool(unmatched),
        "inbox": True,
        "dashboard": user.is_admin or user.is_lead,
        "agreement": user.is_admin or is_reader,
        "account": True,
    }
    names = dict.fromkeys([first, *(name for name, is_theirs in offered.items() if is_theirs)])
    wanted = dict.fromkeys([first, *(name for name in ON_THE_BAR if name in names), *names])
    on_bar = list(wanted)[: BAR_HOLDS if len(names) <= BAR_HOLDS else BAR_HOLDS - 1]
    return [Place(name, *PLACES[name], name in on_bar, counts.get(name, 0)) for name in names]


def _count_unmatched(user: User) -> int:
    studies, messages = (m.visible_to(user).order_by().values("pk") for m in (Arrival, Hl7Message))
    return studies.union(messages).count()


def navigation_context(request: HttpRequest) -> dict[str, Any]:
    user: Any = getattr(request, "user", None)
    inbox: Any = SimpleLazyObject(lambda: unread(user))
    places: Any = SimpleLazyObject(lambda: places_of(user, inbox["count"]))
    return {
        "unread": inbox,
        "places": places,
        "more_places": lambda: [place for place in places if not place.is_on_bar],
        "more_count": lambda: sum(place.count for place in places if not place.is_on_bar),
        "is_refresh": REFRESH_HEADER in request.headers,
    }
