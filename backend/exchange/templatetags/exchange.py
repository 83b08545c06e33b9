"""Filters and tags with which other apps' pages show peers, pulls and deliveries."""

from django import template
from django.conf import settings
from django.db.models import QuerySet

from backend.accounts.models import User
from backend.exchange.hl7.summary import summary_of
from backend.exchange.models import Delivery, Peer, Pull, System
from backend.patients.models import Episode
from backend.scans.models import Scan

register = template.Library()
register.filter("summary", summary_of)


@register.filter
def peers(user: User) -> QuerySet[Peer]:
    return Peer.visible_to(user)


@register.filter
def systems(user: User) -> QuerySet[System]:
    return System.visible_to(user)


@register.filter
def pulls_under_way(episode: Episode) -> QuerySet[Pull]:
    return episode.pulls.filter(due_at__isnull=False).select_related("peer")


@register.filter
def latest_deliveries(scan: Scan) -> list[Delivery]:
    deliveries = Delivery.objects.filter(parcel__scan=scan).select_related("peer")
    return list({delivery.peer_id: delivery for delivery in deliveries}.values())


@register.simple_tag
def dicom_listener() -> str:
    ports = _ports(settings.DICOM_ADDRESS, settings.DICOM_TLS_ADDRESS)
    return ports and f"{settings.DICOM_AE_TITLE}, {ports}"


@register.simple_tag
def hl7_listener() -> str:
    return _ports(settings.HL7_ADDRESS, settings.HL7_TLS_ADDRESS)


def _ports(plain: tuple[str, int] | None, secure: tuple[str, int] | None) -> str:
    addresses = {"": plain, " (TLS)": secure}
    return ", ".join(f"{address[1]}{kind}" for kind, address in addresses.items() if address)
