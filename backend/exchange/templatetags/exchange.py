"""What the pages of earlier apps show of this one."""

from django import template
from django.conf import settings
from django.db.models import QuerySet

from backend.accounts.models import User
from backend.exchange.models import Delivery, Peer, Pull
from backend.patients.models import Episode
from backend.scans.models import Scan

register = template.Library()


@register.filter
def peers(user: User) -> QuerySet[Peer]:
    return Peer.visible_to(user)


@register.filter
def pulls_under_way(episode: Episode) -> QuerySet[Pull]:
    return episode.pulls.filter(due_at__isnull=False).select_related("peer")


@register.filter
def latest_deliveries(scan: Scan) -> list[Delivery]:
    deliveries = Delivery.objects.filter(parcel__scan=scan).select_related("peer")
    return list({delivery.peer_id: delivery for delivery in deliveries}.values())


@register.simple_tag
def dicom_listener() -> str:
    addresses = {"": settings.DICOM_ADDRESS, " (TLS)": settings.DICOM_TLS_ADDRESS}
    ports = [f"{address[1]}{kind}" for kind, address in addresses.items() if address]
    return ", ".join([settings.DICOM_AE_TITLE, *ports]) if ports else ""
