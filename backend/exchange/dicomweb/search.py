"""QIDO-RS."""

import re
from collections import defaultdict
from typing import Any

from django.db.models import Max, Q, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.db.models.lookups import GreaterThanOrEqual, LessThanOrEqual
from django.http import HttpResponse
from django.urls import reverse
from pydicom.datadict import keyword_for_tag
from rest_framework.exceptions import ParseError

from backend.audit.trail import LISTED, record_reads
from backend.exchange.dicomweb.common import answer, as_json, find_series, newest
from backend.scans.models import OriginalSeries
from backend.scans.originals import SERIES_KEYWORDS, STUDY_KEYWORDS

MOST_STUDIES, MOST_WILDCARDS, LONGEST_VALUE = 200, 4, 1000
NOT_KEYS = ("limit", "offset", "includefield", "fuzzymatching")


def studies(request: Any) -> HttpResponse:
    visible = OriginalSeries.visible_to(request.user)
    matching = visible.filter(*(_condition(*pair) for pair in _keys(request).items()))
    latest = matching.values("study_uid").annotate(at=Max("created_at")).order_by("-at")
    window = _window(request, MOST_STUDIES)
    uids = [row["study_uid"] for row in latest[window]]
    more = latest.count() - window.stop if len(uids) == window.stop - window.start else 0
    by_study = defaultdict(list)
    for row in visible.filter(study_uid__in=uids).select_related("scan__episode"):
        by_study[row.study_uid].append(row)
    studies = [newest(by_study[uid]) for uid in uids if by_study[uid]]
    record_reads(request.user, [rows[0].scan for rows in studies], LISTED)
    return _page(request, [_study(request, rows) for rows in studies], more)


def series_of(request: Any, study: str) -> HttpResponse:
    return _matching(request, [_series(row) for row in find_series(request, study)])


def instances_of(request: Any, study: str, series: str | None = None) -> HttpResponse:
    found = [
        _series(row) | {"SOPInstanceUID": one["uid"], "SOPClassUID": one["class"]}
        for row in find_series(request, study, series)
        for one in row.instances
    ]
    return _matching(request, found)


def _study(request: Any, rows: list[OriginalSeries]) -> dict[str, Any]:
    study = rows[0].study_uid
    return {keyword: rows[0].attributes[keyword] for keyword in STUDY_KEYWORDS} | {
        "StudyInstanceUID": study,
        "ModalitiesInStudy": sorted({row.attributes["Modality"] for row in rows}),
        "NumberOfStudyRelatedSeries": len(rows),
        "NumberOfStudyRelatedInstances": sum(len(row.instances) for row in rows),
        "RetrieveURL": request.build_absolute_uri(reverse("api:wado", args=[study])),
    }


def _series(row: OriginalSeries) -> dict[str, Any]:
    return {keyword: row.attributes[keyword] for keyword in SERIES_KEYWORDS} | {
        "StudyInstanceUID": row.study_uid,
        "SeriesInstanceUID": row.uid,
        "NumberOfSeriesRelatedInstances": len(row.instances),
    }


def _matching(request: Any, found: list[dict[str, Any]]) -> HttpResponse:
    for keyword, value in _keys(request).items():
        if found and keyword not in found[0]:
            raise ParseError(f"{keyword!r} cannot be matched at this level.")
        pattern = re.compile(_pattern(keyword, value), re.IGNORECASE)
        found = [one for one in found if pattern.match(str(one[keyword]))]
    window = _window(request, len(found))
    return _page(request, found[window], len(found) - window.stop)


def _page(request: Any, matches: list[dict[str, Any]], more: int) -> HttpResponse:
    response = answer(list(map(as_json, matches)))
    if more > 0:  # In the standard's own words
        service = request.build_absolute_uri(reverse("api:qido")).removesuffix("/studies")
        warning = f"There are {more} additional results that can be requested"
        response["Warning"] = f'299 {service}: "{warning}"'
    return response


def _keys(request: Any) -> dict[str, str]:
    """By keyword, whether given by that or by tag. An empty value matches everything."""
    keys = {}
    for name, value in request.query_params.items():
        if value.count("*") > MOST_WILDCARDS or len(value) > LONGEST_VALUE or "\0" in value:
            raise ParseError(
                f"A value may have {LONGEST_VALUE} characters, {MOST_WILDCARDS} of them *."
            )
        if name not in NOT_KEYS and value:
            is_tag = re.fullmatch("[0-9A-Fa-f]{8}", name)
            keys[(is_tag and keyword_for_tag(int(name, 16))) or name] = value
    return keys


def _condition(keyword: str, value: str) -> Q:
    if keyword == "StudyInstanceUID":
        return Q(study_uid__in=re.split(r"[,\\]", value))
    if keyword in ("StudyDate", "PatientBirthDate") and "-" in value:
        first, _, last = value.partition("-")
        day = Cast(KT(f"attributes__{keyword}"), TextField())
        return Q(GreaterThanOrEqual(day, first or "1"), LessThanOrEqual(day, last or "9"))
    keyword = "Modality" if keyword == "ModalitiesInStudy" else keyword
    if keyword not in (*STUDY_KEYWORDS, "Modality"):
        raise ParseError(f"{keyword!r} cannot be matched at this level.")
    return Q(**{f"attributes__{keyword}__iregex": _pattern(keyword, value)})


def _pattern(keyword: str, value: str) -> str:
    is_list = keyword.endswith(("UID", "Modality"))
    options = re.split(r"[,\\]", value) if is_list else [value]
    escaped = "|".join(map(re.escape, options))
    return "^({})$".format(escaped.replace(r"\*", ".*").replace(r"\?", "."))


def _window(request: Any, most: int) -> slice:
    offset, limit = (request.query_params.get(name, "") for name in ("offset", "limit"))
    if not re.fullmatch("[0-9]{0,9} [0-9]{0,9}", f"{offset} {limit}"):
        raise ParseError("limit and offset are whole numbers.")
    start = int(offset or 0)
    return slice(start, start + min(int(limit or most), most))
