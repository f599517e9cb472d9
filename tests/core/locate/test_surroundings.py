import cv2
import numpy as np
import pytest

import earlab
from earlab.core.geometry import dice
from earlab.core.quality import compress


def distances(image, ear):
    """Each pixel's distance from the ear's centre: in its own radii, and in its half lengths."""
    pixels = np.indices(image.shape[1::-1]).T + 0.5
    plain = np.linalg.norm(pixels - [ear.cx, ear.cy], axis=2, keepdims=True) / ear.semi_major
    return np.linalg.norm(ear.to_frame(pixels), axis=2, keepdims=True), plain


def tartan(image):
    rows, cols = np.indices(image.shape[:2]) // 23 % 2
    return np.uint8([[20, 60, 30], [150, 30, 30], [230, 200, 60]])[rows + cols]


CHANGES = {
    "pale ring": lambda image, own, plain: np.where(plain < 1.2, image, np.uint8(235)),
    "dark ear, pale ring": lambda image, own, plain: np.where(plain < 1.2, image // 2, 235),
    "cut out": lambda image, own, plain: np.where(own < 1.1, image, np.uint8(255)),
    "tartan hood": lambda image, own, plain: np.where(own < 1.25, image, tartan(image)),
    "night vision": lambda image, own, plain: image[..., 1:2] * [0.15, 1, 0.15],
    "blue lamp": lambda image, own, plain: image * [0.2, 0.3, 1],
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_ear_is_found_whatever_lies_round_it_or_lights_it(samples, change):
    for sample in samples[:16:6]:
        image = earlab.load_image(sample.image)
        changed = CHANGES[change](image, *distances(image, sample.ear)).astype(np.uint8)
        ear = earlab.locate(changed)[0]
        assert dice(ear, sample.ear) > 0.8
        assert ear.side == sample.side


@pytest.mark.parametrize("change", CHANGES)
def test_the_same_surroundings_without_an_ear_give_none(photo, change):
    image, ear = photo
    skin = cv2.GaussianBlur(image, (0, 0), ear.semi_major / 2)
    assert earlab.locate(CHANGES[change](skin, *distances(image, ear)).astype(np.uint8)) == []


def test_small_real_ears_are_found_through_blur_noise_and_compression(real_data):
    rng, found = np.random.default_rng(0), []
    for sample in earlab.read_manifest(real_data / "ami" / "manifest.csv")[::4]:
        scale = 12 / sample.ear.semi_major
        image = earlab.load_image(sample.image)
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        noisy = cv2.GaussianBlur(small, (0, 0), 1) + rng.normal(0, 5, small.shape)
        ears = earlab.locate(compress(noisy.clip(0, 255).astype(np.uint8), 30))
        truth = sample.ear.transformed(np.diag([scale, scale, 1]))
        found.append(any(dice(ear, truth) > 0.5 for ear in ears))
    assert np.mean(found) > 0.7  # These are only 24 px long.
