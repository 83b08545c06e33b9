"""Draw a page of a list. If no row has changed, that takes one small query.

A row is drawn again only once its patient has changed. An open page names the rows that it has, and
is sent only the others.
"""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import blake2s
from typing import Any, TypeVar

from django.core.cache import caches
from django.db.models import Exists, Model, OuterRef, Prefetch, QuerySet, Subquery, Sum
from django.template.loader import get_template
from django.utils import timezone, translation
from django.utils.safestring import SafeString, mark_safe

from backend.audit.trail import LISTED, Mention, record_mentions
from backend.core.pages import PAGE_ROWS, REFRESH_HEADER, SignedIn, page_number
from backend.desk.rows import Row
from backend.pathway.models import Standing, bear_on_a_row
from backend.patients.models import Episode, Observation, Task

M = TypeVar("M", bound=Model)

JOINED = (
    "scan",
    "report__scan",
    "pending",
    "xray",
    "xray_pending",
    "xray_report__scan",
    "referral__stay__bed",
    "referral__team__facility",
    "plan",
)
VERSIONS = ("patient", "patient__version", "standing__version", "standing__has_critical_finding")
KEPT_SECONDS = 600  # Then a row shows changes that raise no version, such as a colleague's name.


@dataclass(frozen=True)
class Listed:
    rows: SafeString
    number: int
    has_next: bool


def with_standing(rows: QuerySet[M], via: str = "") -> QuerySet[M]:
    """All that a row shows of its episode, in four queries. `via` leads from the row to it."""
    joined = rows.select_related(
        f"{via}patient__facility",
        *(f"{via}stay__{name}" for name in ("bed", "team", "facility")),
        *(f"{via}standing__{j}" for j in JOINED),
    )
    tasks = Prefetch(f"{via}tasks", Task.pressing().select_related("owner"), to_attr="open_tasks")
    sets = Prefetch(f"{via}observations", Observation.standing(), to_attr="standing_sets")
    results = Prefetch(f"{via}labresults", bear_on_a_row(), to_attr="standing_results")
    return joined.prefetch_related(sets, tasks, results)


def with_all_tasks(rows: QuerySet[M], via: str = "") -> QuerySet[M]:
    """`with_standing`, and what the patient's ended episodes have left open."""
    tasks = Task.pressing().select_related("owner")
    ended = Episode.objects.filter(Exists(tasks.filter(episode=OuterRef("pk"))))
    ended = ended.exclude(closed_at=None).prefetch_related(
        Prefetch("tasks", tasks, to_attr="open_tasks")
    )
    left = Prefetch(f"{via}patient__episodes", ended, to_attr="with_tasks_left")
    return with_standing(rows, via).prefetch_related(left)


def listed_rows(
    request: SignedIn,
    records: QuerySet[Any],
    row_of: Callable[[Any], Row],
    *also: str,
) -> Listed:
    """One page of `records` as HTML. The audit trail notes that the user saw each.

    `records` are episodes, or belong to one. `also` are columns that a row shows, and that can
    change while the episode does not.
    """
    via, number = "" if records.model is Episode else "episode__", page_number(request)
    columns = records.annotate(versions=_all_versions(via)).values_list(
        "pk", *(via + name for name in VERSIONS), "versions", *also
    )
    found = list(columns[(number - 1) * PAGE_ROWS : number * PAGE_ROWS + 1])
    shown, kind = found[:PAGE_ROWS], records.model._meta.model_name or ""
    record_mentions(request.user, LISTED, [Mention(kind, *values[:2]) for values in shown])

    reader = (
        row_of.__name__,
        translation.get_language(),
        timezone.get_current_timezone_name(),
        also,
    )
    keys = {values[0]: _digest(repr((reader, values)), 16) for values in shown}
    drawn = caches["rows"].get_many(keys.values())
    if missing := [pk for pk, key in keys.items() if key not in drawn]:
        for record in with_all_tasks(records.filter(pk__in=missing).order_by(), via):
            drawn[keys[record.pk]] = _draw(row_of(record), keys[record.pk])

    held = set(request.headers.get(REFRESH_HEADER, "").split())
    items = (
        f'<li data-stamp="{stamp}">{"" if stamp in held else html}</li>'
        for stamp, html in (drawn[key] for key in keys.values() if key in drawn)
    )
    return Listed(mark_safe("".join(items)), number, has_next=len(found) > PAGE_ROWS)


def _all_versions(via: str) -> Subquery:
    """It grows when any of the patient's episodes changes, since a row shows all their tasks."""
    theirs = Standing.objects.filter(episode__patient=OuterRef(f"{via}patient"))
    return Subquery(theirs.values("episode__patient").annotate(all=Sum("version")).values("all"))


def _draw(row: Row, key: str) -> tuple[str, str]:
    episode, standing = row.episode, row.episode.standing
    context = {"row": row, "patient": episode.patient, "standing": standing}
    html = " ".join(get_template("desk/row.html").render(context).split())
    left = row.lasts_until and (row.lasts_until - timezone.now()).total_seconds()
    drawn = (_digest(html, 5), html)
    caches["rows"].set(key, drawn, min(left or KEPT_SECONDS, KEPT_SECONDS))
    return drawn


def _digest(text: str, size: int) -> str:
    return blake2s(text.encode(), digest_size=size).hexdigest()
