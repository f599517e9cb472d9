from dataclasses import dataclass

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import euclidean
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import earlab
from earlab.core.describe import DESCRIPTORS, CodeMap, Descriptor, Lbp, parse_descriptor
from earlab.core.describe.difference import hellinger_distances, local_histograms
from earlab.core.describe.registry import DescriptorKind
from earlab.core.files import shipped
from earlab.core.imaging.load import to_grey
from earlab.core.match import find_matcher

GREY = np.random.default_rng(0).integers(0, 256, (48, 32), np.uint8)


def test_a_new_descriptor_is_a_class_and_a_row(monkeypatch):
    @dataclass(frozen=True)
    class Levels(Descriptor):
        key, bins = "levels", 4

        def code_map(self, region):
            return CodeMap((to_grey(region) // 64).astype(np.uint16), self.bins)

    monkeypatch.setitem(DESCRIPTORS, "levels", DescriptorKind("Levels", lambda _: Levels()))
    assert earlab.describe(np.full((9, 9), 200, np.uint8), "levels").tolist() == [0, 0, 0, 1] * 64
    assert len(find_matcher("levels-lda").template(GREY, None).vector) == 256


@pytest.mark.parametrize("name", ["lbp", "lbp:8,2.5", "lbp:16,2", "lpq", "bsif:7,8", "bsif"])
@pytest.mark.parametrize("pixel", [(0, 0), (47, 31), (20, 9)])
def test_an_explanations_bits_make_the_pixels_code(name, pixel):
    descriptor = parse_descriptor(name)
    bits = descriptor.explain(GREY, *pixel).bits
    assert bits @ (1 << np.arange(len(bits))) == descriptor.code_map(GREY).codes[pixel]


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_every_descriptors_colours_follow_the_slope_of_a_photo(name):
    descriptor = parse_descriptor(name)
    photo = earlab.load_image(shipped("sample_data") / "probes" / "probe-1.jpg")
    grey = to_grey(photo[350:490, 380:460])
    colours = descriptor.palette()[descriptor.code_map(grey).codes].astype(float)
    rightward = np.gradient(gaussian_filter(grey.astype(float), 1.5), axis=1)
    redness = colours[..., 0] - colours[..., 1]
    assert np.corrcoef(np.sign(rightward).ravel(), redness.ravel())[0, 1] > 0.2


def test_uniform_codes_are_named_by_their_shape():
    lbp = Lbp(uniform=True)
    patches = {
        "an edge, brighter to the right": [[0, 0, 9], [0, 5, 9], [0, 0, 9]],
        "a corner, brighter to the top": [[0, 6, 0], [0, 5, 0], [0, 0, 0]],
        "flat, or a dark spot": [[5] * 3] * 3,
        "not uniform": [[0, 6, 0], [0, 5, 0], [0, 6, 0]],
    }
    for words, patch in patches.items():
        assert lbp.meaning(lbp.code_map(np.array(patch, np.uint8)).codes[1, 1]) == words


def test_the_difference_is_the_hellinger_distance_where_the_maps_differ():
    codes, other = np.zeros((2, 120, 80), np.uint16)
    other[:10, :20] = 1
    distances = hellinger_distances(*(local_histograms(CodeMap(x, 2)) for x in (codes, other)))
    assert distances[0, 0] == pytest.approx(euclidean([1, 0], np.sqrt([0.5, 0.5])) / 2**0.5, 1e-4)
    assert distances.shape == (11, 7) and distances[1:].max() < 1e-3


def test_a_descriptor_is_a_scikit_learn_transformer():
    regions = [GREY, GREY.T, GREY // 2, np.zeros((30, 30, 3), np.uint8)]
    pipeline = clone(make_pipeline(earlab.DescriptorTransformer(), KNeighborsClassifier(1)))
    pipeline.set_params(descriptortransformer__descriptor="hog").fit(regions[:2], ["a", "b"])
    assert pipeline.predict(regions[2:3]).tolist() == ["a"]
    assert np.array_equal(pipeline[0].transform(regions)[3], earlab.describe(regions[3], "hog"))
