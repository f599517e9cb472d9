"""Opening a clip for labelling, as sampled frames."""

from pathlib import Path

from earlab.core.files import PathLike, write_atomically
from earlab.core.imaging.load import encode_image
from earlab.core.progress import Progress, silent
from earlab.workspace.images import digest_file
from earlab.workspace.labels.label import Label
from earlab.workspace.labels.labels import Labels


def add_clip(
    labels: Labels, path: PathLike, every_s: float = 1.0, progress: Progress = silent
) -> list[int]:
    """List frames of a clip as images of the workspace, and return their ids.

    The frames are kept as PNG files under the workspace's ``frames`` folder. Each has the
    attributes ``clip``, ``frame`` and, if the clip tells it, ``time_s``. Frames that are damaged,
    or that repeat an unchanged scene, are left out.

    Parameters
    ----------
    labels : Labels
        The workspace's labels.
    path : path
        The clip, which is only read. Every video track in it is sampled.
    every_s : float
        The seconds from one frame to the next.
    """
    from earlab.core.imaging.sampling import sample_frames
    from earlab.core.imaging.video import Clip

    path = Path(path)
    name = f"{path.stem[:80]}-{digest_file(path).sha256[:8]}"
    folder = labels.store.path.parent / "frames" / name
    first = Clip(path, progress)
    frames: dict[Path, dict[str, str]] = {}
    for number, stream in enumerate(first.streams):
        clip = first if len(first.streams) == 1 else Clip(path, progress, stream=stream)
        track = f"-track{number + 1}" if len(first.streams) > 1 else ""
        for still in sample_frames(clip, every_s, progress=progress):
            file = folder / f"{path.stem[:80]}{track}-{still.index:06d}.png"
            if not file.exists():
                write_atomically(file, encode_image(still.image))
            frames[file] = {"clip": name, "frame": str(still.index)}
            if still.time_s is not None:
                frames[file]["time_s"] = f"{still.time_s:.3f}"
    with labels.store.transaction():
        ids = labels.images.add(frames)
        new = {
            image_id: (Label(attributes=facts, origin="imported"),)
            for image_id, facts in zip(ids, frames.values(), strict=True)
            if not labels.get(image_id)
        }
        labels.put_many(new, "Add a clip")
    return ids
