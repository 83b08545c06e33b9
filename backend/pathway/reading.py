"""Let a reading group see the patients whose scans it reads, and no others."""

from datetime import datetime, timedelta

from django.db.models import Max
from django.utils import timezone

from backend.patients.access import grant_team
from backend.patients.models import Episode, Grant
from backend.patients.responsibility import Readers
from backend.reports.models import Report
from backend.scans.models import JobState, not_withdrawn

ACCESS_AFTERWARDS = timedelta(days=30)  # For an amendment


def keep_readers(episode: Episode) -> None:
    now, groups = timezone.now(), set(Readers(episode).groups())
    until = _needed_until(episode) if groups else now
    held = list(Grant.current().filter(episode=episode, team__is_reading_group=True))
    for grant in held:
        if grant.expires_at != (expires_at := until if grant.team in groups else now):
            grant.update(expires_at=expires_at)
    if until is None or until > timezone.now():
        for group in groups - {grant.team for grant in held}:
            grant_team(episode, group, group.pk, until)


def drop_void_claims(episode: Episode) -> None:
    """Of those who can no longer read the scan."""
    for scan in episode.scans.filter(claimed_until__gt=timezone.now()):
        if (reader := scan.reader) and not (reader.is_active and Readers(episode).includes(reader)):
            scan.update(claimed_by=None, claimed_until=None)


def _needed_until(episode: Episode) -> datetime | None:
    """None, for no end, while the episode is open or has a scan to read."""
    scans = episode.scans.filter(not_withdrawn())
    if not scans.exists():
        return timezone.now()
    lost = (JobState.REFUSED, JobState.FAILED)
    if not episode.closed_at or scans.filter(is_signed=False).exclude(analysis__state__in=lost):
        return None
    signed_at = Report.objects.filter(scan__in=scans).aggregate(at=Max("created_at"))["at"]
    return max(episode.closed_at, signed_at or episode.closed_at) + ACCESS_AFTERWARDS
