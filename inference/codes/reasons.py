"""Why one series was analysed, and why other files were not."""

from inference.codes import Coded, sentence


class Choice(Coded):
    """Why this series was analysed, and not another."""

    ONLY = "only", sentence("It is the only axial series.")
    WHOLE = "whole", sentence("Of the series that show the whole lungs, it suits the models best.")
    BREATH = (
        "breath",
        sentence("Of the series that show the whole lungs, it has the deepest breath."),
    )
    MOST = "most", sentence("No series shows the whole lungs, and this one shows the most.")
    ASKED = "asked", sentence("It was chosen by hand.")


class Skip(Coded):
    """Why a file was left out of the analysis."""

    NOT_SCAN = "not_scan", sentence("Not part of the scan")
    UNOPENED = "unopened", sentence("An archive that could not be opened")
    DUPLICATE = "duplicate", sentence("A duplicate")
    MASK = "mask", sentence("A mask, not a scan")
    NO_LUNG = "no_lung", sentence("No lung was found in this picture")
    NO_IMAGE = "no_image", sentence("A DICOM file with no image")
    MR = "mr", sentence("An MR scan")
    X_RAY = "x_ray", sentence("An X-ray")
    ULTRASOUND = "ultrasound", sentence("An ultrasound scan")
    PET = "pet", sentence("A PET scan")
    NOT_CT = "not_ct", sentence("Not a CT image")
    SCOUT = "scout", sentence("A scout view")
    SCREENSHOT = "screenshot", sentence("A dose sheet or screenshot")
    NOT_AXIAL = "not_axial", sentence("A coronal or sagittal view")
    MIP = "mip", sentence("A maximum intensity projection (MIP)")
    MINIP = "minip", sentence("A minimum intensity projection (MinIP)")
    MATERIAL_MAP = (
        "material_map",
        sentence("An iodine map, or another image that is not in Hounsfield units"),
    )
    UNPLACED_FRAMES = (
        "unplaced_frames",
        sentence("One file of many slices, with no position for each"),
    )
    REFUSED = "refused", sentence("A series that could not be analysed")
