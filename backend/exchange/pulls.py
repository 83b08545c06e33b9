"""Search a PACS, and have it send a study to our receiver."""

import logging
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import reduce
from operator import or_

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from pydicom import Dataset
from pynetdicom.sop_class import (  # type: ignore[attr-defined]
    StudyRootQueryRetrieveInformationModelFind as FIND,  # noqa: N814
)
from pynetdicom.sop_class import (  # type: ignore[attr-defined]
    StudyRootQueryRetrieveInformationModelMove as MOVE,  # noqa: N814
)

from backend.accounts.models import User
from backend.audit.trail import record
from backend.core.dates import possible_dates
from backend.core.dispatching import dispatch
from backend.core.errors import require
from backend.core.queues import calls_out, has_come
from backend.exchange import intake, peers
from backend.exchange.events import PullFailed, PullRequested
from backend.exchange.models import Arrival, Peer, Pull, Trouble
from backend.exchange.network import is_receiving
from backend.patients.changes import changing
from backend.patients.models import Episode
from backend.scans.modality import Modality
from backend.scans.uploads import may_upload

logger = logging.getLogger(__name__)

MOST_STUDIES, MOST_ATTEMPTS = 50, 3
MOVE_SECONDS = 600  # Some archives say nothing until the last image has gone.
CLAIM_LASTS = timedelta(seconds=MOVE_SECONDS)
SUCCESS, WARNING, FAILED_UIDS = 0, 0xB000, "FailedSOPInstanceUIDList"
MODALITIES = {"CT": Modality.CT, "CR": Modality.XR, "DX": Modality.XR}
RETURNED = ("StudyInstanceUID", "PatientBirthDate", "StudyDate", "StudyDescription")


@dataclass(frozen=True)
class Study:
    uid: str
    name: str
    record_number: str
    birth_date: date | None
    made_on: date | None
    description: str
    modality: Modality


@dataclass(frozen=True)
class Found:
    peer: Peer
    studies: list[Study]


def archives_for(actor: User, episode: Episode) -> QuerySet[Peer]:
    """Each PACS at the patient's own facility, or where they lie, if the actor works there."""
    archives = (Peer.archives_of(one) for one in episode.facility_ids & actor.desk_ids)
    return reduce(or_, archives, Peer.objects.none())


def may_pull(actor: User, episode: Episode) -> bool:
    return is_receiving() and may_upload(actor, episode) and archives_for(actor, episode).exists()


def pacs_search(
    actor: User, episode: Episode, *, peer: Peer, record_number: str, family_name: str
) -> Found:
    """Find CT and X-ray studies by exact record number, by the start of a family name, or both.

    The actor must be allowed to upload to the episode, and work at the PACS's facility. It refuses
    an empty search, over 50 matches, and a PACS that does not answer.
    """
    require(may_pull(actor, episode) and peer in archives_for(actor, episode))
    if not (record_number or family_name):
        raise ValidationError(_("Give a record number or a family name."))
    query = _query(**dict.fromkeys(RETURNED, ""), PatientID=record_number)
    query.PatientName = family_name and f"{family_name}*"
    record(actor, "pacs_search", episode)
    studies: dict[str, Study] = {}
    try:
        with peers.associated(peer, [FIND]) as association:
            for modality in MODALITIES:  # A PACS need not understand a list of them.
                query.ModalitiesInStudy = modality
                for count, (status, match) in enumerate(association.send_c_find(query, FIND)):
                    if match is None and status.get("Status") != SUCCESS:
                        raise peers.PeerError(Trouble.FAILED)
                    if match is not None:
                        study = _study(match, modality)
                        studies.setdefault(study.uid, study)
                    if max(count, len(studies)) > MOST_STUDIES:
                        association.abort()
                        raise ValidationError(_("Too many studies match. Give the record number."))
    except peers.PeerError as error:
        logger.warning("Peer %s was not searched. %s", peer.pk, error)
        problem = _("%(name)s did not answer. Try again, or upload the scan.")
        raise ValidationError(problem % {"name": peer.name}) from error
    return Found(peer, sorted(studies.values(), key=lambda s: s.made_on or date.min, reverse=True))


def pull_request(actor: User, episode: Episode, *, peer: Peer, study_uid: str) -> Pull:
    """Queue the fetching of a study, unless that is under way. Whoever may search may ask."""
    with changing(episode, actor) as change:
        require(may_pull(actor, episode) and peer in archives_for(actor, episode))
        pull = episode.pulls.filter(study_uid=study_uid, due_at__isnull=False).first()
        if pull is None:
            pull = episode.pulls.create(peer=peer, study_uid=study_uid, asked_by=actor)
            change.happened(PullRequested(pull))
            dispatch(pull)
    return pull


def due() -> QuerySet[Pull]:
    return Pull.objects.filter(has_come("due_at", longest_wait=CLAIM_LASTS)).order_by("created_at")


@calls_out(Pull, due, most_at_once=2)
def fetch(pull: Pull) -> datetime | None:
    """Make one attempt, of at most three. Returns when to try again, or None."""
    if not peers.claim(pull, CLAIM_LASTS):
        return None
    try:
        missing = _move(pull)
        trouble = Trouble.INCOMPLETE if missing else None
    except peers.PeerError as error:
        missing, trouble = pull.missing, error.trouble
    pull.update(missing=missing)
    if trouble and pull.attempts < MOST_ATTEMPTS:
        return peers.put_off(pull, trouble)
    _finish(pull, trouble)
    return None


def _move(pull: Pull) -> int:
    """Ask for the study, and return how many images failed. Raises `PeerError` if that is unknown.

    A warning alone does not say: it can mean lost images, or only altered attributes.
    """
    query = _query(StudyInstanceUID=pull.study_uid)
    with peers.associated(pull.peer, [MOVE], MOVE_SECONDS) as association:
        *_, (final, listed) = association.send_c_move(query, settings.DICOM_AE_TITLE, MOVE)
    status, count = final.get("Status"), final.get("NumberOfFailedSuboperations")
    named = listed[FAILED_UIDS].VM if listed and listed.get(FAILED_UIDS) else 0
    failed = max(count or 0, named)
    if failed or status == SUCCESS or (status == WARNING and count == 0):
        return int(failed)
    raise peers.PeerError(Trouble.UNREACHED if status is None else Trouble.FAILED)


def _finish(pull: Pull, trouble: Trouble | None) -> None:
    """File the images that came, provided that we know how many did not.

    The scan's identity is then checked, as an upload's is.
    """
    sent = Arrival.objects.filter(facility=pull.peer.facility_id, study_uid=pull.study_uid)
    is_counted = not trouble or pull.missing
    with changing(pull, pull.asked_by if is_counted and sent.exists() else None) as change:
        arrivals = list(sent.select_for_update().order_by("pk")) if change.actor else []
        for arrival in arrivals:
            if arrival.complete_at or not intake.is_filed_under(arrival, change.episode):
                intake.file_under(change, arrival)
        if is_counted:
            trouble = (Trouble.INCOMPLETE if pull.missing else None) if arrivals else Trouble.UNSENT
        pull.update(
            due_at=None, done_at=timezone.now() if arrivals else None, trouble=trouble or ""
        )
        if trouble:
            change.happened(PullFailed(pull))


def _query(**keys: str) -> Dataset:
    query = Dataset()
    query.update({"SpecificCharacterSet": "ISO_IR 192", "QueryRetrieveLevel": "STUDY", **keys})  # type: ignore[dict-item]
    return query


def _study(match: Dataset, modality: str) -> Study:
    def text(keyword: str) -> str:
        return str(match.get(keyword) or "")

    def day(keyword: str) -> date | None:
        return next(iter(possible_dates(text(keyword))), None)

    return Study(
        text("StudyInstanceUID"),
        text("PatientName").replace("^", " ").strip(),
        text("PatientID"),
        day("PatientBirthDate"),
        day("StudyDate"),
        text("StudyDescription"),
        MODALITIES[modality],
    )
