"""Put the measurements in a radiologist's words. Nothing is said of what no model looks at."""

from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from backend.core.text import lines_of
from backend.reports.wording import EMPHYSEMA_FROM_PERCENT, lobes_of
from backend.scans.gist import Gist, gist_of
from inference.codes.limits import Limit
from inference.result import Result, limits_of, volume_ml

PERIPHERAL_FROM_PERCENT = 60
MODERATE_FLUID_ML, LARGE_FLUID_ML = 300, 1000

KINDS = {
    "ggo": gettext_lazy("Ground-glass opacity"),
    "consolidation": gettext_lazy("Consolidation"),
    "mixed": gettext_lazy("Ground glass and consolidation"),
}
SIDES = {"right": gettext_lazy("on the right"), "left": gettext_lazy("on the left")}
PLACES = {
    "RUL": gettext_lazy("in the right upper lobe"),
    "RML": gettext_lazy("in the right middle lobe"),
    "RLL": gettext_lazy("in the right lower lobe"),
    "LUL": gettext_lazy("in the left upper lobe"),
    "LLL": gettext_lazy("in the left lower lobe"),
    "right": gettext_lazy("in the right lung"),
    "left": gettext_lazy("in the left lung"),
    "both": gettext_lazy("in both lungs"),
}


class Text(NamedTuple):
    impression: str
    findings: str

    def says_only(self, *drafts: "Text") -> bool:
        """Whether each part is empty, or is the same as that part of one of the `drafts`."""
        return all(
            not part or any(lines_of(part) == lines_of(draft[n]) for draft in drafts)
            for n, part in enumerate(self)
        )


def measured_headline(gist: Gist | None) -> str:
    """The headline of an unsigned result. It never says that the lungs are clear."""
    if gist is None:
        return _("Not read yet")
    return " · ".join(_main_findings(gist)) or _("Little or no opacity marked")


def drafted_text(result: Result | None) -> Text:
    if result is None:
        return Text("", "")
    organs = {_("Lungs"): _lungs(result), _("Pleura"): _free_air(result) + _fluid(result)}
    return Text(
        impression=" ".join(f"{one}." for one in _main_findings(gist_of(result))),
        findings="\n".join(f"{organ}: {' '.join(said)}" for organ, said in organs.items() if said),
    )


def normal_text() -> Text:
    """The words of a normal report.

    They cover what no model looks at, so they are filled in only when the radiologist asks.
    """
    findings = (
        _("Lungs: Clear, with no nodule or mass. The airways are open."),
        _("Pleura: No effusion or pneumothorax."),
        _("Heart and mediastinum: Normal in size and outline."),
        _("Bones and chest wall: No abnormality seen."),
    )
    return Text(_("No abnormality seen in the chest."), "\n".join(findings))


def _main_findings(gist: Gist) -> list[str]:
    found = []
    if gist.get("has_free_air"):
        found.append(_("Air with no lung markings: pneumothorax or bulla"))
    if gist["kind"]:
        share = "" if gist["percent"] is None else f", {gist['percent']}%"
        found.append(_opacity(gist) + share)
    if gist["fluid_ml"]:
        found.append(_("Pleural fluid, %(ml)s mL") % {"ml": gist["fluid_ml"]})
    return found


def _opacity(gist: Gist) -> str:
    return f"{KINDS[gist['kind']]} {PLACES.get(gist['place'], '')}".strip()


def _lungs(result: Result) -> list[str]:
    gist = gist_of(result)
    said = [] if result["whole_lungs"] else [_("Only part of the lungs is shown.")]
    if not gist["kind"]:
        said.append(_("No significant ground-glass opacity or consolidation."))
    else:
        said.append(f"{_opacity(gist)}.")
        if (lobes := lobes_of(result)) and gist["place"] not in ("", *lobes):
            worst = max(lobes, key=lambda name: volume_ml(lobes[name], "opacity"))
            said.append(_("It is most marked %(place)s.") % {"place": PLACES[worst]})
        if (result["peripheral_percent"] or 0) >= PERIPHERAL_FROM_PERCENT:
            said.append(_("It is mainly peripheral."))
        if gist["percent"]:
            said.append(
                _("It involves about %(share)s%% of the lungs.") % {"share": gist["percent"]}
            )
    if (result["emphysema_percent"] or 0) >= EMPHYSEMA_FROM_PERCENT:
        said.append(_("Areas of low attenuation suggest emphysema."))
    return said


def _free_air(result: Result) -> list[str]:
    """Nothing is said if none was found, because that does not rule out a pneumothorax."""
    if Limit.FREE_AIR not in limits_of(result):
        return []
    if not (air := result.get("free_air_ml")):
        return [_("Air with no lung markings: pneumothorax or bulla") + "."]
    sentence = _("Air with no lung markings %(side)s, about %(ml)s mL: pneumothorax or bulla.")
    return [
        sentence % {"side": SIDES[side], "ml": round(air[side])}
        for side in SIDES
        if round(air[side])
    ]


def _fluid(result: Result) -> list[str]:
    if not (fluid := result["effusion_ml"]):  # It was not measured.
        return []
    if Limit.SIDES_UNKNOWN in limits_of(result):
        sides = {"": sum(fluid.values())}
    else:
        sides = {str(words): fluid[side] for side, words in SIDES.items()}
    effusions = [_effusion(side, ml) for side, ml in sides.items() if round(ml)]
    return effusions or [_("No effusion.")]


def _effusion(side: str, ml: float) -> str:
    size = _("Small effusion") if ml < MODERATE_FLUID_ML else _("Moderate effusion")
    size = _("Large effusion") if ml >= LARGE_FLUID_ML else size
    what = f"{size} {side}".strip()
    return _("%(what)s, about %(ml)s mL.") % {"what": what, "ml": round(ml)}
