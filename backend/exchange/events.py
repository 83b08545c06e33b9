from dataclasses import dataclass

from backend.exchange.models import Parcel, Peer, Pull
from backend.patients.happenings import Happening


class PullRequested(Happening):
    code = "pull_request"


class PullFailed(Happening):
    subject: Pull
    code, is_automatic = "pull_fail", True


class Delivered(Happening):
    code = "pacs_send"


@dataclass(frozen=True, eq=False)
class DeliveryStuck(Happening):
    subject: Parcel
    peer: Peer
    code = "pacs_stuck"
