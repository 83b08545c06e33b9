import subprocess

import nibabel as nib
import numpy as np
import pytest

from inference.image.volume import HU_LIMITS
from inference.reading.opening import open_scan
from tests.scans import as_nifti
from tests.server import needs


@pytest.mark.parametrize("name", ["covid-consolidation", "covid-mild"])
def test_dcm2niix_and_our_reader_agree_on_geometry_and_hu(name, data, tmp_path):
    needs("dcm2niix")
    scan = data / "dicom" / name
    subprocess.run(["dcm2niix", "-o", tmp_path, "-f", "ct", scan], check=True, capture_output=True)
    theirs = nib.as_closest_canonical(nib.load(tmp_path / "ct.nii"))
    with open_scan(scan) as source:
        ours = nib.as_closest_canonical(as_nifti(source.candidates[0].load()))
    np.testing.assert_allclose(ours.affine, theirs.affine, atol=0.01)
    assert np.array_equal(ours.dataobj, theirs.get_fdata(dtype="f4").clip(*HU_LIMITS))
