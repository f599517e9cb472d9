"""From a region of any size to a feature vector of fixed length, as each paper does it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.describe.bsif import Bsif
from earlab.core.describe.codes import CodeMap, Size
from earlab.core.describe.hog import Hog
from earlab.core.describe.lbp import Lbp
from earlab.core.describe.lpq import Lpq
from earlab.core.errors import EarLabError
from earlab.core.prepare import prepare, to_size

Descriptor = Lbp | Lpq | Bsif | Hog
DESCRIPTORS = ("lbp", "ulbp", "lpq", "bsif", "hog")
STRIP: Size = (50, 180)


@dataclass(frozen=True, slots=True)
class Recipe:
    """A descriptor, with what comes before and after its code map.

    Parameters
    ----------
    descriptor : Lbp, Lpq, Bsif or Hog
    size : (width, height)
        Every region is brought to this size.
    prepared : bool
        Apply the median filter and the contrast stretch.
    window, step : (width, height), optional
        Of the sliding histogram. With no window there is one histogram; with no step, windows
        touch. HOG has its cells instead.
    border : int
        Pixels at each edge that no window covers.
    pad : bool
        Keep the region's aspect, and fill the rest of `size` with black.
    """

    descriptor: Descriptor
    size: Size
    prepared: bool = False
    window: Size | None = None
    step: Size | None = None
    border: int = 0
    pad: bool = False

    @property
    def key(self) -> str:
        """Text that is the same only for recipes that give the same vectors."""
        layout = self.size, self.prepared, self.window, self.step, self.border, self.pad
        return f"{self.descriptor.key} {layout}"

    def code_map(self, region: Array) -> CodeMap:
        """Return the codes that the vector is made from."""
        return self.descriptor.code_map(self._grey(region))

    def vector(self, region: Array) -> Array:
        """Return float32 histograms that each sum to 1, or HOG's blocks, end to end by rows."""
        if isinstance(self.descriptor, Hog):
            return self.descriptor.blocks(self._grey(region)).ravel()
        window = self.window or (self.size[0] - 2 * self.border, self.size[1] - 2 * self.border)
        counts = self.code_map(region).histograms(window, self.step or window, self.border)
        counts /= np.float32(window[0] * window[1])
        return counts.ravel()

    def _grey(self, region: Array) -> Image:
        grey = to_size(region, *self.size, self.pad)
        return prepare(grey) if self.prepared else grey


def square_recipe(descriptor: Descriptor) -> Recipe:
    """Return Pflug and Busch's layout: 8x8 windows of 20 px at step 10, or 12x12 HOG blocks.

    Codes of over 8 bits, which that paper does not use, would leave such windows nearly empty, and
    get 2x2 windows.
    """
    if isinstance(descriptor, Hog):
        return Recipe(descriptor, (104, 104))
    if descriptor.bins > 256:
        return Recipe(descriptor, (100, 100), window=(60, 60), step=(30, 30), border=5)
    return Recipe(descriptor, (100, 100), window=(20, 20), step=(10, 10), border=5)


def strip_recipe(descriptor: Descriptor) -> Recipe:
    """Return Benzaoui, Hezil and Boukrouche's layout: a prepared strip of 50x180.

    There is one histogram, but 8-bit LBP has one for each half, which its figures there need.
    """
    if isinstance(descriptor, Hog):
        return Recipe(descriptor, (max(STRIP[0], 2 * descriptor.cell), STRIP[1]), prepared=True)
    halves = isinstance(descriptor, Lbp) and descriptor.bins <= 256
    return Recipe(descriptor, STRIP, True, (STRIP[0], STRIP[1] // 2) if halves else None)


def parse_recipe(name: str) -> Recipe:
    """Return a descriptor in its own paper's layout: strips for LBP and BSIF, else squares."""
    layout = strip_recipe if name.lower().strip().startswith(("lbp", "bsif")) else square_recipe
    return layout(parse_descriptor(name))


def parse_descriptor(name: str) -> Descriptor:
    """Read a name, with the papers' settings or with others after a colon.

    ``lbp:NEIGHBOURS,RADIUS``, ``ulbp:NEIGHBOURS,RADIUS``, ``lpq:RADIUS``, ``bsif:SIZE,BITS``,
    ``bsif:FILE.npz``, ``bsif:FILE.mat``, ``hog:CELL,DIRECTIONS``.
    """
    kind, _, settings = name.strip().partition(":")
    kind = kind.lower()
    if kind not in DESCRIPTORS:
        raise EarLabError(f"there is no descriptor {kind!r}: choose from {', '.join(DESCRIPTORS)}")
    if kind == "bsif" and Path(settings).suffix.lower() in (".npz", ".mat"):
        return Bsif.load(settings)
    try:
        match kind, settings.split(",") if settings else []:
            case "lbp" | "ulbp", []:
                return Lbp(uniform=kind == "ulbp")
            case "lbp" | "ulbp", [neighbours, radius]:
                return Lbp(int(neighbours), float(radius), kind == "ulbp")
            case "lpq", []:
                return Lpq()
            case "lpq", [radius]:
                return Lpq(int(radius))
            case "bsif", [] | [_, _] as numbers:
                return Bsif.standard(*(int(number) for number in numbers))
            case "hog", []:
                return Hog()
            case "hog", [cell, directions]:
                return Hog(int(cell), int(directions))
    except ValueError:
        pass
    raise EarLabError(
        f"cannot read the settings in {name!r}: write them as in lbp:8,2, ulbp:8,2, lpq:3, "
        "bsif:15,12, bsif:filters.mat or hog:8,9"
    )


def describe(roi: Array, name: str) -> Array:
    """Return a grey or RGB region's float32 vector, whose length depends on `name` alone.

    Names are ``lbp``, ``ulbp``, ``lpq``, ``bsif`` and ``hog``, with the papers' settings or with
    others, as in ``lbp:8,2``. For another size or other windows, use a `Recipe`.

    Examples
    --------
    >>> import numpy as np
    >>> [len(describe(np.zeros((200, 120)), name)) for name in ("ulbp", "lpq", "hog")]
    [3776, 16384, 5184]
    """
    return parse_recipe(name).vector(roi)
