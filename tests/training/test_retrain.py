import numpy as np
import PIL.Image
import pytest

import earlab
from earlab.cli.retrain import retrain
from earlab.core.errors import EarLabError
from earlab.core.files import shipped
from earlab.core.geometry import dice
from earlab.core.progress import Cancelled
from earlab.training import prepare
from earlab.training.splits import is_held_out
from earlab.workspace.formats.manifest import read_manifest
from earlab.workspace.formats.outlines import read_outlines

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_retraining_at_a_tiny_effort_makes_a_locator_that_finds_ears(tiny_sets, tmp_path):
    data, mesh = tiny_sets
    retrain("locator", data=data, mesh=mesh, out=tmp_path / "out", effort=0.001)
    made = sorted(path.name for path in (tmp_path / "out").glob("*.npz"))
    assert made == ["locator-wide.npz", "locator.npz", "outliner.npz"]
    locator = earlab.load_locator(tmp_path / "out" / "locator.npz")
    assert locator.arrays().keys() == earlab.load_locator().arrays().keys()
    unseen = read_manifest(shipped("sample_data") / "manifest.csv")[-1]
    assert dice(locator.detect(earlab.load_image(unseen.image))[0], unseen.ear) > 0.6
    with pytest.raises(EarLabError, match="exists"):
        retrain("locator", data=data, mesh=mesh, out=tmp_path / "out", effort=0.001)


def test_no_recipe_sees_a_held_out_person(tiny_sets, tmp_path):
    from earlab.training.sources import Sources

    data, mesh = tiny_sets
    sources = Sources.read(data, mesh, tmp_path)
    people = {sample.subject for sample in sources.samples}
    assert people == {"001", "002", "003", "004", "005", "007", "pointing-008", "pointing-009"}
    assert set(sources.outlines) <= {sample.image for sample in sources.samples}


def test_checkpoints_are_kept_apart_by_recipe_data_and_effort(tiny_sets, tmp_path, monkeypatch):
    from earlab.training.sources import Sources

    data, mesh = tiny_sets
    recipe = tmp_path / "package" / "training" / "recipe.py"
    recipe.parent.mkdir(parents=True)
    recipe.write_text("STEPS = 1")
    monkeypatch.setattr("earlab.training.sources._PACKAGE", recipe.parents[1])
    folders = [Sources.read(data, mesh, tmp_path, effort).work for effort in (0.5, 1)]
    assert Sources.read(data, mesh, tmp_path).work == folders[-1]
    for path in (recipe, mesh, data / "london" / "0.jpg", data / "london" / "outlines.csv"):
        path.write_bytes(path.read_bytes() + b"\n")
        folders.append(Sources.read(data, mesh, tmp_path).work)
    assert len(set(folders)) == 6


def test_a_stopped_run_resumes_from_its_checkpoint(torch, tmp_path):
    from earlab.training.networks import fit

    def train(progress):
        net = torch.nn.Linear(1, 1)
        batch, loss = lambda rng: [np.ones((1, 1), "f4")], lambda net, x: (net(x) - 3).abs().sum()
        fit(net, batch, loss, 200, 0.05, 0, progress, checkpoint=tmp_path / "net")
        return net(torch.ones(1)).item()

    def stop(step):
        if step.done == 130:
            raise Cancelled

    with pytest.raises(Cancelled):
        train(stop)
    steps = []
    assert train(steps.append) == pytest.approx(3, abs=0.1)
    assert (steps[0].done, len(steps)) == (101, 100)
    assert steps[0].error < 0.3


def test_a_warm_start_computes_what_the_export_did(torch):
    from earlab.core.network import Network, standardise
    from earlab.training.locator.verifier import Verifier
    from earlab.training.warm_start import warm_start

    samples = read_manifest(shipped("sample_data") / "manifest.csv")[:8]
    crops = np.stack(
        [standardise(earlab.load_image(s.image)[300:556:4, 300:556:4]) for s in samples]
    )
    net, exported = Verifier(), earlab.load_locator().detector.verifier.onnx
    warm_start(net, exported, crops)
    ours = net(torch.from_numpy(crops)).detach().numpy()
    assert np.abs(ours - Network(exported)(crops))[:, 2:7].mean() < 0.02


def test_the_published_labels_are_whole():
    london = read_manifest(prepare.DATA / "london.csv")
    labelled = {sample.image for sample in london if sample.ear}
    assert (len(london), len(labelled)) == (1020, 764)
    assert labelled == set(read_outlines(prepare.DATA / "london-outlines.csv"))
    assert len({sample.subject for sample in london if is_held_out(sample)}) == 18
    assert sum(bool(s.ear) for s in read_manifest(prepare.DATA / "pointing04.csv")) == 302


def test_the_makers_downloads_are_laid_out_at_the_labels_size(tmp_path, monkeypatch):
    listed = {"london": ["neutral_front/001_03.jpg"], "pointing04": ["person01114-30-90.jpg"]}
    monkeypatch.setattr(prepare, "_listed_images", listed.get)
    downloads, out = tmp_path / "downloads", tmp_path / "sets"
    (downloads / "Person01").mkdir(parents=True)
    PIL.Image.new("RGB", (1350, 1350), "red").save(downloads / "001_03.jpg")
    with pytest.raises(EarLabError, match="lacks 1 of the 2 photos"):
        prepare.prepare_sets(downloads, out)
    assert not out.exists()
    PIL.Image.new("RGB", (384, 288)).save(downloads / "Person01" / "person01114-30-90.jpg")
    assert prepare.prepare_sets(downloads, out) == 2
    assert earlab.load_image(read_manifest(out / "london/manifest.csv")[0].image).shape[0] == 810
    assert read_manifest(out / "pointing04/manifest.csv")[0].image.exists()
    with pytest.raises(EarLabError, match="exist"):
        prepare.prepare_sets(downloads, out)
