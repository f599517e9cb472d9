import io

import numpy as np
import pytest

from earlab.cli.retrain import retrain
from earlab.core.files import shipped
from earlab.core.imaging.load import load_image
from earlab.core.match import load_matcher, shipped_matcher
from earlab.core.match.patch.patches import Grids, PatchSearch
from earlab.core.match.patch.region import RegionSettings
from earlab.core.match.registry import EARLIER_MATCHERS
from earlab.training.matcher.design import CELL_WEIGHTS, GAINS, REGION, SETTINGS
from earlab.training.matcher.shipping import bytes_beside
from earlab.training.matcher.views import WHOLE_EAR, Cutout, SharedWarp, photograph, redraw
from earlab.workspace.formats.manifest import read_manifest


def test_a_cell_of_the_patch_network_cannot_see_the_far_end_of_the_ear(torch):
    from earlab.training.matcher.patch_cnn import INPUT, PatchCnn

    net, pixels = PatchCnn().eval(), torch.randn(2, 1, *INPUT[::-1])
    pixels[1, :, : INPUT[1] // 2] = pixels[0, :, : INPUT[1] // 2]
    first, second = net(pixels).detach().unflatten(1, (12, 8))
    assert torch.allclose(first[:4], second[:4], atol=1e-5)
    assert not torch.allclose(first[8:], second[8:], atol=1e-2)


def test_a_new_photo_shows_the_same_ear_in_the_same_place():
    sample, rng = (
        read_manifest(shipped("sample_data") / "manifest.csv")[0],
        np.random.default_rng(0),
    )
    image, shape = load_image(sample.image), SharedWarp.random(rng, 0, WHOLE_EAR)
    cutout, region = Cutout.of(image, sample.ear), REGION.cut(image, sample.ear)
    photos = [photograph(cutout, shape, n % 2 == 0, REGION.size, rng) for n in range(200)]

    def likeness(other):
        return np.corrcoef(region[REGION.vignette == 1], other[REGION.vignette == 1])[0, 1]

    assert likeness(redraw(cutout, shape, REGION.size)) > 0.98
    mean = np.mean(photos, axis=0)
    assert likeness(mean) > max(
        0.8, *(likeness(np.roll(mean, n, axis)) for n in (-4, 4) for axis in (0, 1))
    )


@pytest.mark.parametrize("search", [PatchSearch(), PatchSearch(1, 0.02, 0.5)])
def test_training_scores_patches_as_the_matcher_does(torch, search):
    from earlab.training.matcher.losses import PatchLoss

    cells = np.random.default_rng(0).integers(-30, 30, (2, 1, 12, 8, 64), np.int8)
    expected = search.best_patches(*(Grids(ear, CELL_WEIGHTS[None]) for ear in cells))[0, 0]
    ears = torch.from_numpy(cells / np.float32(127)).flatten(2, 3)
    found = PatchLoss(search, 1, 1).best_patches(*ears).view(12, 8).numpy()
    assert found[CELL_WEIGHTS > 0] == pytest.approx(expected[CELL_WEIGHTS > 0], abs=1e-4)


def test_the_aligners_tuning_cuts_an_ear_out_as_the_matcher_does(torch):
    from earlab.training.matcher import aligner, aligner_tuning

    sample = read_manifest(shipped("sample_data") / "manifest.csv")[0]
    image, placement = load_image(sample.image), np.float32([[1.1, 0.1, -0.1], [0, 0.9, 0.05]])
    wide = RegionSettings((224, 336), margin=aligner.ZOOM_OUT * REGION.margin).cut(
        image, sample.ear
    )
    found = aligner_tuning._cut(
        torch.tensor(wide[None, None]).float(), torch.tensor(placement[None]), REGION.size
    )
    expected = REGION.network_input(REGION.cut(image, sample.ear, placement), REGION.vignette)
    assert np.abs(found.numpy() - expected).mean() < 0.03


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_retraining_at_a_tiny_effort_makes_a_matcher_like_the_shipped_one(tiny_sets, tmp_path):
    data, mesh = tiny_sets
    retrain("matcher", data=data, mesh=mesh, out=tmp_path / "out", effort=0.001)
    matcher = load_matcher(tmp_path / "out" / "matcher.npz")
    shapes = [
        {name: array.shape for name, array in each.arrays().items() if array.ndim > 1}
        for each in (matcher, load_matcher())
    ]
    assert shapes[0] == shapes[1]
    assert matcher.arrays().keys() == load_matcher().arrays().keys()
    samples = read_manifest(shipped("sample_data") / "manifest.csv")[-12:]
    templates = [matcher.template(load_image(x.image), x.ear) for x in samples]
    alike = matcher.score_matrix(templates, templates)
    same = np.equal.outer(*[[x.subject for x in samples]] * 2)
    assert alike[same & ~np.eye(12, dtype=bool)].mean() > alike[~same].mean()


def test_the_shipped_matcher_has_the_recipes_settings_and_shares_its_networks():
    matcher, path = load_matcher(), shipped("resources") / "models" / "matcher.npz"
    assert matcher.settings == SETTINGS
    assert matcher.gains[[0, 64, 96]] == pytest.approx(GAINS)
    rewritten = bytes_beside(matcher, shipped_matcher(EARLIER_MATCHERS[0]))
    assert np.load(io.BytesIO(rewritten)).files == np.load(io.BytesIO(path.read_bytes())).files
    assert load_matcher(path).id == matcher.id
