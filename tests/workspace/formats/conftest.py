import numpy as np
import pytest

from earlab.core.imaging.load import save_image
from earlab.workspace import Workspace
from earlab.workspace.formats.importing import import_labels


@pytest.fixture
def photo(tmp_path):
    """Write a blank image, 300x500 unless told otherwise."""

    def write(name="p.png", width=300, height=500):
        save_image(tmp_path / name, np.zeros((height, width), np.uint8), force=True)
        return tmp_path / name

    return write


@pytest.fixture
def labels(tmp_path):
    with Workspace(tmp_path / "workspace") as workspace:
        yield workspace.labels


@pytest.fixture
def bring(tmp_path, labels):
    """Write a label file and import it."""

    def run(name, text, **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        return import_labels(labels, tmp_path / name, **options)

    return run
