"""The people and photos that a manifest, a folder or a workspace names."""

from pathlib import Path

from earlab.core.errors import FileError
from earlab.core.files import PathLike
from earlab.core.imaging.find import find_images
from earlab.core.imaging.load import SUFFIXES
from earlab.core.sample import Sample
from earlab.workspace import Workspace, is_workspace
from earlab.workspace.formats.manifest import read_manifest


def read_samples(source: PathLike) -> list[Sample]:
    """Read a manifest, a workspace's checked labels, or a folder with a sub-folder per subject."""
    path = Path(source)
    if is_workspace(path):
        with Workspace(path, create=False) as workspace:
            samples = workspace.labels.samples()
        problem = "has no checked labels: accept or import some first"
    elif path.is_dir():
        samples = []
        for image in find_images([path]):
            first, *rest = image.relative_to(path).parts
            samples.append(Sample(image, first if rest else None))
        problem = "holds no images"
    elif path.suffix.lower() in SUFFIXES:
        samples, problem = (
            [],
            "an image; give a manifest, or a folder with a sub-folder per subject",
        )
    else:
        samples, problem = read_manifest(path), "names no images"
    if not samples:
        raise FileError(path, problem)
    return samples


def read_people(source: PathLike) -> list[Sample]:
    """Return what `read_samples` does, refusing a source that names no subject at all."""
    samples, path = read_samples(source), Path(source)
    if any(sample.subject for sample in samples):
        return samples
    if path.is_file() or is_workspace(path):
        raise FileError(path, "gives no image a subject")
    manifest = next(path.glob("*.csv"), None)
    advice = f"give a manifest, such as {manifest}" if manifest else "make them, or give a manifest"
    raise FileError(path, f"has no sub-folder for each subject: {advice}")
