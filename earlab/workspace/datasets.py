"""The people and photos that a manifest, a folder or a workspace names."""

from dataclasses import replace
from pathlib import Path

from earlab.core.errors import FileError
from earlab.core.files import PathLike
from earlab.core.imaging.find import find_images
from earlab.core.imaging.load import SUFFIXES
from earlab.core.names import Spellings
from earlab.core.sample import Sample
from earlab.workspace.formats.manifest import read_manifest
from earlab.workspace.layouts import UnclearLayout, samples_in_folder
from earlab.workspace.workspace import Workspace, is_workspace


def read_samples(source: PathLike, subjects: str | None = None) -> list[Sample]:
    """Read a manifest, a workspace's checked labels, or a folder of people's photos.

    Parameters
    ----------
    source : path
        A folder has a sub-folder for each subject, perhaps below one for the split or the side, or
        else names such as ``001_1.bmp``.
    subjects : str, optional
        What names the subject in a folder, where its layout leaves that open: ``top``, ``folder``,
        ``prefix``, ``number``, or a regular expression for the file's name.

    Returns
    -------
    list of Sample
        Names that are the same have one spelling.
    """
    path = Path(source)
    if is_workspace(path):
        with Workspace(path, read_only=True) as workspace:
            samples = workspace.labels.samples()
        problem = "has no checked labels: accept or import some first"
        if not samples and stale_labels(path):
            problem = "its photos have changed since they were labelled: check their labels again"
    elif path.is_dir():
        images = list(find_images([path]))
        samples = samples_in_folder(path, images, subjects) if images else []
        problem = "holds no images"
    elif path.suffix.lower() in SUFFIXES:
        samples = []
        problem = "an image; give a manifest, or a folder with a sub-folder per subject"
    else:
        samples = read_manifest(path)
        problem = "names no images"
    if not samples:
        raise FileError(path, problem)
    return _spelt_alike(samples)


def read_people(source: PathLike, subjects: str | None = None) -> list[Sample]:
    """Return what `read_samples` does, refusing a source that names no subject at all."""
    samples, path = read_samples(source, subjects), Path(source)
    if any(sample.subject for sample in samples):
        return samples
    if path.is_file() or is_workspace(path):
        raise FileError(path, "gives no image a subject")
    if subjects:
        raise FileError(path, f"the rule {subjects!r} finds no subject in {samples[0].image.name}")
    manifest = next(path.glob("*.csv"), None)
    advice = f"give a manifest, such as {manifest}" if manifest else "give a manifest"
    example = samples[0].image.relative_to(path).as_posix()
    raise UnclearLayout(
        path,
        f"has no sub-folder for each subject, and names such as {example} do not plainly say who "
        "is shown",
        f"{advice}, or a rule with --subjects",
    )


def stale_labels(source: PathLike) -> list[FileError]:
    """Return an error for each photo that `read_samples` leaves out because it has changed."""
    if not is_workspace(source):
        return []
    cause = "the photo has changed since it was labelled: check its label on the Annotate page"
    with Workspace(source, read_only=True) as workspace:
        changed = sorted(workspace.labels.changed_photos())
        return [FileError(workspace.images.path(image_id), cause) for image_id in changed]


def _spelt_alike(samples: list[Sample]) -> list[Sample]:
    spellings, result = Spellings(), []
    for sample in samples:
        subject = spellings.resolve(sample.subject or "") or None
        result.append(sample if subject == sample.subject else replace(sample, subject=subject))
    return result
