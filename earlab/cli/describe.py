"""`earlab describe` and `earlab train bsif`."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from earlab.cli.ears import EllipseText, SideChoice, list_images, parse_ellipse
from earlab.cli.output import Force, UsageError, progress_bar, say, usage, warn
from earlab.core.errors import FileError
from earlab.core.outputs import check_outputs
from earlab.core.progress import Progress, Step
from earlab.core.wording import counted

if TYPE_CHECKING:
    from earlab.core.arrays import Image
    from earlab.core.geometry import Ear


def describe(
    image: str,
    /,
    *,
    descriptor: str,
    out: Path,
    map: Path | None = None,
    whole: bool = False,
    ellipse: EllipseText = None,
    side: SideChoice = None,
    model: Path | None = None,
    json: bool = False,
    force: Force = False,
) -> int:
    """Write the feature vector of a photo's ear, and its code map as a picture.

    Parameters
    ----------
    image
        A photo, a folder of them, or a manifest.
    descriptor
        lbp, ulbp, lpq, bsif or hog; or with settings, as in lbp:8,2 or lpq:5 or bsif:9,8 or
        bsif:filters.mat.
    out
        The NumPy file to write, such as ear.npy; for many photos, a folder.
    map
        A picture to write of the normalised ear's codes, such as codes.png; for many, a folder.
    whole
        Each image is already a normalised ear.
    model
        A locator from `earlab train locator`, in place of the shipped one.
    json
        Print one JSON object for each image.
    """
    import numpy as np

    from earlab.cli.regions import EarJob, Output, names_many
    from earlab.core.describe import parse_recipe
    from earlab.core.imaging.load import encode_image
    from earlab.core.normalize import normalize

    if whole and ellipse:
        raise UsageError("give --whole or --ellipse, and not both")
    with usage():
        recipe = parse_recipe(descriptor)
        if map and not names_many(image):
            encode_image(np.zeros((1, 1), np.uint8), map.suffix)

    def render(photo: "Image", ear: "Ear | None", suffixes: Sequence[str]) -> list[bytes]:
        region = normalize(photo, ear) if ear else photo
        np.save(vector := io.BytesIO(), recipe.vector(region))
        if not map:
            return [vector.getvalue()]
        picture = recipe.descriptor.code_map(region).picture()
        return [vector.getvalue(), encode_image(picture, suffixes[1])]

    outputs = [Output(out, ".npy"), Output(map, ".png")] if map else [Output(out, ".npy")]
    filters = Path(descriptor.partition(":")[2])
    job = EarJob(image, outputs, model, side, force, json, parse_ellipse(ellipse), whole, [filters])
    return job.run(render, "if it is a normalised ear, add --whole")


def train_bsif(
    images: list[Path],
    /,
    *,
    out: Path,
    size: int = 15,
    bits: int = 12,
    seed: int = 0,
    force: Force = False,
) -> int:
    """Learn BSIF filters from images. The descriptor bsif:FILE then uses them.

    Parameters
    ----------
    images
        Images, or folders to search for them. About 50,000 patches are drawn, equally from each.
    out
        The file to write, such as filters.npz.
    size
        A filter's side in pixels; odd.
    bits
        The number of filters.
    seed
        The same images and seed give the same filters.
    """
    from earlab.core.describe.bsif import Bsif, check_shape
    from earlab.core.describe.ica import filters_of_patches, sample_patches
    from earlab.core.imaging.load import load_image

    with usage():
        check_shape(size, bits)
    if out.suffix.lower() != ".npz" or not 0 <= seed < 2**32:
        raise UsageError("--out must end in .npz, and --seed be from 0 to 4294967295")
    paths, failed = list_images(images), list[FileError]()
    check_outputs([out], force, paths)

    def read(progress: Progress) -> Iterator["Image"]:
        for done, path in enumerate(paths):
            progress(Step("Reading images", done, len(paths)))
            try:
                yield load_image(path)
            except FileError as error:
                warn(error)
                failed.append(error)

    with progress_bar() as progress:
        patches = sample_patches(read(progress), len(paths), size, seed)
    Bsif(filters_of_patches(patches, bits, seed)).save(out, force)
    say(f"Wrote {out}: {counted(bits, 'filter')} of {size}x{size}, from {len(patches):,} patches.")
    return int(bool(failed))
