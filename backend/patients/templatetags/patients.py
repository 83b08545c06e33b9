from typing import Any

from django import template
from django.utils.translation import gettext as _

from backend.patients import news2
from backend.patients.laboratory.series import in_panel_order
from backend.patients.models import Episode, LabResult, Patient
from backend.patients.oxygen import oxygen_in_words, usual_in_words
from backend.patients.severity import Urgency, table_beyond_news2
from backend.patients.spo2_scale import reason_to_consider_scale_2
from backend.patients.task_kinds import TaskKind

register = template.Library()
register.filter("oxygen", oxygen_in_words)
register.filter("usual_oxygen", usual_in_words)
register.filter(reason_to_consider_scale_2)


@register.filter
def signs(vitals: Any) -> list[tuple[str, object]]:
    """Those that a set has, or that stand, each with its label."""
    spo2 = vitals.spo2 and f"{vitals.spo2}%"
    if spo2 and vitals.spo2_on_oxygen not in (None, vitals.on_oxygen):
        spo2 += " " + (_("on oxygen") if vitals.spo2_on_oxygen else _("on air"))
    pressure = (str(mm) for mm in (vitals.systolic, vitals.diastolic) if mm)
    shown = {
        _("Breaths"): vitals.respiration,
        "SpO₂": spo2,
        _("Oxygen"): oxygen_in_words(vitals),
        _("Pressure"): "/".join(pressure),
        _("Pulse"): vitals.pulse,
        "°C": vitals.temperature,
        _("Awareness"): vitals.get_consciousness_display(),
    }
    return [(label, value) for label, value in shown.items() if value not in (None, "")]


@register.filter
def urgency_name(urgency: str) -> str:
    return str(Urgency(urgency).label)


@register.filter
def critical_results(patient: Patient) -> list[list[LabResult]]:
    """By sample, those that wait to be acknowledged, in any episode."""
    samples: dict[object, list[LabResult]] = {}
    waiting = LabResult.unacknowledged().filter(episode__patient=patient)
    for one in (
        () if patient.died_at else waiting.select_related("episode__patient", "episode__stay")
    ):
        samples.setdefault((one.episode_id, one.taken_at), []).append(one)
    return list(map(in_panel_order, samples.values()))


@register.filter
def or_open_episode_of(episode: Episode | None, patient: Patient) -> Episode | None:
    return episode or Episode.open_of(patient)


@register.filter
def task_named(values: dict[str, str]) -> str:
    """Of a line in the inbox. Empty unless its values name a task."""
    kind = values.get("task_kind")
    return values.get("task_what") or (str(TaskKind(kind).label) if kind else "")


@register.filter
def scoring(episode: Episode) -> dict[str, Any] | None:
    """What a page needs to score a set as it is typed. None where NEWS2 does not apply."""
    known = episode.judgements
    scale = {"scale": _("scale 2") if known.scale_2 else ""}
    return news2.chart(scale_2=known.scale_2) | scale if known.news2_applies else None


@register.filter
def beyond_news2(episode: Episode) -> dict[str, Any]:
    """What a page needs to say, as a set is typed, that it is urgent whatever it scores."""
    return table_beyond_news2(episode.judgements) | {"names": dict(Urgency.choices)}
