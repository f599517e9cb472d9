"""From a region of any size to a feature vector of fixed length, as each paper does it."""

from dataclasses import dataclass

from earlab.core.arrays import Array, Image
from earlab.core.describe.base import Descriptor, Layout, Paper
from earlab.core.describe.codes import CodeMap, Size
from earlab.core.describe.registry import DESCRIPTORS, descriptor_kind, parse_descriptor
from earlab.core.prepare import prepare, to_size

__all__ = ["DESCRIPTORS", "Recipe", "describe", "parse_descriptor", "parse_recipe"]


@dataclass(frozen=True, slots=True)
class Recipe:
    """A descriptor, with what comes before and after its code map.

    Parameters
    ----------
    descriptor : Descriptor
        Such as `Lbp`, `Lpq`, `Bsif` or `Hog`.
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

    def windows(self, region: Array) -> Array:
        """Return float32 ``[row, col, value]``: histograms that each sum to 1, or HOG's blocks."""
        layout = Layout(self.size, self.prepared, self.window, self.step, self.border)
        return self.descriptor.windows(self._grey(region), layout)

    def vector(self, region: Array) -> Array:
        """Return the `windows` end to end, by rows."""
        return self.windows(region).ravel()

    def _grey(self, region: Array) -> Image:
        grey = to_size(region, *self.size, self.pad)
        return prepare(grey) if self.prepared else grey


def parse_recipe(name: str, paper: Paper | None = None) -> Recipe:
    """Return a named descriptor in one paper's layout: by default, that of its own paper."""
    descriptor = parse_descriptor(name)
    return Recipe(descriptor, *descriptor.layout(paper or descriptor_kind(name).paper))


def describe(roi: Array, name: str) -> Array:
    """Return the feature vector of a normalised ear.

    Parameters
    ----------
    roi : array, [row, col] or [row, col, 3]
        A grey or RGB region of any size, such as `normalize` gives.
    name : str
        ``lbp``, ``ulbp``, ``lpq``, ``bsif`` or ``hog``, with the papers' settings or with others,
        as in ``lbp:8,2``. For another size or other windows, use a `Recipe`.

    Returns
    -------
    float32 array, [value]
        Its length depends on `name` alone.

    Examples
    --------
    >>> import numpy as np
    >>> [len(describe(np.zeros((200, 120)), name)) for name in ("ulbp", "lpq", "hog")]
    [3776, 16384, 5184]
    """
    return parse_recipe(name).vector(roi)
