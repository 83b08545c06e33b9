"""A site's own logistic model on whole-lung features, as the cohort study fits it."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any, Self

from inference.radiomics.features import Features

FORMAT = 1
WHOLE_LUNGS = "whole lungs"


@dataclass(frozen=True)
class Term:
    feature: str
    mean: float
    deviation: float
    weight: float  # Log odds for each deviation from the mean


@dataclass(frozen=True)
class CohortModel:
    diagnosis: str
    basis: str  # What its features were measured on
    patients: int
    auc: float  # Cross-validated
    intercept: float
    terms: list[Term]

    def dumps(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=2)

    @classmethod
    def loads(cls, text: bytes) -> Self:
        """Read what `dumps` wrote. Raises `ValueError` unless it can be applied to a whole scan."""
        try:
            stored = json.loads(text)
            version, terms = stored.pop("format"), [Term(**term) for term in stored.pop("terms")]
            model = cls(terms=terms, **stored)
            numbers = [model.intercept, *(t.mean + t.weight / t.deviation for t in terms)]
            is_sound = version == FORMAT and math.isfinite(
                sum(numbers) + model.auc + model.patients
            )
        except (AttributeError, LookupError, TypeError, ValueError, ZeroDivisionError):
            is_sound = False
        if not is_sound:
            raise ValueError("This is not a model that the cohort study wrote.")
        if model.basis != WHOLE_LUNGS:
            raise ValueError(f"It was fitted to {model.basis}, and says nothing of a whole scan.")
        return model

    def apply(self, features: Features) -> dict[str, Any] | None:
        """The diagnosis's probability, from 0 to 1, and what each feature adds to its log odds.

        None if a feature that the model needs is missing.
        """
        added = {}
        for term in self.terms:
            if (value := features.get(term.feature)) is None:
                return None
            added[term.feature] = term.weight * (value - term.mean) / term.deviation
        log_odds = self.intercept + sum(added.values())
        return {
            "diagnosis": self.diagnosis,
            "patients": self.patients,
            "auc": self.auc,
            "probability": (1 + math.tanh(log_odds / 2)) / 2,
            "contributions": sorted(added.items(), key=lambda pair: -abs(pair[1])),
        }
