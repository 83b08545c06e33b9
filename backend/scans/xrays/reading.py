"""Find the X-ray among an upload's files. The worker does this in place of an analysis."""

import hashlib
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from backend.core.folding import folded_words
from backend.scans.modality import Modality
from backend.scans.radiograph import PHOTOGRAPH, Radiograph, member
from backend.scans.xrays.pictures import MOST_VIEWS, Picture, from_dicom, from_photograph, too_large
from inference.codes.reasons import Skip
from inference.codes.refusals import Cause, Refusal
from inference.reading.archives import open_files
from inference.reading.bounds import MOST_VISITS
from inference.reading.dicom_headers import Header, read_header
from inference.reading.dicom_kinds import why_not_axial_ct
from inference.reading.files import Kind
from inference.reading.identity import Identity, only_patient

FRONTAL = ("PA", "AP")
# DICOM's own terms for it, and what sites type in their place
OF_A_CHEST = re.compile("chest|th?ora[xc]|lung|pulmon|pecho|heart|mediastin|rib|cxr")


@dataclass(frozen=True)
class Xray:
    """One visit's views."""

    pictures: list[Picture]
    identity: Identity
    headers: list[Header]  # Of the pictures. A photograph has none.
    visit: int = 1  # Counted from the newest
    visits: int = 1

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(one.greys.tobytes() for one in self.pictures)).hexdigest()

    def record(self) -> Radiograph:
        first = next(iter(self.headers), None)
        taken = first.acquired_at() if first else None
        series: dict[str, Any] = {
            "format": "DICOM" if first else PHOTOGRAPH,
            "description": first.text("StudyDescription") if first else "",
            # The image's UID. A lateral view that is sent later may have the same series UID.
            "uid": first.text("SOPInstanceUID") if first else "",
            "acquired_at": taken.replace(tzinfo=None).isoformat() if taken else None,
            "utc_offset": f"{taken:%z}" or None if taken else None,
            "slices": len(self.pictures),
            "number": None,
            "other_body_parts": sorted(set(filter(None, map(_other_body_part, self.headers)))),
            "visit": self.visit,
            "others": [{"visit": n} for n in range(1, self.visits + 1) if n != self.visit],
        }
        views = [picture.view for picture in self.pictures]
        return Radiograph(modality=Modality.XR, series=series, views=views)

    def save(self, file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            for index, picture in enumerate(self.pictures):
                for part, content in picture.parts().items():
                    archive.writestr(member(index, part), content)


def is_xray(header: Header) -> bool:
    return why_not_axial_ct(header) is Skip.X_RAY


def read_xray(path: Path, visit: int | None = None) -> Xray | None:
    """The newest visit's, unless another is asked for. None if there is none. Raises `Refusal`.

    Picture files are taken for photographs of an X-ray, unless there is DICOM beside them.
    """
    with open_files(path) as files:
        if headers := [read_header(file) for file in files if file.kind is Kind.DICOM]:
            return _of_dicom(list(filter(is_xray, headers)), visit or 1)
        photographs = [file for file in files if file.kind is Kind.PICTURE]
        if len(photographs) > MOST_VIEWS:
            raise too_large()
        pictures = list(map(from_photograph, photographs))
    return Xray(pictures, Identity(), []) if pictures else None


def _of_dicom(headers: list[Header], visit: int) -> Xray | None:
    if not headers:
        return None
    identity = only_patient([header.identity() for header in headers])
    studies: dict[str, dict[str, Header]] = defaultdict(dict)
    for header in headers:
        studies[header.text("StudyInstanceUID")][header.instance] = header
    visits = sorted((_views(list(one.values())) for one in studies.values()), key=_taken_at)[::-1]
    if len(visits) > MOST_VISITS:
        raise Refusal(Cause.TOO_MANY_VISITS, most=MOST_VISITS)
    if len(visits) > 1 and identity.is_anonymous:
        first, second, *_ = (views[0].file.name for views in visits)
        raise Refusal(Cause.TWO_STUDIES, first=first, second=second)
    if len(views := visits[visit - 1]) > MOST_VIEWS:
        raise too_large()
    return Xray(list(map(from_dicom, views)), identity, views, visit, len(visits))


def _views(headers: list[Header]) -> list[Header]:
    """The chest's frontal first. A raw picture is left out if it came with a processed one."""
    processed = [one for one in headers if one.text("PresentationIntentType") != "FOR PROCESSING"]
    views = sorted(processed or headers, key=lambda one: one.text("ViewPosition") not in FRONTAL)
    return sorted(views, key=lambda one: bool(_other_body_part(one)))


def _other_body_part(header: Header) -> str:
    """Empty if it says that it is of a chest, or does not say."""
    part = header.text("BodyPartExamined")
    return "" if OF_A_CHEST.search(" ".join(folded_words(part))) else part


def _taken_at(views: list[Header]) -> datetime:
    return (views[0].acquired_at() or datetime.min).replace(tzinfo=None)
