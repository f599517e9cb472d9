"""The ways to look at a comparison, as pixels. The window, saved views and figures share them."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np

from earlab.core.align import MARGIN, Pairing, view_of
from earlab.core.arrays import Array, Image
from earlab.core.enhance import Enhancement
from earlab.core.geometry import Box, Ear
from earlab.core.imaging.warp import BLANK
from earlab.core.normalize import square_view
from earlab.workspace.cases.annotations import Annotation
from earlab.workspace.cases.exhibits import Exhibit

Mode = Literal["side by side", "wipe", "overlay", "whole pictures", "all together"]
MODES: tuple[Mode, ...] = ("side by side", "wipe", "overlay", "whole pictures", "all together")

_TILE, _TILE_GAP = 400, 6
_TILE_WIDTH = 0.72  # Of a tile's height: an ear needs less room across.


class ShownEar(NamedTuple):
    """A picture with its ear, if one is marked, and `notices` of what was done to it."""

    name: str
    image: Image
    ear: Ear | None
    annotations: tuple[Annotation, ...] = ()
    notices: tuple[str, ...] = ()


class View(NamedTuple):
    """How a comparison is looked at.

    Attributes
    ----------
    mode : str
        One of `MODES`.
    share : float
        Where the wipe's edge is, or how much of an overlay is the reference, from 0 to 1.
    true_pixels : bool
        Whether recorded pixels are shown as blocks.
    crops : tuple of Box
        The part of each panel that is shown, in fractions of it. By default it is all.
    """

    mode: Mode = "side by side"
    share: float = 0.5
    true_pixels: bool = False
    crops: tuple[Box, ...] = ()


class Placement(NamedTuple):
    """A picture's place in a panel. `which` is 0 for the questioned side and 1 for a reference."""

    which: int
    shown: ShownEar
    to_panel: Array
    box: Box


class Panel(NamedTuple):
    """The pixels of one half of a view, or of all of a wipe or an overlay."""

    image: Image
    tiles: tuple[Placement, ...]


def notices_of(exhibit: Exhibit, enhancement: Enhancement) -> tuple[str, ...]:
    """Return the words that go with every view of a picture that is not simply as recorded."""
    source = exhibit.source or {}
    notices = {
        "WITHDRAWN": exhibit.withdrawn is not None,
        "stored copy": exhibit.stand_in,
        "damaged frame": source.get("damaged"),
        "averaged": "frames" in source,
        "enhanced": enhancement,
    }
    return tuple(words for words, holds in notices.items() if holds)


def whole_panel(which: int, shown: ShownEar) -> Panel:
    """Return a picture as it is."""
    height, width = shown.image.shape[:2]
    return Panel(shown.image, (Placement(which, shown, np.eye(2, 3), Box(0, 0, width, height)),))


def aligned_panels(
    pair: Sequence[ShownEar | None], pairing: Pairing, true_pixels: bool = False
) -> list[Panel | None] | None:
    """Return each side's ear on one square, or None while a picture has no ear marked."""
    ears = [shown.ear for shown in pair if shown]
    if not (ears and ears[0] and ears[-1]):
        return None
    alignment = pairing.alignment(ears[0], ears[-1])
    box = Box(0, 0, alignment.size, alignment.size)
    panels: list[Panel | None] = [None, None]
    for which, shown in enumerate(pair):
        if shown:
            to_panel = cv2.invertAffineTransform(alignment.to_images[which])
            pixels = _rgb(alignment.view(which, shown.image, true_pixels))
            panels[which] = Panel(pixels, (Placement(which, shown, to_panel, box),))
    return panels


def blended_panel(first: Panel, second: Panel, mode: Mode, share: float) -> Panel:
    """Return a wipe or an overlay of two aligned panels."""
    if mode == "overlay":
        pixels = cv2.addWeighted(first.image, 1 - share, second.image, share, 0)
        return Panel(pixels, first.tiles + second.tiles)
    size = len(first.image)
    edge = round(share * size)
    left = first.tiles[0]._replace(box=Box(0, 0, edge, size))
    right = second.tiles[0]._replace(box=Box(edge, 0, size, size))
    return Panel(np.hstack([first.image[:, :edge], second.image[:, edge:]]), (left, right))


def sheet_panel(
    which: int, pictures: Sequence[ShownEar], true_pixels: bool = False, columns: int = 0
) -> Panel | None:
    """Return one side's ears in a grid, upright, of one length, and never mirrored."""
    marked = [(shown, shown.ear) for shown in pictures if shown.ear]
    if not marked:
        return None
    columns = min(columns, len(marked)) or math.ceil(math.sqrt(len(marked)))
    width = round(_TILE * _TILE_WIDTH)
    inset = (_TILE - width) // 2
    step_x, step_y = width + _TILE_GAP, _TILE + _TILE_GAP
    size = math.ceil(len(marked) / columns) * step_y - _TILE_GAP, columns * step_x - _TILE_GAP
    pixels: Image = np.full((*size, 3), BLANK, np.uint8)
    tiles = []
    for number, (shown, ear) in enumerate(marked):
        left, top = number % columns * step_x, number // columns * step_y
        to_image = square_view(ear, _TILE, _TILE / MARGIN)
        view = _rgb(view_of(shown.image, to_image, _TILE, _TILE, true_pixels))
        pixels[top : top + _TILE, left : left + width] = view[:, inset : inset + width]
        to_panel = cv2.invertAffineTransform(to_image)
        to_panel[:, 2] += left - inset, top
        tiles.append(Placement(which, shown, to_panel, Box(left, top, left + width, top + _TILE)))
    return Panel(pixels, tuple(tiles))


def panels_of(view: View, sides: Sequence[Sequence[ShownEar]], pairing: Pairing) -> list[Panel]:
    """Return a view's panels, left to right. Only ``all together`` looks past a side's first."""
    if view.mode == "all together":
        sheets = (sheet_panel(which, side, view.true_pixels) for which, side in enumerate(sides))
        return [panel for panel in sheets if panel]
    pair = [side[0] if side else None for side in sides]
    aligned = aligned_panels(pair, pairing, view.true_pixels)
    if view.mode == "whole pictures" or aligned is None:
        return [whole_panel(which, shown) for which, shown in enumerate(pair) if shown]
    first, second = aligned
    if view.mode != "side by side" and first and second:
        return [blended_panel(first, second, view.mode, view.share)]
    return [panel for panel in aligned if panel]


def _rgb(image: Image) -> Image:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
