import pytest

from earlab.workspace import Workspace
from earlab.workspace.labels import Labels


@pytest.fixture
def labels(tmp_path):
    with Workspace(tmp_path / "lab") as workspace:
        for name in ("01_a.png", "02_a.png"):
            (tmp_path / name).write_text(name)
        workspace.images.add([tmp_path])
        yield Labels(workspace, "A")
