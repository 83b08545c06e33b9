"""The states of a referral, the moves between them, and who makes each."""

from dataclasses import dataclass
from enum import Enum, auto

from backend.core.choices import Choices
from backend.core.choices import gettext_noop as _


class State(Choices):
    DRAFT = "draft", _("Draft")
    SENT = "sent", _("Sent")
    ACKNOWLEDGED = "acknowledged", _("Acknowledged")
    ACCEPTED = "accepted", _("Accepted")
    ADVISED = "advised", _("Advice given")
    DECLINED = "declined", _("Declined")
    IN_TRANSIT = "in_transit", _("In transit")
    ARRIVED = "arrived", _("Arrived")
    CANCELLED = "cancelled", _("Cancelled")


UNDECIDED = (State.SENT, State.ACKNOWLEDGED)
UNDER_WAY = (*UNDECIDED, State.ACCEPTED, State.IN_TRANSIT)
OPEN = (State.DRAFT, *UNDER_WAY)


class Side(Enum):
    SENDER = auto()  # Any of those responsible, since shifts change, and a radiologist who sent it
    RECEIVER = auto()  # Any member of the team
    OWNER = auto()  # The receiver who acknowledged it. Until one has, it is any of them.


@dataclass(frozen=True)
class Move:
    side: Side
    sources: tuple[State, ...]


MOVES = {
    State.SENT: Move(Side.SENDER, (State.DRAFT,)),
    State.ACKNOWLEDGED: Move(Side.RECEIVER, (State.SENT,)),
    State.ACCEPTED: Move(Side.OWNER, UNDECIDED),
    State.ADVISED: Move(Side.OWNER, UNDECIDED),
    State.DECLINED: Move(Side.OWNER, (*UNDECIDED, State.ACCEPTED)),
    State.IN_TRANSIT: Move(Side.SENDER, (State.ACCEPTED,)),
    State.ARRIVED: Move(Side.RECEIVER, (State.ACCEPTED, State.IN_TRANSIT)),
    State.CANCELLED: Move(Side.SENDER, OPEN),
}
