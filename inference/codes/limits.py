"""Why a result or a comparison is less sure, or why part of it is withheld."""

from inference.codes import Coded, sentence

THICK_FROM_MM = 5.05  # Over 5 mm, allowing for rounding in headers


class Limit(Coded):
    """A caution on one scan's result. The sets below say what each one withholds."""

    APEX_CUT = "apex_cut", sentence("The scan stops below the top of the lungs.")
    BASES_CUT = "bases_cut", sentence("The scan stops above the lung bases.")
    SIDES_CUT = "sides_cut", sentence("Part of the lungs lies outside the field of view.")
    GAP = "gap", sentence("Slices are missing from the middle of the lungs.")
    TOO_SHORT = (
        "too_short",
        sentence("Too little lung was found for these to be whole adult lungs."),
    )
    ONE_LUNG = (
        "one_lung",
        sentence("Only one lung was found. The other may be airless, removed or not scanned."),
    )
    CHILD = "child", sentence("The patient is under 18, and the models have seen only adults.")
    SMALL_CHEST = (
        "small_chest",
        sentence(
            "The chest is the size of a child's and no age is given. The models have seen only "
            "adults."
        ),
    )
    SIDES_UNKNOWN = (
        "sides_unknown",
        sentence(
            "The heart does not lie where the header says, so right and left are unknown. Check "
            "the sides on the images."
        ),
    )
    BREATHED_OUT = (
        "breathed_out",
        sentence("The lungs hold so little air that their haze cannot be told from ground glass."),
    )
    ROUND_LESION = (
        "round_lesion",
        sentence(
            "The opacity is one round, solid lesion, which may be a mass. It is given no "
            "pneumonia stage."
        ),
    )
    BANDS = (
        "bands",
        sentence(
            "The opacity lies in thin bands, as collapse or scars do. It is given no pneumonia "
            "stage."
        ),
    )
    FREE_AIR = (
        "free_air",
        sentence(
            "There is air with no lung markings: pneumothorax or bulla. It is not counted as lung."
        ),
    )
    PICTURES = (
        "pictures",
        sentence(
            "These are pictures with no density or scale. The stage describes them, not the "
            "patient."
        ),
    )
    TWO_SPACINGS = (
        "two_spacings",
        sentence(
            "The file gives two different voxel sizes. The percentages are still valid, but no "
            "volume is given, and lengths may be wrong."
        ),
    )
    TURNED = (
        "turned",
        sentence(
            "The header had the patient the wrong way round. The spine, heart and diaphragm were "
            "used instead: check the sides."
        ),
    )
    OTHER_VISITS = (
        "other_visits",
        sentence("The files also hold a scan from another visit. Check the date of this one."),
    )
    EFFUSION = (
        "effusion",
        sentence("There is pleural fluid. It does not count as opacity, but collapsed lung does."),
    )
    CONTRAST = "contrast", sentence("Contrast was given, which makes the lungs look denser.")
    THICK_SLICES = (
        "thick_slices",
        sentence("The slices are over 5 mm thick or apart, so small opacities blur."),
    )
    SHARP_KERNEL = (
        "sharp_kernel",
        sentence("A very sharp kernel adds noise that can hide or mimic ground glass."),
    )
    NOISY = (
        "noisy",
        sentence("The images are noisy, as at a low dose, which can hide or mimic ground glass."),
    )
    METAL = (
        "metal",
        sentence("Metal lies level with the lungs, and its streaks can hide or mimic opacity."),
    )
    SHALLOW_BREATH = (
        "shallow_breath",
        sentence("The breath was shallow, which can mimic ground glass."),
    )
    LOSSY = "lossy", sentence("The images were compressed with loss.")


PARTIAL = frozenset(
    {Limit.APEX_CUT, Limit.BASES_CUT, Limit.SIDES_CUT, Limit.GAP, Limit.TOO_SHORT, Limit.ONE_LUNG}
)
NOT_ADULT = frozenset({Limit.CHILD, Limit.SMALL_CHEST})
# With any of these, the masks cannot be taken to describe an adult's whole lungs.
UNSOUND = PARTIAL | NOT_ADULT | {Limit.SIDES_UNKNOWN, Limit.BREATHED_OUT}
NOT_PNEUMONIA = frozenset({Limit.ROUND_LESION, Limit.BANDS})
NO_STAGE = UNSOUND | NOT_PNEUMONIA
# Each of these moves the share of the lung under -950 HU by more than mild emphysema does.
NO_EMPHYSEMA = UNSOUND | {Limit.CONTRAST, Limit.NOISY, Limit.SHALLOW_BREATH}


class ChangeLimit(Coded):
    """Why two scans cannot be compared, or why their verdict is "no clear change"."""

    NOT_WHOLE = "not_whole", sentence("One of the scans does not show the whole lungs.")
    CHILD = (
        "child",
        sentence(
            "The patient is under 18, or has a chest the size of a child's. The models have seen "
            "only adults."
        ),
    )
    NO_STAGE = "no_stage", sentence("One of the scans could not be given a stage.")
    NO_SCALE = "no_scale", sentence("One of the scans has no voxel size that can be trusted.")
    CONTRAST = "contrast", sentence("Only one of the scans was made with contrast.")
    KERNEL = "kernel", sentence("Only one of the scans was made with a very sharp kernel.")
    THICKNESS = "thickness", sentence("Only one of the scans has slices over 5 mm.")
    BREATH = (
        "breath",
        sentence("The lung volumes differ by over a quarter, so one breath was deeper."),
    )
    MODELS = "models", sentence("The scans were analysed by different versions of the model.")
    MISALIGNED = (
        "misaligned",
        sentence("The lungs could not be aligned. Check that both scans are one patient's."),
    )
    MARKS_ONLY = (
        "marks_only",
        sentence("The marked opacity has changed, but the density does not confirm it."),
    )
    MIXED = (
        "mixed",
        sentence("Either the opacity grew while its consolidation shrank, or the reverse."),
    )
