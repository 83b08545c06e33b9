"""The scans that hospitals really send, each made by rewriting the phantom.

Each function returns file names and their contents. Its table says what must come of them.
"""

import gzip
import random
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import nibabel as nib
import numpy as np
from pydicom import Dataset, uid
from pydicom.fileset import FileSet
from scipy import ndimage

from inference import Limit, Stage
from inference.writing.rendering import original
from tests.rewrites import REWRITES, enhanced, set_pixels, turn
from tests.scans import as_files, as_nifti, datasets, new_study, phantom, phantom_findings, zipped
from tests.scans import encoded as to_bytes

SAME, LIMITED, REFUSED = {}, {}, {}


def row(table, expected=None):
    return lambda build: table.setdefault(build.__name__, (build, expected))[0]


def each(rewrite, slices=None):
    slices = slices or datasets()
    for dataset in slices:
        rewrite(dataset)
    return as_files(slices)


def series(description, part=slice(None), **changes):
    study = {"StudyInstanceUID": f"2.25.1{changes.get('StudyDate', '')}"}
    slices = new_study(part=part, SeriesDescription=description, **study | changes)
    return as_files(slices, f"{description}/")


def nifti(image):
    return {"ct.nii.gz": gzip.compress(image.to_bytes(), 1)}


def reoriented(image, axes):
    turning = nib.orientations
    now = turning.io_orientation(image.affine)
    return image.as_reoriented(turning.ornt_transform(now, turning.axcodes2ornt(axes)))


@row(SAME)
def zipped_cd_with_a_dicomdir():
    cd, needed = FileSet(), {"StudyDate": "20210101", "StudyTime": "10", "StudyID": "1"}
    cd.add(datasets(part=slice(1), SeriesNumber=1, **needed)[0])
    with TemporaryDirectory() as folder:
        cd.write(folder)
        index = Path(folder, "DICOMDIR").read_bytes()
    return {"CD 1.zip": zipped({"DICOMDIR": index} | as_files(datasets(), "Tórax 1/ST0/SE 2/IM"))}


@row(SAME)
def among_other_files():
    icon = cv2.imencode(".png", np.eye(64, dtype="u1"))[1].tobytes()
    junk = {"__MACOSX/._0": b"\0\5\x16\7" * 40, "Thumbs.db": b"\xd0\xcf\x11\xe0" * 40}
    junk |= {"viewer.exe": b"MZ" * 200, "viewer.png": icon, "report.pdf": b"%PDF-1.4"}
    return as_files(datasets()) | junk


@row(SAME)
def whole_study():
    capture = {"SOPClassUID": uid.SecondaryCaptureImageStorage}
    return {
        **series("Scout", np.s_[:1], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]),
        **series("Dose", np.s_[:1], ImageType=["DERIVED", "SECONDARY", "DOSE"], **capture),
        **series("Screen", np.s_[:1], ImageType=["DERIVED", "SCREEN SAVE"], **capture),
        **series("Coronal", np.s_[:9], ImageOrientationPatient=[1, 0, 0, 0, 0, -1]),
        **series("Sagittal", np.s_[:9], ImageOrientationPatient=[0, 1, 0, 0, 0, -1]),
        **series("Bolus tracking", np.s_[50:53]),
        **series("Chest"),
    }


@row(SAME)
def first_series_stops_above_the_bases():
    return series("A upper", np.s_[22:]) | series("B whole", np.s_[::2], ConvolutionKernel="B70f")


@row(SAME)
def names_and_numbers_out_of_order():
    slices = datasets(SpacingBetweenSlices=-3)
    random.Random(0).shuffle(slices)
    for number, dataset in enumerate(slices):
        dataset.InstanceNumber = 7 * number % len(slices)
    return as_files(slices)


@row(SAME)
def feet_first_and_on_the_side():
    return each(lambda dataset: turn(dataset, True, False, True))


@row(SAME)
def prone():
    return each(lambda dataset: turn(dataset, True, True, False))


@row(SAME)
def nifti_in_another_axis_order():
    return nifti(reoriented(as_nifti(phantom(Stage.PROGRESSION).volume), "SRA"))


@row(SAME)
def mixed_gaps_with_jitter_and_overlap():
    slices = datasets(SliceThickness=5)
    return each(REWRITES["rounding in positions"], slices[:44] + slices[44::2])


@row(SAME)
def thin_slices_at_wider_steps():
    return as_files(datasets(part=np.s_[::2], SliceThickness=1))


@row(SAME)
def gantry_tilt():
    slices, tilt = datasets(), np.radians(15)
    stored = np.stack([dataset.pixel_array for dataset in slices]).astype("f4")
    from_middle = np.arange(stored.shape[1]) - stored.shape[1] // 2
    z = np.arange(len(stored))[:, None] + from_middle * np.sin(tilt) * 1.25 / 3
    y = np.broadcast_to(stored.shape[1] // 2 + from_middle * np.cos(tilt), z.shape)
    columns = [
        ndimage.map_coordinates(side, [z, y], order=1, mode="nearest")
        for side in stored.T.swapaxes(1, 2)
    ]
    down = np.array([0, np.cos(tilt), np.sin(tilt)])
    for dataset, plane in zip(slices, np.stack(columns, -1), strict=True):
        corner = dataset.ImagePositionPatient + from_middle[0] * 1.25 * (down - [0, 1, 0])
        dataset.ImagePositionPatient = corner.round(4).tolist()
        dataset.ImageOrientationPatient = [1, 0, 0, *down.round(6)]
        set_pixels(dataset, plane.round().astype("u2"))
    return as_files(slices)


@row(SAME)
def sent_twice_with_a_second_acquisition():
    slices = datasets(AcquisitionNumber=1)
    again = new_study(part=np.s_[40:60], SeriesInstanceUID=slices[0].SeriesInstanceUID)
    for dataset in again:
        dataset.AcquisitionNumber, dataset.StudyInstanceUID = 2, slices[0].StudyInstanceUID
    return as_files(slices + again + slices[::3])


@row(SAME)
def current_and_rescale_by_slice():
    def rewrite(dataset):
        dataset.XRayTubeCurrent = 100 + dataset.InstanceNumber
        REWRITES["rescale by slice"](dataset)

    return each(rewrite)


@row(SAME)
def padding_outside_the_circle():
    outside, padding = np.hypot(*np.ogrid[-144:144, -144:144]) > 160, cycle([-2000, -3024])

    def rewrite(dataset):
        hu = dataset.pixel_array.astype("i2") - 1024
        set_pixels(dataset, np.where(outside, np.int16(next(padding)), hu), 16)
        dataset.RescaleIntercept = 0

    return each(rewrite)


@row(SAME)
def every_transfer_syntax():
    names = ["implicit VR", "deflated", "JPEG Lossless", "JPEG Lossless, signed", "JPEG-LS"]
    slices = datasets()
    for dataset, name in zip(slices[20:], [*names * 10, "RLE", "JPEG 2000"], strict=False):
        REWRITES[name](dataset)
    return as_files(slices)


@row(SAME)
def enhanced_multi_frame():
    return as_files([enhanced(datasets())])


@row(SAME)
def anonymised_with_no_preamble():
    slices = datasets(SOPInstanceUID="", SeriesInstanceUID="", StudyInstanceUID="not a UID")
    for dataset in slices:
        dataset.StudyDate = dataset.PatientBirthDate = "00000000"
    bare = (to_bytes(Dataset(dict(d.items())), implicit_vr=True) for d in slices)
    return {str(number): content for number, content in enumerate(bare)}


@row(SAME)
def one_name_in_three_character_sets():
    sets = cycle(["ISO_IR 100", "ISO_IR 192", "GB18030"])
    return each(
        lambda d: d.update({"SpecificCharacterSet": next(sets), "PatientName": "Zorrilla^Inés"})
    )


NO_STAGE = {"whole_lungs": False, "stage": None, "severity_score": None}
PICTURES = {"input": "pictures", "lung_ml": None, "lobes": None, "stage": "progression"}


@row(LIMITED, ([Limit.BASES_CUT], NO_STAGE))
def part_of_the_lungs():
    return as_files(datasets(part=np.s_[34:]))


@row(LIMITED, ([Limit.GAP], NO_STAGE))
def gap_through_the_lungs():
    slices = datasets()
    return as_files(slices[:45] + slices[55:])


@row(LIMITED, ([Limit.PICTURES], PICTURES))
def bmp_png_and_jpeg():
    slices = zip(("bmp", "png", "jpg"), phantom_findings().scan.slices[33:], strict=False)
    return {f"a.{kind}": cv2.imencode(f".{kind}", original(s))[1].tobytes() for kind, s in slices}


@row(LIMITED, ([Limit.PICTURES], PICTURES))
def eight_bit_dicom():
    def rewrite(dataset):
        set_pixels(dataset, (dataset.pixel_array // 5).clip(0, 255).astype("u1"), 8)
        dataset.RescaleIntercept = 0

    return each(rewrite, datasets(part=np.s_[33:36]))


@row(LIMITED, ([Limit.PICTURES], PICTURES))
def no_pixel_spacing():
    return each(lambda dataset: dataset.pop("PixelSpacing"), datasets(part=np.s_[33:36]))


LESS_SURE = [Limit.CONTRAST, Limit.THICK_SLICES, Limit.SHARP_KERNEL, Limit.SHALLOW_BREATH]


@row(LIMITED, (LESS_SURE, {"whole_lungs": True, "stage": "progression"}))
def contrast_thick_sharp_and_shallow():
    slices = datasets(ContrastBolusAgent="Iohexol", SliceThickness=6, ConvolutionKernel="BONE")
    for dataset, lungs in zip(slices, phantom(Stage.PROGRESSION).lungs, strict=True):
        stored = dataset.pixel_array
        set_pixels(dataset, np.where(lungs, 0.8 * stored + 205, stored).astype("u2"))
    return as_files(slices[::2])


def white_out():
    """Nine tenths of the lungs filled with consolidation, in which only the bronchi hold air."""
    slices, lungs = datasets(), phantom(Stage.PROGRESSION).lungs > 0
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=lungs.shape), (0.5, 1, 1))
    dense = 1024 - 40 + 30 * grain / grain.std() - 600 * (grain > 1.9 * grain.std())
    lungs[:, : int(np.quantile(np.nonzero(lungs)[1], 0.1))] = False
    for dataset, where, values in zip(slices, lungs, dense, strict=True):
        set_pixels(dataset, np.where(where, values, dataset.pixel_array).astype("u2"))
    return as_files(slices)


FEW = np.s_[40:46]


@row(REFUSED, "An MR scan")
def mr():
    return as_files(datasets(part=FEW, Modality="MR", SOPClassUID=uid.MRImageStorage))


@row(REFUSED, "An X-ray")
def x_ray():
    return as_files(datasets(part=FEW, Modality="DX"))


@row(REFUSED, "No lungs were found in KNEE")
def limb():
    leg = np.hypot(*np.ogrid[-144:144, -144:144])
    noise = np.random.default_rng(0).normal(0, 10, leg.shape)
    stored = (np.select([leg < 12, leg < 55], [1900, 1064], 40) + noise).clip(0).astype("u2")
    return each(lambda d: set_pixels(d, stored), datasets(part=FEW, SeriesDescription="KNEE"))


@row(REFUSED, "A scout view")
def scouts_alone():
    return as_files(datasets(part=np.s_[:2], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]))


@row(REFUSED, "No images were found")
def no_images():
    return {"report.pdf": b"%PDF-1.4"}


@row(REFUSED, "Air and soft tissue are not where they should be")
def not_hounsfield_units():
    return as_files(datasets(part=FEW, RescaleIntercept=0))


@row(REFUSED, "The file 3 is damaged")
def truncated():
    files = as_files(datasets(part=FEW))
    return files | {"3": files["3"][:-999]}


@row(REFUSED, "The file 2 holds a blank image")
def constant_slice():
    slices = datasets(part=FEW)
    slices[2].PixelData = bytes(len(slices[2].PixelData))
    return as_files(slices)


@row(REFUSED, "Zorrilla Inés R-100.*Other Person R-200")
def two_patients():
    return series("A", FEW) | series("B", FEW, PatientID="R-200", PatientName="Other^Person")


@row(REFUSED, "10,000 files")
def too_many_files():
    return {"many.zip": zipped(dict.fromkeys(map(str, range(10_001)), b""))}


@row(REFUSED, "1024 x 1024")
def too_large_a_slice():
    return as_files(datasets(part=FEW, Rows=60_000))


@row(REFUSED, "3,000 slices")
def too_many_slices():
    image = nib.Nifti1Image(np.zeros((2, 2, 3001), "i2"), np.eye(4))
    return nifti(image)


@row(REFUSED, "leads out of its zip")
def path_that_leaves_the_zip():
    return {"scan.zip": zipped({"../escape": b"x"})}
