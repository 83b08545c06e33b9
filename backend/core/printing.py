"""Typeset a PDF. Content reaches the template as JSON, so users' text is only ever text."""

import json
import shutil
import subprocess
import sys
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.utils import translation
from drf_spectacular.utils import OpenApiParameter
from rest_framework.exceptions import ValidationError

from backend.core.text import without_direction_controls

PDF = "application/pdf"
PAPERS = {"a4": "a4", "letter": "us-letter"}
PAPER = OpenApiParameter("paper", enum=list(PAPERS), default="a4")
TYPESETTER, LONGEST_SECONDS = Path(__file__).with_name("typesetter.py"), 120
_typesetters = threading.Semaphore(2)  # Few, so that many readers cannot use up the memory


@dataclass(frozen=True)
class Figure:
    content: bytes
    suffix: str  # jpg or svg
    caption: str


@dataclass(frozen=True)
class Section:
    heading: str = ""
    alert: str = ""
    facts: list[tuple[str, str]] = field(default_factory=list)
    table: list[list[str]] = field(default_factory=list)  # Its first row is the header.
    figures: list[Figure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Document:
    title: str
    patient: str  # Heads every page
    footer: str
    sections: list[Section]
    is_large: bool = False  # For a reader with poor sight


def pdf_response(request: Any, document: Document, file_name: str) -> HttpResponse:
    paper = request.query_params.get("paper", "a4").lower()
    if paper not in PAPERS:
        raise ValidationError({"paper": ["Choose a4 or letter."]})
    disposition = {"Content-Disposition": f'inline; filename="{file_name}.pdf"'}
    return HttpResponse(typeset(document, paper), PDF, headers=disposition)


def typeset(document: Document, paper: str = "a4") -> bytes:
    content = asdict(document)
    content |= {"paper": PAPERS[paper], "language": translation.get_language() or "en"}
    figures = [figure for section in content["sections"] for figure in section["figures"]]
    with TemporaryDirectory(dir=settings.SCRATCH_DIR) as folder:
        for number, figure in enumerate(figures):
            figure["file"] = f"{number}.{figure['suffix']}"
            Path(folder, figure["file"]).write_bytes(figure.pop("content"))
        template = shutil.copy(settings.FRONTEND_DIR / "print" / "document.typ", folder)
        text = without_direction_controls(json.dumps(content, default=str, ensure_ascii=False))
        with _typesetters:
            command = [sys.executable, "-P", str(TYPESETTER), str(template)]
            done = subprocess.run(
                command, input=text.encode(), capture_output=True, timeout=LONGEST_SECONDS
            )
    if done.returncode:
        raise RuntimeError(f"Typesetting failed: {done.stderr.decode(errors='replace')}")
    return done.stdout
