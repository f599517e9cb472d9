import numpy as np
import pytest

from earlab.core.files import shipped
from earlab.core.geometry import Ear, dice
from earlab.core.imaging.load import load_image
from earlab.core.locate.detector.verifier import CROP, LENGTH, encode, verify
from earlab.core.match.patch.patches import best_patches
from earlab.core.match.patch.region import SIZE, cell_weights, cut, vignette
from earlab.core.network import Network
from earlab.training.locator.scenes import aim
from earlab.training.matcher.views import WHOLE_EAR, Cutout, SharedWarp, photograph, redraw
from earlab.training.photos import ConvexOutline
from earlab.workspace.formats.manifest import read_manifest


@pytest.fixture
def torch():
    pytest.importorskip("onnx")
    return pytest.importorskip("torch")


def test_an_aimed_view_shows_the_ear_as_asked_on_either_side():
    rng, outline = np.random.default_rng(0), ConvexOutline.of(Ear(300, 200, 60, 25, 20, "left"))
    ears = [
        outline.seen_through(aim(outline, np.array([30, 40]), 40, -35, rng)).ear()
        for _ in range(50)
    ]
    assert {ear.side for ear in ears} == {"left", "right"}
    cx, cy, semi_major, _, angle = np.median([ear.values() for ear in ears], axis=0)
    assert (cx, cy, semi_major, angle) == pytest.approx((30, 40, 20, -35), abs=1)


def test_the_verifiers_targets_decode_to_the_same_ear():
    ear, rough = Ear(35, 28, 24, 11, -18, "right"), Ear(CROP / 2, CROP / 2, LENGTH / 2, 9, 0)
    answer = np.array([[3, *encode(ear)]])
    (verdict,) = verify(lambda _: answer, np.zeros((CROP, CROP), np.uint8), [rough])
    assert dice(verdict.ear, ear) > 0.999
    assert verdict.ear.side == "right"


def test_a_cell_of_the_convolver_cannot_see_the_far_end_of_the_ear(torch):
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
    cutout, region = Cutout.of(image, sample.ear), cut(image, sample.ear)
    photos = [photograph(cutout, shape, n % 2 == 0, SIZE, rng) for n in range(200)]

    def likeness(other):
        return np.corrcoef(region[vignette() == 1], other[vignette() == 1])[0, 1]

    assert likeness(redraw(cutout, shape, SIZE)) > 0.98
    mean = np.mean(photos, axis=0)
    assert likeness(mean) > max(
        0.8, *(likeness(np.roll(mean, n, axis)) for n in (-4, 4) for axis in (0, 1))
    )


def test_training_scores_patches_as_the_matcher_does(torch):
    from earlab.training.matcher import losses

    cells = np.random.default_rng(0).integers(-30, 30, (2, 12, 8, 64), np.int8)
    weights = cell_weights(vignette())
    expected = best_patches(cells[0], weights, cells[1:], weights[None])[0, 0]
    found = losses.best_patches(*torch.from_numpy(cells / np.float32(127)).flatten(1, 2).chunk(2))
    assert found.view(12, 8).numpy()[weights > 0] == pytest.approx(expected[weights > 0], abs=1e-4)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("muon", [False, True])
def test_a_network_learns_and_survives_export(torch, muon):
    from earlab.training.export import export_convolutional
    from earlab.training.locator.proposer import Proposer
    from earlab.training.networks import fit

    def batch(rng):
        return (rng.standard_normal((4, 3, 32, 32), np.float32),)

    def loss(net, pixels):
        return (net(pixels)[:, 1] - 1).abs().mean()

    torch.manual_seed(0)
    net, steps = Proposer(), []
    before = [weights.clone() for weights in net.parameters()]
    fit(net, batch, loss, 120, 5e-3, 0, steps.append, muon)
    # More than the decay of weights would move them, so every layer's gradient has arrived.
    moved = [
        (a - b).norm() / b.norm()
        for a, b in zip(net.parameters(), before, strict=True)
        if a.ndim == 4
    ]
    assert min(moved) > 0.05
    assert steps[-1].error < steps[0].error / 2
    (pixels,) = batch(np.random.default_rng(999))
    exported = Network(export_convolutional(net, [pixels], [0, 2, 3]))
    assert exported(pixels) == pytest.approx(
        net(torch.from_numpy(pixels)).detach().numpy(), abs=0.1
    )
