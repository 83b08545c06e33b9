import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from inference.image.slices import Slice
from inference.staging.fusion import fuse, fused_image, fused_map


def noise(seed):
    return np.random.default_rng(seed).random((64, 80), np.float32)


@given(st.integers(0, 999))
def test_fusing_an_image_with_itself_changes_nothing(seed):
    np.testing.assert_allclose(fuse(noise(seed), noise(seed)), noise(seed), atol=1e-5)


def test_fusion_follows_the_two_scale_formula():
    images = [noise(1), noise(2) ** 3]
    bases = [ndimage.uniform_filter(image, 35, mode="mirror") for image in images]
    medians = [ndimage.median_filter(image, 3, mode="nearest") for image in images]
    saliency = np.abs(np.subtract(bases, medians))
    detail = (saliency * np.subtract(images, bases)).sum(0) / saliency.sum(0)
    np.testing.assert_allclose(fuse(*images), np.mean(bases, 0) + detail, atol=2e-3)


def test_a_marked_lesion_is_hotter_than_the_same_density_unmarked():
    hu = np.full((200, 300), -850, np.int16)
    hu[60:140, 30:110] = hu[60:140, 190:270] = -100
    lesions = np.zeros(hu.shape, np.uint8)
    lesions[60:140, 30:110] = 2
    plane = Slice.from_labels(hu, 1 + 4 * lesions, (1.0, 1.0), None)

    red = fused_map(plane)[..., 0].astype(int)
    assert red[100, 70] > red[100, 230] + 100
    assert fused_image(plane).shape == (227, 227, 3)
