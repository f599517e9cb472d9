"""From a photo to what is particular to its ear, cell by cell."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, unit
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.imaging.load import as_image
from earlab.core.locate.assessor import Assessor
from earlab.core.match.patch.nuisance import NuisanceSubspace
from earlab.core.match.patch.settings import PatchSettings
from earlab.core.modelfile import checked
from earlab.core.network import Network

LEAST_VISIBLE = 0.1  # Of the region.
_COVER_STEP = 4  # The cover network's map is coarse, so it is read at every fourth pixel.


class NetworkView(NamedTuple):
    """An ear as the networks take it.

    Attributes
    ----------
    pixels : float32 array, [row, col]
        Standardised, and 0 where nothing is to be seen.
    weights : float32 array, [row, col]
        How much each cell of the grid counts, from 0 to 1.
    ear : Ear or None
        None if the whole image was the ear.
    alignment : float32 array, [2, 3], optional
        The correction to the ellipse, in its own frame as a left ear's.
    """

    pixels: Array
    weights: Array
    ear: Ear | None
    alignment: Array | None = None


@dataclass(frozen=True)
class CellEncoder:
    """The default matcher's networks, with what comes before and after them.

    Parameters
    ----------
    settings : PatchSettings
    networks : tuple of Network
        Each maps a region to ``[cell, feature]``, and their features lie side by side.
    nuisance : NuisanceSubspace
        Taken out of every ear's features.
    framing : array, [pattern, cell, feature], optional
        Further patterns for images that are an ear already, since those are framed in many ways.
    assessor : Assessor, optional
        Finds what is covered.
    aligner : Network, optional
        Maps a small region to its `NetworkView.alignment`, less the identity.
    """

    settings: PatchSettings
    networks: tuple[Network, ...]
    nuisance: NuisanceSubspace
    framing: Array | None = None
    assessor: Assessor | None = None
    aligner: Network | None = None

    def view(self, image: Array, ear: Ear | None, covered: Array | None = None) -> NetworkView:
        """Cut out an ear, or with None the whole image. See `PatchMatcher.template`."""
        image, region = as_image(image), self.settings.region
        if covered is not None and covered.shape != image.shape[:2]:
            raise EarLabError("the mask of covered parts must be the size of the image")
        painted = None if covered is None else (covered != 0) * np.uint8(255)
        alignment = None
        pixels, visible = self._cut(image, ear, painted, alignment)
        if ear and self.aligner:
            for _ in range(self.settings.alignment_passes):
                alignment = _corrected(self.aligner, pixels, alignment)
                pixels, visible = self._cut(image, ear, painted, alignment)
        view = NetworkView(pixels, region.cell_weights(visible), ear, alignment)
        if ear and self.assessor and covered is None:
            size = region.size[0] // _COVER_STEP, region.size[1] // _COVER_STEP
            to_image = region.to_image(ear, size, alignment)
            chance = self.assessor.cover_mask(image, ear, to_image, *size)
            return view._replace(weights=region.cell_weights(self._uncovered(visible, chance)))
        return view

    def features(self, view: NetworkView) -> list[Array]:
        """Return each network's ``[cell, feature]``."""
        settings, region = self.settings, self.settings.region
        parts = [network(view.pixels[None, None])[0] for network in self.networks]
        variants = [region.zoomed(view.pixels, scale) for scale in settings.zooms]
        if settings.contrast_window:
            variants.append(region.with_even_contrast(view.pixels, settings.contrast_window))
        for number, network in enumerate(self.networks):
            if number > 0 and view.ear and variants:
                total = parts[number] + sum(network(x[None, None])[0] for x in variants)
                # Each cell keeps its length, which a mean of differing vectors would lose.
                parts[number] = unit(total) * np.linalg.norm(parts[number], axis=1, keepdims=True)
        return parts

    def cells(self, view: NetworkView) -> Array:
        """Return ``[cell, feature]``: what is particular to an ear in its `features`."""
        parts, settings = self.features(view), self.settings
        nuisance = self.nuisance if view.ear else self._nuisance_with_framing
        cells = nuisance.remove(np.hstack(parts), view.weights)
        if view.ear:
            gain = np.interp(2 * view.ear.semi_major, settings.detail_pixels, settings.detail_gains)
            cells[:, : parts[0].shape[1]] *= gain
        return cells

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        graphs = [np.frombuffer(network.onnx, np.uint8) for network in self.networks]
        return {
            **self.settings.arrays(),
            "networks": np.array(len(graphs), np.int32),
            **{f"network{number}": graph for number, graph in enumerate(graphs)},
            "usual": self.nuisance.patterns.astype(np.float16),
            **({"ridges": self.nuisance.ridges} if self.nuisance.ridges.any() else {}),
            **({} if self.framing is None else {"framing": self.framing.astype(np.float16)}),
            **({"aligner": np.frombuffer(self.aligner.onnx, np.uint8)} if self.aligner else {}),
            **(self.assessor.arrays() if self.assessor else {}),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], depth: int) -> Self:
        """Return the encoder that a model file stored, which must give `depth` features a cell."""
        settings = PatchSettings.from_arrays(arrays)

        def patterns(name: str) -> Array:
            # Rounded as in a file, so that one id always means the same scores.
            stored = checked(arrays, name, None, settings.region.cell_count, depth)
            return stored.astype(np.float16).astype(np.float32)

        usual, ridges = patterns("usual"), None
        if "ridges" in arrays:
            ridges = checked(arrays, "ridges", len(usual)).clip(0)
        return cls(
            settings,
            tuple(Network(arrays[f"network{n}"].tobytes()) for n in range(int(arrays["networks"]))),
            NuisanceSubspace(usual, ridges),
            patterns("framing") if "framing" in arrays else None,
            Assessor.from_arrays(arrays) if "assessor" in arrays else None,
            Network(arrays["aligner"].tobytes()) if "aligner" in arrays else None,
        )

    @cached_property
    def _nuisance_with_framing(self) -> NuisanceSubspace:
        if self.framing is None:
            return self.nuisance
        return self.nuisance.extended(self.framing)

    def _cut(
        self, image: Image, ear: Ear | None, painted: Image | None, alignment: Array | None
    ) -> tuple[Array, Array]:
        """Return a network's input, and how much of each of its pixels is visible."""
        region = self.settings.region
        visible = region.vignette if ear else np.ones(region.size[::-1], np.float32)
        if ear and self.settings.skips_outside:
            visible = visible * region.inside_photo(image, ear, alignment)
        if painted is not None:
            visible = visible * (region.cut(painted, ear, alignment) == 0)
        if visible.mean() < LEAST_VISIBLE:
            raise EarLabError("too little of the ear is left uncovered and in the photo to compare")
        return region.network_input(region.cut(image, ear, alignment), visible), visible

    def _uncovered(self, visible: Array, chance: Array) -> Array:
        """Return `visible` less what is covered, given the `chance` of that on a coarser grid."""
        hidden = np.interp(chance, self.settings.cover_range, (0, 1)).astype(np.float32)
        left: Array = visible * (1 - cv2.resize(hidden, self.settings.region.size))
        # An ear that was found at all shows something, so a mask that hides it all is mistaken.
        return left if left.mean() >= 2 * LEAST_VISIBLE else visible


def _corrected(aligner: Network, pixels: Array, alignment: Array | None) -> Array:
    """Return a better alignment, given the `pixels` that were cut out with the present one."""
    height, width = aligner.input_shape[2:]
    small = cv2.resize(pixels, (width or 1, height or 1), interpolation=cv2.INTER_AREA)
    correction = np.eye(3, dtype=np.float32)
    correction[:2] += aligner(small[None, None])[0]
    return correction[:2] if alignment is None else alignment @ correction
