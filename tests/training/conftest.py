import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from earlab.core.files import shipped
from earlab.core.imaging.load import load_image, to_grey
from earlab.core.imaging.warp import resample
from earlab.core.normalize import square_view
from earlab.workspace.formats.manifest import read_manifest

_COLUMNS = "image,subject,side,cx,cy,semi_major,semi_minor,angle\n"


@pytest.fixture
def torch():
    pytest.importorskip("onnx")
    return pytest.importorskip("torch")


@pytest.fixture
def tiny_sets(torch, tmp_path, monkeypatch):
    """The training sets' folder, filled from the sample data, and a stand-in for the mesh.

    The renderer has its own tests and needs a large download, so crops of the sample data, which
    it drew, take the place of its close-ups.
    """
    samples = read_manifest(shipped("sample_data") / "manifest.csv")
    samples = [sample for sample in samples if sample.ear]
    names = sorted({sample.subject for sample in samples})
    samples = [replace(s, subject=f"{names.index(s.subject) + 1:03}") for s in samples]
    data = tmp_path / "data"
    _write_set(data / "london", [s for s in samples if int(s.subject) <= 7])
    _write_set(data / "pointing04", [s for s in samples if int(s.subject) in (8, 9)])

    def close_ups(mesh, seeds, views=8):
        for seed in seeds:
            sample = samples[seed % len(samples)]
            to_image = square_view(sample.ear, 160, 90, sample.ear.side == "right")
            crop = to_grey(resample(load_image(sample.image), to_image, 160, 160))
            ellipse = 80, 80, 45, 45 * sample.ear.semi_minor / sample.ear.semi_major, 0
            yield SimpleNamespace(images=np.array([crop] * views), ellipses=[ellipse] * views)

    monkeypatch.setattr("earlab.training.sources.training_ears", close_ups)
    (tmp_path / "mesh.whl").write_bytes(b"mesh")
    return data, tmp_path / "mesh.whl"


def _write_set(folder, samples):
    """Write a manifest whose every sixth row is unlabelled, and the others' outlines."""
    folder.mkdir(parents=True)
    rows, outlines = [], []
    for number, sample in enumerate(samples):
        name, ear = f"{number}{sample.image.suffix}", sample.ear
        shutil.copy(sample.image, folder / name)
        labelled = number % 6 != 5
        ellipse = ",".join(map(str, ear.values())) if labelled else ",,,,"
        rows.append(f"{name},{sample.subject},{ear.side},{ellipse}\n")
        if labelled:
            outlines.append(f"{name},{' '.join(map(str, ear.outline(24).ravel()))}\n")
    (folder / "manifest.csv").write_text(_COLUMNS + "".join(rows))
    (folder / "outlines.csv").write_text("image,outline\n" + "".join(outlines))
