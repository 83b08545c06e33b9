"""Send in a scan as an upload would."""

from datetime import datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from django.utils import timezone

from backend.accounts.models import User
from backend.core.downloads import BLOCK_BYTES, blocks_of
from backend.patients.models import Episode, Patient
from backend.scans.models import Upload
from backend.scans.uploads import MOST_CHUNK_BYTES, upload_append, upload_start
from inference import Stage
from inference.image.volume import Volume
from inference.phantom import make_phantom, write_dicom, xray_of
from inference.reading.identity import Identity


def upload_sample_ct(actor: User, episode: Episode, stage: Stage, made: datetime) -> None:
    """The synthetic phantom at this stage, with the patient's details in its header."""
    patient = episode.patient
    made = made.astimezone(patient.facility.zone)
    with TemporaryDirectory() as folder:
        write_dicom(_phantom(stage), Path(folder), _identity_of(patient), made)
        upload(actor, episode, Path(folder))


def upload_sample_xray(actor: User, episode: Episode, stage: Stage) -> None:
    """An X-ray that is computed from the phantom."""
    made = timezone.localtime(timezone=episode.patient.facility.zone)
    xray = xray_of(_phantom(stage), _identity_of(episode.patient), made)
    with TemporaryDirectory() as folder:
        xray.save_as(path := Path(folder, "chest.dcm"), enforce_file_format=True)
        upload(actor, episode, path)


def upload(actor: User, episode: Episode, path: Path) -> Upload:
    root = path if path.is_dir() else path.parent
    paths = sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]
    files = [{"name": p.relative_to(root).as_posix(), "size": p.stat().st_size} for p in paths]
    started = upload_start(actor, episode, files=files)
    pending = bytearray()
    for block in (block for source in paths for block in blocks_of(source.open("rb"))):
        pending += block
        is_last = started.received + len(pending) == started.size
        if is_last or len(pending) > MOST_CHUNK_BYTES - BLOCK_BYTES:
            upload_append(actor, started, offset=started.received, data=bytes(pending))
            pending.clear()
    return started


@cache
def _phantom(stage: Stage) -> Volume:
    return make_phantom(stage).volume


def _identity_of(patient: Patient) -> Identity:
    name = f"{patient.family_name}^{patient.given_name.removesuffix(' (fictional)')}"
    return Identity(patient.record_number, name, patient.birth_date, patient.sex)
