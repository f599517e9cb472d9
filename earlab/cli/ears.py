"""`earlab locate`, and how commands name images and ears."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from earlab.cli.output import UsageError, print_each, say, say_json, usage, warn

if TYPE_CHECKING:
    from earlab.core.geometry import Ear, Ellipse

_PLAINLY_COVERED = 0.1

EllipseText = Annotated[
    str | None,
    Parameter(
        allow_leading_hyphen=True,
        help="CX,CY,MAJOR,MINOR,ANGLE: the centre and half axes in pixels, and degrees clockwise "
        "from up.",
    ),
]
SideChoice = Annotated[
    Literal["left", "right"] | None,
    Parameter(help="Which of the subject's ears, where a photo shows both."),
]


def locate(
    paths: list[str],
    /,
    *,
    model: Path | None = None,
    json: bool = False,
    cluster: str | None = None,
) -> int:
    """Find the ears in images, best first, and flag each ellipse that needs checking.

    Parameters
    ----------
    paths
        Images, or folders to search for them.
    model
        A locator from `earlab train locator`, in place of the shipped one.
    json
        Print one JSON object for each image.
    cluster
        The address of a Dask scheduler whose workers see the same files.
    """
    from earlab.core.locate import load_locator
    from earlab.core.locate.photos import LocatedEars, LocateTask
    from earlab.workspace.executors import in_order

    task = LocateTask(model and model.absolute(), load_locator(model).id)

    def show(path: str, found: LocatedEars) -> None:
        width, height, ears = found
        if json:
            records = [asdict(ear) for ear in ears]
            say_json({"image": path, "width": width, "height": height, "ears": records})
        else:
            say("\n".join(f"{path}: {describe_ear(ear)}" for ear in ears) or f"{path}: no ear")

    images = list_images(paths)
    found = in_order(task, (Path(image).absolute() for image in images), cluster)
    return print_each(images, found, show, "Locating", json)


def list_images(paths: Iterable[str | Path]) -> list[str]:
    """Return the images that arguments name, as they were typed, saying so if a folder has none."""
    from earlab.core.imaging.find import find_images

    images = []
    for path in map(str, paths):
        is_folder = os.path.isdir(path)  # noqa: PTH112 (`is_dir` raises where access is denied)
        found = list(map(str, find_images([path]))) if is_folder else [path]
        if not found:
            warn(f"{path}: holds no images")
        images += found
    return images


def describe_ear(ear: "Ear") -> str:
    """Return an ear in words. Its numbers can be pasted after --ellipse."""
    from earlab.core.locate import is_doubtful

    words = f"{ear.side} ear {','.join(f'{value:.1f}' for value in ear.values())}"
    if ear.fit is None:
        return words
    doubt = ": doubtful, check the ellipse" if is_doubtful(ear) else ""
    covered = f", {ear.covered:.0%} covered" if (ear.covered or 0) >= _PLAINLY_COVERED else ""
    return f"{words} (confidence {ear.confidence:.2f}{covered}, fit {ear.fit:.2f}{doubt})"


def parse_ellipse(text: str | None) -> "Ellipse | None":
    """Return the ellipse that --ellipse gives."""
    from earlab.core.geometry import Ellipse

    if text is None:
        return None
    try:
        cx, cy, major, minor, angle = map(float, text.split(","))
    except ValueError as error:
        raise UsageError(f"--ellipse takes CX,CY,MAJOR,MINOR,ANGLE, not {text!r}") from error
    with usage():
        return Ellipse(cx, cy, major, minor, angle)
