"""Why there is no result. Each sentence names the cause, and what to do about it."""

from collections.abc import Callable
from functools import partial

from inference.codes import Coded, sentence
from inference.codes.reasons import Skip

REFUSED = 2  # The exit status of a command


class Cause(Coded):
    NO_PATH = "no_path", sentence("There is no file or folder at %(path)s.")
    NO_IMAGES = (
        "no_images",
        sentence(
            "No images were found. Send a DICOM folder or zip, a NIfTI file, or BMP, PNG or JPEG "
            "slices."
        ),
    )
    OTHER_FORMAT = (
        "other_format",
        sentence(
            "%(name)s is in the %(format)s format, which Lungline does not read. Send the DICOM "
            "series or a NIfTI file, by itself or in a zip."
        ),
    )
    DAMAGED = (
        "damaged",
        sentence("The file %(name)s is damaged or cut short. Export the scan again and resend it."),
    )
    BLANK = (
        "blank",
        sentence("The file %(name)s holds a blank image. Export the scan again and resend it."),
    )
    PATH_LEAVES_ZIP = (
        "path_leaves_zip",
        sentence("The path %(name)s leads out of its zip. Zip the scan's folder again."),
    )
    LOCKED_ZIP = (
        "locked_zip",
        sentence(
            "%(name)s has a password or an unusual compression. Unpack it and send the folder."
        ),
    )
    NO_UID = "no_uid", sentence("The image has no valid study or instance UID.")

    TOO_MANY_FILES = (
        "too_many_files",
        sentence("There are more than %(most)s files. Send one study at a time."),
    )
    TOO_LARGE = (
        "too_large",
        sentence("The files unpack to more than %(most)s GB. Send the chest series alone."),
    )
    TOO_NESTED = (
        "too_nested",
        sentence(
            "Archives lie more than %(most)s deep inside one another. Unpack them and send the "
            "folder."
        ),
    )
    TOO_LARGE_DEFLATED = (
        "too_large_deflated",
        sentence("A deflated file unpacks to more than %(most)s MB. Export the scan uncompressed."),
    )
    TOO_MANY_VISITS = (
        "too_many_visits",
        sentence("The files hold more than %(most)s visits. Send one study at a time."),
    )
    X_RAY_TOO_LARGE = (
        "x_ray_too_large",
        sentence(
            "An X-ray can have %(views)s pictures, each of up to %(most)s megapixels. Send fewer "
            "or smaller ones."
        ),
    )
    TOO_MANY_SLICES = (
        "too_many_slices",
        sentence("The scan has more than %(most)s slices. Send a series with thicker slices."),
    )
    SLICES_TOO_LARGE = (
        "slices_too_large",
        sentence(
            "The slices are larger than %(most)s x %(most)s pixels. Send a smaller reconstruction."
        ),
    )
    PICTURES_TOO_LARGE = (
        "pictures_too_large",
        sentence(
            "The pictures are over %(side)s pixels a side or %(total)s megapixels in all. Send "
            "fewer or smaller ones, or the DICOM series."
        ),
    )

    TWO_PATIENTS = (
        "two_patients",
        sentence(
            "The files show more than one patient: %(first)s and %(second)s. Send each patient's "
            "scan by itself."
        ),
    )
    TWO_STUDIES = (
        "two_studies",
        sentence(
            "There are several studies (%(first)s; %(second)s), and nothing shows that they are "
            "one patient's, or which is newer. Send one at a time."
        ),
    )
    TWO_VOLUMES = (
        "two_volumes",
        sentence(
            "There are several volumes (%(first)s, %(second)s), and nothing says whose they are. "
            "Send one at a time."
        ),
    )
    NO_SUCH_SERIES = "no_such_series", sentence("There is no series %(number)s in these files.")
    NO_SUCH_VISIT = "no_such_visit", sentence("There is no visit %(number)s in these files.")
    NO_AXIAL_CT = (
        "no_axial_ct",
        sentence(
            "There is no axial CT here. Found instead: %(found)s. Send the axial chest series."
        ),
    )
    NOT_A_VOLUME = "not_a_volume", sentence("%(name)s is not a single 3D grey volume. Send one CT.")
    NO_ORIENTATION = (
        "no_orientation",
        sentence(
            "%(name)s does not say which way the patient lies, so left and right are unknown. "
            "Convert it again from DICOM, or send the DICOM series."
        ),
    )
    SPACING = (
        "spacing",
        sentence("A spacing of %(size)s mm cannot be right for a chest CT. Export the scan again."),
    )
    TWO_SPACINGS = (
        "two_spacings",
        sentence(
            "%(name)s gives two different voxel sizes, so no volume could be trusted. Convert it "
            "again from DICOM, or send the DICOM series."
        ),
    )
    PROPORTIONS = (
        "proportions",
        sentence(
            "By its voxel size this chest is %(width)s mm wide and %(height)s mm high, so that "
            "size is wrong. Convert it again from DICOM, or send the DICOM series."
        ),
    )
    NOT_HOUNSFIELD = (
        "not_hounsfield",
        sentence(
            "Air and soft tissue are not where they should be, so the values are not Hounsfield "
            "units. Send the original DICOM series."
        ),
    )
    MIXED_PASSES = (
        "mixed_passes",
        sentence(
            "The slices alternate between two passes through the chest. Send the pass that was "
            "taken breathing in."
        ),
    )
    SOFT_WINDOW = (
        "soft_window",
        sentence(
            "%(name)s is in a soft-tissue window, where the lungs are black. Send the DICOM "
            "series, or pictures in a lung window."
        ),
    )
    BENT_GREYS = (
        "bent_greys",
        sentence(
            "The grey levels of %(name)s were equalised or enhanced, so they no longer show "
            "density. Send the DICOM series, or pictures in a plain lung window."
        ),
    )
    FILM = (
        "film",
        sentence(
            "%(name)s is a photograph, or a sheet of several slices. Send the DICOM series, or "
            "one exported picture for each slice."
        ),
    )
    NO_LUNGS = (
        "no_lungs",
        sentence(
            "No lungs were found in %(series)s. It may show another part of the body, or not be a "
            "CT. Send an axial chest CT."
        ),
    )

    WRONG_ORDER = (
        "wrong_order",
        sentence("The first scan was made after the second. Give the earlier one first."),
    )
    NOT_WHOLE = "not_whole", sentence("It does not show the whole lungs.")
    MASK_OFF_GRID = (
        "mask_off_grid",
        sentence("The mask is not on the image's grid. Resample one to the other."),
    )
    MASK_EMPTY = "mask_empty", sentence("The mask is empty, or covers values that are not numbers.")
    TOO_MANY_LEVELS = (
        "too_many_levels",
        sentence("There are over %(most)s grey levels. Widen the bins."),
    )


class Refusal(Exception):  # noqa: N818 - an answer to the user, not a fault
    """The input cannot be analysed. Store `code` and `values`: the message is made from them."""

    def __init__(self, code: Cause, **values: object) -> None:
        self.code, self.values = code, {name: str(value) for name, value in values.items()}
        super().__init__(self.message())

    def __reduce__(self) -> tuple[Callable[[], "Refusal"], tuple[()]]:
        """Lets it be pickled, as a process pool does. By default it is rebuilt from its message."""
        return partial(Refusal, self.code, **self.values), ()

    def message(self, translate: Callable[[str], str] = str) -> str:
        """The cause's sentence, passed through `translate` and filled with the values."""
        values = dict(self.values)
        if self.code is Cause.NO_AXIAL_CT:
            values["found"] = translate(Skip(values["found"]).sentence)
        return translate(self.code.sentence) % values


def damaged(name: str) -> Refusal:
    return Refusal(Cause.DAMAGED, name=name)
