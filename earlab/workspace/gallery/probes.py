"""What a search takes from a file: a photo's ear, or each of a clip's tracks."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from earlab.core.arrays import Array, Image
from earlab.core.files import PathLike
from earlab.core.geometry import Ear
from earlab.core.imaging.kinds import is_clip
from earlab.core.imaging.load import load_image
from earlab.core.locate.selection import choose_among
from earlab.core.progress import Progress, silent

if TYPE_CHECKING:
    from earlab.core.locate import Locator


class Probe(NamedTuple):
    """An ear to search with.

    Parameters
    ----------
    image : array
        Grey or RGB pixels.
    ear : Ear or None
        None if the image is all ear.
    covered : array, optional
        The size of the image, and nonzero where the ear is not to count.
    """

    image: Image
    ear: Ear | None
    covered: Image | None = None


class FileProbes(NamedTuple):
    """One person's probes from one file.

    Attributes
    ----------
    probes : list of Probe
        None at all where no ear was found.
    ear : Ear or None
        The ear that was used, in the photo or in the track's best frame.
    chosen_by : str
        The `EarSelection.basis`, or ``whole`` or ``track``. If it is ``unclear``, the photo shows
        several people alike in size, and the longest ear was used.
    other_ears : tuple of Ear
        The photo's ears that were not used.
    track : mapping, optional
        For a clip: the track's number, frames and times.
    """

    probes: list[Probe]
    ear: Ear | None
    chosen_by: str
    other_ears: tuple[Ear, ...] = ()
    track: Mapping[str, object] | None = None


def photo_probe(image: Array, locator: "Locator") -> FileProbes:
    """Return a photo's ear, chosen by the rule that enrolment uses."""
    selection = choose_among(locator.locate(image))
    ear = selection.likeliest
    others = tuple(found for found in selection.found if found is not ear)
    return FileProbes([Probe(image, ear)] if ear else [], ear, selection.basis, others)


def read_probes(
    path: PathLike, locator: "Locator", whole: bool = False, progress: Progress = silent
) -> list[FileProbes]:
    """Return one item for a photo, and one for each track of a clip; always at least one."""
    if whole:
        return [FileProbes([Probe(load_image(path), None)], None, "whole")]
    if not is_clip(path):
        return [photo_probe(load_image(path), locator)]
    from earlab.core.locate.clip_probes import clip_probes  # It loads FFmpeg.

    found = []
    for track, views in clip_probes(path, locator, progress=progress):
        probes = [Probe(view.image, view.ear) for view in views]
        found.append(FileProbes(probes, track.best.ear, "track", track=track.facts()))
    return found or [FileProbes([], None, "none")]
