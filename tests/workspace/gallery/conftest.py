import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from earlab.core.files import shipped
from earlab.core.imaging.load import load_image, save_image
from earlab.workspace import Workspace
from earlab.workspace.formats.manifest import read_manifest


@pytest.fixture
def people(tmp_path):
    """Copies of six sample people's left profiles, a folder each, with their exact ellipses."""
    rows = read_manifest(shipped("sample_data") / "manifest.csv")
    samples = []
    for row in [row for row in rows if row.image.stem.endswith("left")][:6]:
        copy = tmp_path / "photos" / row.subject / row.image.name
        copy.parent.mkdir(parents=True)
        samples.append(replace(row, image=shutil.copyfile(row.image, copy)))
    return samples


@pytest.fixture
def group_photo(tmp_path):
    """`group_photo(subject, other, scale)` saves a photo with the subject on the left."""

    def save(subject, other, scale):
        image = load_image(subject.image)
        small = cv2.resize(load_image(other.image), None, None, scale, scale, cv2.INTER_AREA)
        padded = np.pad(small, [(len(image) - len(small), 0), (0, 0), (0, 0)], mode="edge")
        save_image(path := tmp_path / f"group-{scale}.png", np.hstack([image, padded]))
        return path

    return save


@pytest.fixture
def kept(tmp_path):
    """A copy of a workspace that 0.1.0 made."""
    return shutil.copytree(Path(__file__).parents[1] / "format-1-full", tmp_path / "kept")


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "workspace") as made:
        yield made


@pytest.fixture
def gallery(workspace, people):
    workspace.gallery.enroll(people)
    return workspace.gallery


@pytest.fixture
def split_person(people):
    """The six ears, with the first and the last under one name."""
    return [*people[:5], replace(people[5], subject="R01")]


@pytest.fixture
def whole(workspace, split_person):
    workspace.gallery.enroll(split_person)
    return workspace.gallery


@pytest.fixture
def shards(tmp_path, split_person):
    """The ears of `whole`, in two workspaces."""
    folders = [tmp_path.resolve() / name for name in ("north", "south")]
    for folder, rows in zip(folders, (split_person[:3], split_person[3:]), strict=True):
        with Workspace(folder) as made:
            made.gallery.enroll(rows)
    return folders
