import json

import numpy as np
import pytest
import skimage
from hypothesis import given
from hypothesis import strategies as st

from earlab.core.enhance import Enhancement
from earlab.core.errors import EarLabError

RAMP = np.arange(256, dtype=np.uint8)[None].repeat(8, 0)
NOISE = np.random.default_rng(0).normal(128, 8, (40, 52, 3)).astype(np.uint8)


def test_the_default_does_nothing():
    assert not Enhancement(tile_px=32) and np.array_equal(Enhancement().apply(NOISE), NOISE)


def test_levels_and_gamma_agree_with_scikit_image():
    stretched = skimage.exposure.rescale_intensity(RAMP.astype(float), (30, 200), (0.0, 1.0))
    expected = 255 * skimage.exposure.adjust_gamma(stretched, 1 / 1.6)
    assert np.abs(Enhancement(black=30, white=200, gamma=1.6).apply(RAMP) - expected).max() <= 0.51


def test_sharpening_agrees_with_scikit_image():
    grey = NOISE[..., 0]
    expected = skimage.filters.unsharp_mask(grey, 2, 1.5, preserve_range=True)
    sharpened = Enhancement(sharpen=1.5, radius_px=2).apply(grey)
    assert np.abs(sharpened - expected)[8:-8, 8:-8].max() < 2


def test_denoising_lowers_noise_and_keeps_an_edge():
    edge = NOISE.copy()
    edge[:, 26:] -= 60
    clean = Enhancement(denoise=10).apply(edge).astype(float)
    assert clean[:, :20].std() < 3 and (clean[:, 25] - clean[:, 26]).mean() > 55


def test_local_contrast_raises_faint_detail_and_no_colour():
    faint = (NOISE[..., :1] // 4 + 40).repeat(3, 2)
    raised = Enhancement(local_contrast=3, tile_px=32).apply(faint)
    assert raised.std() > 2 * faint.std() and not np.ptp(raised, axis=2).any()


@given(
    st.builds(
        Enhancement,
        grey=st.booleans(),
        denoise=st.integers(0, 30),
        black=st.integers(0, 100),
        gamma=st.floats(0.2, 5),
        local_contrast=st.floats(0, 8),
        tile_px=st.integers(8, 1024),
        sharpen=st.floats(0, 4),
    ),
    st.integers(1, 40),
)
def test_any_enhancement_replays_from_its_json(enhancement, rows):
    image = NOISE[:rows].copy()
    again = Enhancement.from_json(json.loads(json.dumps(enhancement.to_json())))
    assert np.array_equal(again.apply(image), enhancement.apply(image))
    assert again.apply(image).shape[:2] == (rows, 52) and np.array_equal(image, NOISE[:rows])


@pytest.mark.parametrize(
    "settings", [{"gamma": 0}, {"gamma": "2"}, {"black": 90, "white": 80}, {"upscale": 4}]
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(EarLabError):
        Enhancement.from_json(settings)
