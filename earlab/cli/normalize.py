"""`earlab normalize`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from earlab.cli.ears import EllipseText, SideChoice, parse_ellipse
from earlab.cli.output import Force, UsageError

if TYPE_CHECKING:
    from earlab.core.arrays import Image
    from earlab.core.geometry import Ear


def normalize(
    image: str,
    /,
    *,
    out: Path,
    ellipse: EllipseText = None,
    side: SideChoice = None,
    height: int = 200,
    blank: bool = False,
    model: Path | None = None,
    json: bool = False,
    force: Force = False,
) -> int:
    """Write a photo's ear: its ellipse's rectangle, upright, with the aspect kept.

    Parameters
    ----------
    image
        A photo, a folder of them, or a manifest.
    out
        The picture to write, such as ear.png; for many photos, a folder.
    height
        The picture's height in pixels.
    blank
        Leave what lies outside the photo plain grey, for a picture that people will look at.
    model
        A locator from `earlab train locator`, in place of the shipped one.
    json
        Print one JSON object for each image.
    """
    from earlab.cli.regions import EarJob, Output
    from earlab.core import normalize as regions
    from earlab.core.imaging.load import encode_image

    if not 8 <= height <= 4000:
        raise UsageError("--height must be from 8 to 4000")

    def render(photo: "Image", ear: "Ear | None", suffixes: Sequence[str]) -> list[bytes]:
        region = regions.normalize(photo, ear, height, blank=blank) if ear else photo
        return [encode_image(region, suffixes[0])]

    job = EarJob(image, [Output(out, ".png")], model, side, force, json, parse_ellipse(ellipse))
    return job.run(render, "give --ellipse")
