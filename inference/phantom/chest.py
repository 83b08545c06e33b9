"""Assemble the phantom, with pneumonia of a chosen stage."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from inference.image.labels import SOFT_TISSUE_HU, Lesion, Side
from inference.image.volume import HU_LIMITS, Volume
from inference.phantom import anatomy
from inference.phantom.anatomy import SHAPE_ZYX, SPACING_MM_ZYX, Field, Mask, X, Y, Z
from inference.phantom.vessels import vessel_share
from inference.staging.rule import Stage

# The share of the lung that is opaque, and the share of that which is consolidated.
DISEASE = {
    Stage.NONE: (0.0, 0.0),
    Stage.EARLY: (0.04, 0.0),
    Stage.PROGRESSION: (0.26, 0.15),
    Stage.PEAK: (0.34, 0.72),
}
CLEAR_HU, GGO_HU, CONSOLIDATION_HU = -875, -520, -50
NOISE_HU = 16


@dataclass(frozen=True)
class Phantom:
    """The volume and the masks that it was drawn from. The masks are upright."""

    volume: Volume
    lungs: NDArray[np.uint8]
    lesions: NDArray[np.uint8]


def make_phantom(stage: Stage, seed: int = 0) -> Phantom:
    """A synthetic chest with the opacity of `stage`. The seed varies the opacity and the noise.

    Opacity gathers at the back, the bases and the pleura, and more on the patient's left.
    """
    lung, body, vessels = _healthy_chest()
    liability, grain, mottle, speckle = _textures(seed)

    def worst(share: float) -> Field:
        """Fades from 0 to 1 at the edge of the most liable `share` of the lung."""
        edge = np.quantile(liability[lung], 1 - share) if share else np.inf
        return np.asarray(np.clip((liability - edge) / 0.22 + 0.5, 0, 1) * lung, np.float32)

    opaque_share, dense_share = DISEASE[stage]
    opaque, dense = worst(opaque_share), worst(opaque_share * dense_share)
    lung_hu = CLEAR_HU + 0.2 * Y + 12 * grain
    lung_hu += opaque * (GGO_HU + 60 * grain + 35 * mottle - lung_hu)
    lung_hu += dense * (CONSOLIDATION_HU - 520 * (grain > 1.7) - lung_hu)
    lung_hu += vessels * (SOFT_TISSUE_HU - lung_hu)

    hu = np.where(lung, lung_hu, body) + 2 * NOISE_HU * speckle
    hu = ndimage.gaussian_filter(hu, (0.35, 0.6, 0.6)).clip(*HU_LIMITS)
    affine = np.diag([*SPACING_MM_ZYX[::-1], 1.0])
    affine[:3, 3] = X.min(), Y.min(), Z.min()
    lesions = np.select([dense > 0.5, opaque > 0.5], [Lesion.CONSOLIDATION, Lesion.GGO])
    return Phantom(
        Volume(np.rint(hu).astype(np.int16).T, affine),
        lungs=(lung * np.where(X > 2, Side.LEFT, Side.RIGHT)).astype(np.uint8),
        lesions=lesions.astype(np.uint8),
    )


@cache
def _healthy_chest() -> tuple[Mask, Field, Field]:
    rounded = ndimage.gaussian_filter(anatomy.lung_space().astype(np.float32), (0.7, 2.2, 2.2))
    lung = rounded > 0.55
    return lung, anatomy.body_hu(), vessel_share(lung, np.random.default_rng(0))


@lru_cache(maxsize=1)
def _textures(seed: int) -> tuple[Field, Field, Field, Field]:
    """How liable each place is to disease, and three kinds of noise. Every stage shares them."""
    rng = np.random.default_rng(seed)
    liability = _noise(rng, 13) + 0.25 * _noise(rng, 4)
    liability += Y / 75 - Z / 130 + X / 260 + anatomy.rib_cage().clip(-40, 0) / 22
    grain, mottle = _noise(rng, 1.3), _noise(rng, 5)
    return liability, grain, mottle, rng.standard_normal(SHAPE_ZYX, np.float32)


def _noise(rng: np.random.Generator, size_mm: float) -> Field:
    """Unit spread, in patches about `size_mm` in radius."""
    white = rng.standard_normal(SHAPE_ZYX, np.float32)
    smooth = ndimage.gaussian_filter(white, size_mm / np.array(SPACING_MM_ZYX), truncate=2.5)
    return np.asarray(smooth / smooth.std(), np.float32)
