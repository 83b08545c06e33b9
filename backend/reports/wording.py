"""Word a result's measurements and its limits, for pages and for paper."""

from django.template.defaultfilters import floatformat
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext

from inference.codes.limits import Limit
from inference.result import SHARES, LobeResult, Result, emphysema_method_of, limits_of

EMPHYSEMA_FROM_PERCENT = 6  # Of the standard measure. Healthy lungs can reach a few percent.

LOBE_NAMES = {
    "RUL": gettext_lazy("Right upper"),
    "RML": gettext_lazy("Right middle"),
    "RLL": gettext_lazy("Right lower"),
    "LUL": gettext_lazy("Left upper"),
    "LLL": gettext_lazy("Left lower"),
}


def percent(share: float | None) -> str:
    return "—" if share is None else f"{floatformat(share, 1)}%"


def right_and_left() -> tuple[str, ...]:
    return pgettext("right", "R"), pgettext("left", "L")


def side_letters(result: Result) -> tuple[str, ...]:
    """For the left and right edges of an axial or coronal picture. Empty if they are unknown."""
    return () if Limit.SIDES_UNKNOWN in limits_of(result) else right_and_left()


def lobes_of(result: Result) -> dict[str, LobeResult]:
    """In anatomical order, which PostgreSQL does not keep. Empty if there are none."""
    lobes = result["lobes"]
    return {name: lobes[name] for name in LOBE_NAMES} if lobes else {}


def measured_scores(result: Result) -> dict[str, int] | None:
    if result["severity_score"] is None:
        return None
    return {name: lobe["score"] or 0 for name, lobe in lobes_of(result).items()}


def _changed_score_sentences(
    shares: dict[str, str], scores: dict[str, int], measured: dict[str, int]
) -> list[str]:
    """Say which scores the radiologist changed, and that the measured opacity is not theirs."""
    changed = (
        f"{name.lower()} {measured[lobe]} → {scores[lobe]}"
        for lobe, name in LOBE_NAMES.items()
        if scores[lobe] != measured[lobe]
    )
    sides = {lobe[0] for lobe, score in scores.items() if score}
    involved = (
        _("No lobe is involved."),
        _("One lung is involved."),
        _("Both lungs are involved."),
    )
    caveat = _(
        "The radiologist changed the measured scores (%(changed)s), "
        "so the marks' %(opacity)s opacity is not their reading."
    )
    return [involved[len(sides)], caveat % (shares | {"changed": ", ".join(changed)})]


def summary(result: Result, scores: dict[str, int] | None) -> str:
    """The measurements as a paragraph. `scores` are the lobes' scores as signed, if any."""
    shares = {kind: percent(result[key]) for kind, key in SHARES.items()}
    opening = _(
        "Opacity fills %(opacity)s of the lungs: "
        "ground glass %(ggo)s, consolidation %(consolidation)s."
    )
    sentences = [opening % shares]
    if not result["whole_lungs"]:
        sentences.append(_("These shares are of only the lung seen."))
    if scores and scores != (measured := measured_scores(result) or {}):
        sentences = _changed_score_sentences(shares, scores, measured)
    elif result["peripheral_percent"] is not None:
        sentences += [
            _("Both lungs are involved.") if result["bilateral"] else _("One lung is involved."),
            _("%(share)s of the opacity is peripheral.")
            % {"share": percent(result["peripheral_percent"])},
        ]
    if scores:
        sentences.append(
            _("Severity score %(total)s of 25, on estimated lobes: %(each)s.")
            % {
                "total": sum(scores.values()),
                "each": ", ".join(f"{LOBE_NAMES[n].lower()} {scores[n]}" for n in LOBE_NAMES),
            }
        )
    return " ".join([*sentences, *_other_finding_sentences(result)])


def caveats(result: Result) -> list[str]:
    """What every copy of a result must carry: its limits, and what was not looked for."""
    return [*(_(limit.sentence) for limit in limits_of(result)), not_looked_for(result)]


def not_looked_for(result: Result | None) -> str:
    unseen = (
        _("Not looked for by the models: embolism, masses, nodules, the heart and the bones.")
        if result and result["effusion_ml"]
        else _(
            "Not looked for by the models: embolism, effusion, masses, nodules, the heart and the "
            "bones."
        )
    )
    air = _("They cannot rule out a pneumothorax.")
    caution = _(
        "The models cannot tell COVID-19 from other causes of opacity. The stage is not the "
        "urgency. Lungline is not a cleared medical device."
    )
    return f"{unseen} {air} {caution}"


def _other_finding_sentences(result: Result) -> list[str]:
    sentences, fluid, emphysema = [], result["effusion_ml"], result["emphysema_percent"]
    if fluid and any(fluid.values()):
        amounts = {side: floatformat(ml, 0) for side, ml in fluid.items()}
        sentences.append(_("Pleural fluid: right %(right)s mL, left %(left)s mL.") % amounts)
    if (air := result.get("free_air_ml")) and any(air.values()):
        sentences.append(
            _(
                "Air with no lung markings, pneumothorax or bulla: right %(right)s mL, "
                "left %(left)s mL."
            )
            % {side: floatformat(ml, 0) for side, ml in air.items()}
        )
    if emphysema and emphysema >= EMPHYSEMA_FROM_PERCENT:
        sentences.append(
            _("%(share)s of the lungs is under -950 HU, as in emphysema.")
            % {"share": percent(emphysema)}
        )
        sentences.append(f"{_(emphysema_method_of(result).sentence)}.")
    return sentences
