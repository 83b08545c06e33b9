"""The phantom's organs as shapes, in millimetres: x left, y back, z towards the head."""

import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.floating]
Mask = NDArray[np.bool_]

SHAPE_ZYX = (96, 288, 288)
SPACING_MM_ZYX = (3.0, 1.25, 1.25)
APEX_Z, CARINA_Z = 118, 40

Z, Y, X = (
    ((axis - (count - 1) / 2) * step).astype(np.float32)
    for axis, count, step in zip(
        np.ogrid[tuple(map(slice, SHAPE_ZYX))], SHAPE_ZYX, SPACING_MM_ZYX, strict=True
    )
)


def oval(
    x: float | Field, y: float | Field, width: float | Field, depth: float | Field, power: float = 2
) -> Field:
    """Below 1 inside an upright tube of these half-axes. A higher power is squarer."""
    return np.asarray(np.abs((X - x) / width) ** power + np.abs((Y - y) / depth) ** power, "f4")


def ball(centre_xyz: tuple[float, float, float], radii_xyz: tuple[float, float, float]) -> Field:
    """Below 1 inside an ellipsoid with this centre and these radii."""
    (x, y, z), (width, depth, height) = centre_xyz, radii_xyz
    return np.asarray(oval(x, y, width, depth) + ((Z - z) / height) ** 2, "f4")


def rib_cage() -> Field:
    """The distance in mm outside the pleura, roughly; negative inside."""
    taper = (1 - np.clip((Z + 50) / (APEX_Z + 52), 0, 0.999) ** 2.6) ** 0.5
    width, depth = 14 + 118 * taper, 6 + 84 * taper
    return np.asarray((oval(0, 18 * (1 - taper), width, depth, 2.4) ** (1 / 2.4) - 1) * depth, "f4")


def heart() -> Field:
    return ball((18, -28, -38), (62, 50, 58))


def diaphragm_z() -> Field:
    """The diaphragm's height at each place. The liver lifts the right dome."""
    domes = [top - 62 * oval(x, -18, 72, 92) ** 1.3 for x, top in ((-58, -58), (62, -72))]
    return np.asarray(np.maximum(*domes).clip(min=-128), "f4")


def lung_space() -> Mask:
    middle = oval(3, -14, 24, 66) < 1
    spine_and_aorta = (oval(0, 72, 27, 46) < 1) | (oval(20, 40, 17, 17) < 1)
    hila = (ball((-26, 6, 12), (17, 17, 30)) < 1) | (ball((30, 8, 18), (17, 17, 28)) < 1)
    junction = np.abs(X - 2) < 2.5 + np.clip(Z - 55, 0, None) / 4
    chest = (rib_cage() < 0) & (diaphragm_z() < Z) & (Z < APEX_Z)
    return np.asarray(chest & ~(middle | spine_and_aorta | hila | junction | (heart() < 1)))


def body_hu() -> Field:
    """Everything but the lungs: table, fat, muscle, bones, heart, liver, stomach and airways."""
    cage, skin = rib_cage(), oval(0, 2, 163 + np.clip(Z, 0, None) / 12, 114, 2.5)
    below_diaphragm = (cage < -3) & (diaphragm_z() - 4 > Z)
    around = np.arctan2(np.abs(X), Y)
    in_rib = np.cos((Z + 24 * around) * (2 * np.pi / 27)) > 0.45
    vertebra, stomach = oval(0, 56, 19, 16), ball((58, -22, -112), (40, 34, 30))
    bronchi = np.abs(X) - np.clip(CARINA_Z - Z, 0, None) * 0.9
    airway = (bronchi / 8) ** 2 + ((Y - 6) / 8) ** 2 < np.where(Z > CARINA_Z, 1, 0.6)
    at_root_of_neck = (cage > 3) & (Z > APEX_Z - 12)  # Fat, with vessels and muscles in it
    layers: list[tuple[Mask, float]] = [
        ((np.abs(Y - 134 + X**2 / 1500) < 1.5) & (np.abs(X) < 165), 150),
        (skin < 1, -20),
        (skin < 0.95, -105),
        ((skin < 0.8) | (cage < 14), 48),
        ((cage < 0) & (Z < APEX_Z), -60),
        (at_root_of_neck & (oval(0, 0, 105, 42) < 1), -95),
        (at_root_of_neck & (np.hypot(np.abs(X) % 26 - 18, np.abs(Y) - 14) < 7) & (skin < 0.3), 48),
        (below_diaphragm & (X < 25), 60),
        (below_diaphragm & (oval(88, 42, 34, 36) < 1), 48),
        (stomach < 1.25, 25),
        ((stomach < 1) & (Y < -20), -990),
        (heart() < 0.88, 42),
        ((oval(20, 40, 13, 13) < 1) & (Z < 65), 45),
        ((oval(-4, -26, 17, 17) < 1) & (Z > -20) & (Z < 70), 45),
        ((np.abs(cage - 7) < 4) & in_rib & (around < 2.6) & (Z < APEX_Z + 8), 480),
        ((oval(0, -97, 15, 6) < 1) & (Z > -60) & (Z < 85), 320),
        ((oval(0, 82, 30, 5) < 1) | (oval(0, 92, 5, 16) < 1) | (vertebra < 1), 520),
        (vertebra < 0.72, 190),
        (oval(0, 79, 8, 7) < 1, 20),
        (airway & (Z > CARINA_Z - 28), -995),
    ]
    hu = np.full(SHAPE_ZYX, -1000, np.float32)
    for where, density in layers:
        hu[np.broadcast_to(where, SHAPE_ZYX)] = density
    return hu
