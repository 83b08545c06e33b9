"""The diagnoses that a radiologist can sign, and what goes with each."""

from collections.abc import Collection, Iterable

from django.db import models
from django.utils.translation import gettext_lazy as _

from backend.reports.stages import SignedStage


class Diagnosis(models.TextChoices):
    """In the order that the form offers them."""

    NORMAL = "normal", _("Normal")
    NO_PNEUMONIA = "no_pneumonia", _("No pneumonia")
    VIRAL_PNEUMONIA = "viral_pneumonia", _("Viral pneumonia")
    BACTERIAL_PNEUMONIA = "bacterial_pneumonia", _("Bacterial pneumonia")
    OEDEMA = "oedema", _("Pulmonary oedema")
    EFFUSION = "effusion", _("Pleural effusion")
    EMPHYSEMA = "emphysema", _("Emphysema")
    FIBROSIS = "fibrosis", _("Fibrosis")
    NODULE = "nodule", _("Nodule")
    SUSPECTED_CANCER = "suspected_cancer", _("Suspected cancer")
    SUSPECTED_TUBERCULOSIS = "suspected_tuberculosis", _("Suspected tuberculosis")
    EMBOLISM = "embolism", _("Pulmonary embolism")
    PNEUMOTHORAX = "pneumothorax", _("Pneumothorax")
    OTHER = "other", _("Other diagnosis")


CRITICAL = (Diagnosis.EMBOLISM, Diagnosis.PNEUMOTHORAX)  # Each is a critical finding.
SUSPECTED = (Diagnosis.SUSPECTED_CANCER, Diagnosis.SUSPECTED_TUBERCULOSIS)  # Each is followed up.
# A patient should hear these from a person, and not first read them on a phone.
TOLD_IN_PERSON = (*CRITICAL, *SUSPECTED, Diagnosis.NODULE, Diagnosis.OTHER)
CLEAR = (Diagnosis.NO_PNEUMONIA, Diagnosis.NORMAL)
PNEUMONIAS = (Diagnosis.VIRAL_PNEUMONIA, Diagnosis.BACTERIAL_PNEUMONIA)
SUSPECTED_WITHIN_DAYS = 14

# The code and its term. SNOMED CT has no one concept for "no pneumonia", or for "other".
SNOMED_CT: dict[str, tuple[str, str]] = {
    Diagnosis.NORMAL: ("17621005", "Normal"),
    Diagnosis.VIRAL_PNEUMONIA: ("75570004", "Viral pneumonia"),
    Diagnosis.BACTERIAL_PNEUMONIA: ("53084003", "Bacterial pneumonia"),
    Diagnosis.OEDEMA: ("19242006", "Pulmonary edema"),
    Diagnosis.EFFUSION: ("60046008", "Pleural effusion"),
    Diagnosis.EMPHYSEMA: ("87433001", "Pulmonary emphysema"),
    Diagnosis.FIBROSIS: ("51615001", "Fibrosis of lung"),
    Diagnosis.NODULE: ("786838002", "Nodule of lung"),
    Diagnosis.SUSPECTED_CANCER: ("162573006", "Suspected lung cancer"),
    Diagnosis.SUSPECTED_TUBERCULOSIS: ("772170009", "Tuberculosis suspected"),
    Diagnosis.EMBOLISM: ("59282003", "Pulmonary embolism"),
    Diagnosis.PNEUMOTHORAX: ("36118008", "Pneumothorax"),
}


def gravest_first(diagnoses: Iterable[str]) -> list[str]:
    """Sorted, without repeats. "No pneumonia" and "normal" come last, so they never lead."""
    chosen = set(diagnoses)
    grave = (*CRITICAL, *SUSPECTED)
    order = (*grave, *(one for one in Diagnosis if one not in (*grave, *CLEAR)), *CLEAR)
    return [one.value for one in order if one in chosen]


def gravity_rank(diagnoses: Collection[str]) -> int:
    """For sorting reports: 0 is the gravest. Those of one rank are equally grave."""
    ranks = (CRITICAL, SUSPECTED, TOLD_IN_PERSON, set(Diagnosis) - set(CLEAR))
    return next((n for n, rank in enumerate(ranks) if set(rank) & set(diagnoses)), len(ranks))


def is_clear(diagnoses: Collection[str]) -> bool:
    """Whether there is no diagnosis other than "normal" or "no pneumonia"."""
    return set(diagnoses) <= set(CLEAR)


def contradiction_in(diagnoses: Collection[str]) -> str:
    """Why these cannot all be true, in words. Empty if they can."""
    if Diagnosis.NORMAL in diagnoses and len(diagnoses) > 1:
        return str(_("A normal scan has no other diagnosis."))
    if Diagnosis.NO_PNEUMONIA in diagnoses and any(one in diagnoses for one in PNEUMONIAS):
        return str(_("Choose either a pneumonia or no pneumonia."))
    return ""


def diagnosis_of(stage: str) -> Diagnosis:
    """The diagnosis that is stored when a stage is signed alone. It is never "normal"."""
    others: dict[str, Diagnosis] = {
        SignedStage.NONE: Diagnosis.NO_PNEUMONIA,
        SignedStage.OTHER: Diagnosis.OTHER,
    }
    return others.get(stage, Diagnosis.VIRAL_PNEUMONIA)


def is_viral_stage(stage: str) -> bool:
    """Whether it is one of the four stages of a viral pneumonia, and not `none` or `other`."""
    return bool(stage) and diagnosis_of(stage) == Diagnosis.VIRAL_PNEUMONIA


def stage_beside(diagnoses: Collection[str]) -> SignedStage:
    """The stage to store on a CT report that has no viral pneumonia."""
    return SignedStage.NONE if is_clear(diagnoses) else SignedStage.OTHER
