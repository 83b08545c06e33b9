"""The stages that a radiologist can sign, and when in the illness each is usual."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class SignedStage(models.TextChoices):
    NONE = "none", _("Under 1% opacity, no stage")
    EARLY = "early", _("Early")
    PROGRESSION = "progression", _("Progression")
    PEAK = "peak", _("Peak")
    ABSORPTION = "absorption", _("Absorption")
    OTHER = "other", _("Other diagnosis")


USUAL_DAYS: dict[str, range] = {
    SignedStage.EARLY: range(5),
    SignedStage.PROGRESSION: range(5, 9),
    SignedStage.PEAK: range(9, 15),
    SignedStage.ABSORPTION: range(14, 10_000),
}


def disagrees_with_onset(stage: str | None, days: int | None) -> bool:
    """Whether the stage is unusual this many days after the symptoms began."""
    return stage in USUAL_DAYS and days is not None and days not in USUAL_DAYS[stage]


def if_viral(stage: str | None) -> str:
    """A drafted stage in words. Empty where there is none."""
    if not stage or stage == SignedStage.NONE:
        return ""
    return str(_("Stage, if viral: %(stage)s")) % {"stage": SignedStage(stage).label}
