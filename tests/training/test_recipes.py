import numpy as np
import pytest

from earlab.core.geometry import Ear, dice
from earlab.core.locate.detector.verifier import CROP, LENGTH, encode, verify
from earlab.core.network import Network
from earlab.training.locator.scenes import random_view
from earlab.training.photos import ConvexOutline


def test_a_random_view_shows_the_ear_as_asked_on_either_side():
    rng, outline = np.random.default_rng(0), ConvexOutline.of(Ear(300, 200, 60, 25, 20, "left"))
    ears = [
        outline.seen_through(random_view(outline, np.array([30, 40]), 40, -35, rng)).ear()
        for _ in range(50)
    ]
    assert {ear.side for ear in ears} == {"left", "right"}
    cx, cy, semi_major, _, angle = np.median([ear.values() for ear in ears], axis=0)
    assert (cx, cy, semi_major, angle) == pytest.approx((30, 40, 20, -35), abs=1)


def test_the_verifiers_targets_decode_to_the_same_ear():
    ear, given = Ear(35, 28, 24, 11, -18, "right"), Ear(CROP / 2, CROP / 2, LENGTH / 2, 9, 0)
    answer = np.array([[3, *encode(ear)]])
    (verdict,) = verify(lambda _: answer, np.zeros((CROP, CROP), np.uint8), [given])
    assert dice(verdict.ear, ear) > 0.999
    assert verdict.ear.side == "right"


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
