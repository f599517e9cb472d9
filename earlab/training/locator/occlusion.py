"""Laying things round an ear and over it, while keeping a mask of what they hide."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.geometry import Ear
from earlab.training.degrade import any_of, smooth_noise
from earlab.training.locator import materials


@dataclass(frozen=True, slots=True)
class Props:
    """RGB pictures of cloth and of clutter, and RGBA pictures of hair."""

    fabrics: Sequence[Image]
    clutter: Sequence[Image]
    hair: Sequence[Image]


class Occluder:
    """Paints on a square RGB view of one ear. Distances are in the ear's semi-major axes.

    Attributes
    ----------
    image : ndarray
        The view so far.
    hidden : ndarray
        How opaque the paint is at each pixel, from 0 to 1.
    """

    def __init__(
        self, image: Image, ear: Ear, outline: Points, props: Props, rng: np.random.Generator
    ) -> None:
        self.image, self.hidden = image, np.zeros(image.shape[:2], np.float32)
        self._original, self._size = image, len(image)
        self._ear, self._outline, self._props, self._rng = ear, outline, props, rng
        self._front = -1 if ear.side == "left" else 1
        cols, rows = _pixel_centres(self._size)
        self._x, self._y = (cols - ear.cx) / ear.semi_major, (rows - ear.cy) / ear.semi_major

    def surround(self) -> None:
        """Replace some or all of what lies round the ear, as a hood, drape or cut-out does."""
        rng, kind = self._rng, self._rng.random()
        if kind < 0.25:
            gap = rng.uniform(-0.04, 0.05) + rng.choice([0, 0.3]) * rng.random()
            self._paint(self._material(), self._beyond_outline() - gap + self._ripple())
        elif kind < 0.6:
            self._opening()
        else:
            first, sides = rng.uniform(0, 360), int(rng.integers(1, 6))
            turn, gap = rng.choice([360 / sides, 90]), rng.uniform(0, 0.7)
            material = self._material()
            for side in range(sides):
                beyond = self._beyond_edge(first + side * turn, 1) - gap * rng.uniform(0.3, 1)
                if rng.random() < 0.2:  # A strap or a ruler.
                    beyond = np.minimum(beyond, rng.uniform(0.3, 1) - beyond)
                self._paint(material, beyond + self._ripple())
                if rng.random() < 0.3:
                    material = self._material()

    def cover(self) -> None:
        """Hide a part of the ear with hair, a hat or scarf, or some object."""
        rng, kind = self._rng, self._rng.random()
        if kind < 0.3:
            direction = self._ear.angle - self._front * rng.normal(10, 50)
            self._hair_from(direction, rng.uniform(-0.2, 0.9))
        elif kind < 0.48:  # The person's own hair, or whatever else lies above and behind the ear.
            direction = -self._front * rng.normal(15, 55)
            beyond = self._beyond_edge(self._ear.angle + direction, rng.uniform(-0.1, 0.8))
            beyond += self._ripple() + 0.06 * self._noise(24)
            self._paint(self._from_beside(self._ear.angle + direction), beyond)
        elif kind < 0.72:
            direction = rng.normal(0, 35) if rng.random() < 0.4 else rng.uniform(0, 360)
            beyond = self._beyond_edge(self._ear.angle + direction, rng.uniform(-0.1, 0.8))
            self._paint(self._material(), beyond + self._ripple())
        else:
            self._object()

    def cover_end(self, direction: float, depth: float) -> None:
        """Hide a share `depth` of the ear towards `direction`, as a hat or frame does."""
        rng, kind = self._rng, self._rng.random()
        direction += rng.normal(0, 15)
        beyond = self._beyond_edge(direction, 1 - 2 * depth)
        if kind < 0.45:
            self._paint(self._material(), beyond + self._ripple())
        elif kind < 0.55:
            self._paint(self._from_beside(direction), beyond + 0.06 * self._noise(24))
        elif kind < 0.7:
            self._hair_from(direction, 1 - 2 * depth)
        else:
            past = beyond.clip(0) * self._ear.semi_major
            x, y = rotation(direction)[:, 1].tolist()
            cols, rows = _pixel_centres(self._size)
            to_edge = (cols + x * past - 0.5).astype("f4"), (rows + y * past - 0.5).astype("f4")
            self.image = cv2.remap(
                self.image, *to_edge, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )
            self.hidden[past > 0] = 1

    def adorn(self) -> None:
        """Now and then add a spectacle arm, an earring or stray hairs."""
        rng = self._rng
        if rng.random() < 0.08:
            arm = np.array([[0.5, -0.75], [4, rng.uniform(-1.6, -0.3)]])
            self._stroke([arm], rng.uniform(0.04, 0.16), rng.uniform(0, 160))
        if rng.random() < 0.16:
            hook, reach = rng.normal([0.15, 0.75], 0.08), rng.uniform(0.1, 0.6)
            turns = np.linspace(0, 2 * np.pi, 12)
            hoop = hook + reach * np.column_stack([np.sin(turns), 1 - np.cos(turns)])
            beads = [hook + rng.normal([0, 0.3], [0.15, 0.25]) + np.zeros((2, 2)) for _ in range(7)]
            stud, drop = np.array([hook, hook]), np.array([hook, hook + np.array([0, 1.5 * reach])])
            lines = any_of([[hoop], beads, [stud], [drop]], rng)
            width = rng.uniform(0.04, 0.1) if lines[0] is hoop else rng.uniform(0.08, 0.3)
            self._stroke(lines, width, rng.uniform(0, 255))
        if rng.random() < 0.08:
            root = np.array([rng.uniform(-1.5, 1.5), -1.7])
            fall = np.array([rng.normal(0, 0.5), rng.uniform(0.3, 0.7)])
            strands = [
                root + rng.normal(0, [0.5, 0.15]) + (fall + rng.normal(0, 0.13, (4, 2))).cumsum(0)
                for _ in range(rng.integers(2, 10))
            ]
            self._stroke(strands, 0.02, rng.choice([20, 50, 150]))

    def _opening(self) -> None:
        """A round or oval hole in a sheet, or in a ring with something else beyond it."""
        rng = self._rng
        radius = rng.uniform(1, 1.25) + rng.choice([0, 0.8]) * rng.random()
        x, y = rng.normal(0, 0.05 + 0.25 * (radius - 1), 2).tolist()
        narrowing = 1 if rng.random() < 0.6 else rng.uniform(0.65, 1)
        across, down = self._upright()
        beyond = np.hypot((across - x) / narrowing, down - y) - radius + self._ripple()
        self._paint(self._material(), beyond)
        if rng.random() < 0.35:
            outer = self._original if rng.random() < 0.3 else self._material()
            self._paint(outer, beyond - rng.uniform(0.1, 0.7))

    def _object(self) -> None:
        """A round, square or long thing: an earphone, a plaster, a finger."""
        rng = self._rng
        x, y = rng.normal(0, [0.35, 0.55]).tolist()
        across, down = self._upright()
        turn = rng.uniform(0, np.pi)
        u = (across - x) * math.cos(turn) + (down - y) * math.sin(turn)
        v = (down - y) * math.cos(turn) - (across - x) * math.sin(turn)
        half_width, stretch = rng.uniform(0.12, 0.5), rng.choice([1, 1.5, 6])
        if rng.random() < 0.5:
            distance = np.hypot(u / stretch, v)
        else:
            distance = np.maximum(np.abs(u) / stretch, np.abs(v))
        self._paint(self._material(), half_width - distance + self._ripple())

    def _hair_from(self, direction: float, share: float) -> None:
        rng, ear = self._rng, self._ear
        tip = self._reach(direction) * share
        to_sprite = rotation(-direction) * (rng.uniform(28, 50) / ear.semi_major)
        start = np.array([ear.cx, ear.cy]) - ear.semi_major * tip * rotation(direction)[:, 1]
        at = np.array([rng.uniform(0.3, 0.7), 0.5]) * materials.SIZE
        hair = self._warp(any_of(self._props.hair, rng), to_sprite, at - to_sprite @ start)
        opacity = np.minimum(1, hair[..., 3] * np.float32(rng.uniform(1, 2) / 255))
        colour = cv2.cvtColor(hair, cv2.COLOR_RGBA2RGB)
        self._blend(self._from_beside(direction) if rng.random() < 0.25 else colour, opacity)

    def _stroke(self, lines: Sequence[Points], width: float, shade: float) -> None:
        rng, opacity = self._rng, np.zeros(self.hidden.shape, np.uint8)
        placed = [self._ear.to_image(line * [self._front, 1]) - 0.5 for line in lines]
        fixed = [np.rint(line * 16).astype(np.int32) for line in placed]
        thickness = max(1, round(width * self._ear.semi_major))
        cv2.polylines(opacity, fixed, False, (255,), thickness, cv2.LINE_AA, 4)
        colour = shade * np.array([1, rng.uniform(0.8, 1), rng.uniform(0.5, 1)])
        glints = 1 + rng.uniform(0, 0.5) * self._noise(30)
        paint = cv2.merge([cv2.convertScaleAbs(glints, alpha=value) for value in colour])
        self._blend(paint, opacity * np.float32(1 / 255))

    def _paint(self, material: Image, depth: Array) -> None:
        """Lay a material where `depth` is positive, often with a shadow along its edge."""
        rng = self._rng
        if rng.random() < 0.4:
            shadow = (1 + depth / rng.uniform(0.05, 0.4)).clip(0, 1) * rng.uniform(0.1, 0.7)
            light = cv2.merge([(1 - shadow).astype(np.float32)] * 3)
            self.image = cv2.multiply(self.image, light, dtype=cv2.CV_8U)
        softness = 1 / self._ear.semi_major + (rng.random() < 0.3) * rng.uniform(0, 0.2)
        self._blend(material, (depth / softness + 0.5).clip(0, 1).astype(np.float32))

    def _blend(self, material: Image, opacity: Array) -> None:
        self.image = cv2.blendLinear(material, self.image, opacity, 1 - opacity)
        self.hidden += opacity * (1 - self.hidden)

    def _material(self) -> Image:
        rng, kind = self._rng, self._rng.random()
        if kind < 0.15:
            flat = any_of([(255, 255, 255), (0, 0, 0), tuple(rng.integers(0, 256, 3))], rng)
            return np.full_like(self.image, flat)
        picture = any_of(self._props.fabrics if kind < 0.75 else self._props.clutter, rng)
        step = min(1.8, rng.uniform(12, 45) / self._ear.semi_major)
        linear = step * rotation(rng.choice([0, 90, rng.uniform(0, 360), rng.uniform(0, 360)]))
        return self._warp(picture, linear, rng.uniform(0, len(picture), 2))

    def _from_beside(self, direction: float) -> Image:
        """Return a texture made of what lies just beyond the ear in a direction."""
        ear, turn = self._ear, rotation(direction)
        middle = np.array([ear.cx, ear.cy]) - turn[:, 1] * ear.semi_major * (
            self._reach(direction) + 0.35
        )
        width, height = max(2, round(1.6 * ear.semi_major)), max(2, round(0.5 * ear.semi_major))
        patch = cv2.warpAffine(
            self._original,
            np.column_stack([turn, middle - turn @ [width / 2, height / 2]]),
            (width, height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REFLECT,
        )
        return self._warp(patch, np.diag([1, 0.4]) @ turn.T, self._rng.uniform(0, width, 2))

    def _warp(self, picture: Image, linear: Array, shift: Array) -> Image:
        border = cv2.BORDER_REPLICATE if picture.shape[2] == 4 else cv2.BORDER_REFLECT
        return cv2.warpAffine(
            picture,
            np.column_stack([linear, shift]),
            (self._size, self._size),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=border,
        )

    def _upright(self) -> tuple[Array, Array]:
        (cos, _), (sin, _) = rotation(self._ear.angle).tolist()
        return self._x * cos + self._y * sin, self._y * cos - self._x * sin

    def _reach(self, direction: float) -> float:
        """Return how far the outline extends towards `direction`, clockwise from image-up."""
        from_centre = (self._outline - [self._ear.cx, self._ear.cy]) / self._ear.semi_major
        return float((from_centre @ -rotation(direction)[:, 1]).max())

    def _beyond_edge(self, direction: float, share: float) -> Array:
        """Return the distance past a line that crosses `direction` at a `share` of `_reach`."""
        x, y = (-rotation(direction)[:, 1]).tolist()
        beyond: Array = self._x * x + self._y * y - share * self._reach(direction)
        return beyond

    def _beyond_outline(self) -> Array:
        outside = 255 - fill_outline(self._outline, self._size)
        distance = cv2.distanceTransform((outside > 127).view(np.uint8), cv2.DIST_L2, 3)
        inside = cv2.distanceTransform((outside <= 127).view(np.uint8), cv2.DIST_L2, 3)
        beyond: Array = cv2.blur(distance - inside, (3, 3)) / self._ear.semi_major
        return beyond

    def _ripple(self) -> Array | float:
        if self._rng.random() < 0.5:
            return 0.0
        return self._rng.uniform(0, 0.1) * self._noise(int(self._rng.integers(3, 10)))

    def _noise(self, cells: int) -> Array:
        return smooth_noise(self._rng, self._size, self._size, cells)


def rotation(degrees: float) -> Array:
    """Return the 2x2 matrix of a clockwise turn on screen."""
    sin, cos = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def fill_outline(outline: Points, size: int) -> Image:
    """Return a square mask, 255 inside a convex outline."""
    mask = np.zeros((size, size), np.uint8)
    cv2.fillConvexPoly(mask, np.rint((outline - 0.5) * 16).astype(np.int32), (255,), cv2.LINE_8, 4)
    return mask


def frame_round(ear: Ear, rng: np.random.Generator, upright: bool) -> tuple[Array, Array, Array]:
    """Return a photo's edges that crop an ear tightly or cut through it.

    They are a turn, which is none if `upright`, and the least and greatest turned coordinates.
    """
    turn = rotation(0 if upright else rng.normal(0, 25))
    outline = ear.outline(16) @ turn
    low, high = outline.min(axis=0), outline.max(axis=0)
    slack = ear.semi_major * (rng.uniform(-0.15, 0.2, 4) + rng.uniform(0, 0.8) * rng.random(4))
    if rng.random() < 0.45:
        slack[rng.random(4) < 0.8] = 1000
        back = 2 if ear.side == "left" else 0  # Photos that frame a face lose the back of the ear.
        edge = back if rng.random() < 0.7 else int(rng.integers(4))
        slack[edge] = -(high - low)[edge % 2] * rng.uniform(0, 0.45 if edge % 2 else 0.58)
    return turn, low - slack[:2], high + slack[2:]


def crop_tightly(
    image: Image, ear: Ear, rng: np.random.Generator, fill: int | None = None
) -> tuple[Image, Array]:
    """Blank all beyond a `frame_round` an ear, with `fill` or by repeating the frame's edge.

    A repeated edge is that of a photo seen with its ear turned upright, so it lies at an angle.
    The second result marks the pixels that were blanked.
    """
    turn, low, high = frame_round(ear, rng, upright=fill is not None)
    (cos, _), (sin, _) = turn.tolist()
    cols, rows = _pixel_centres(len(image))
    x, y = cols * cos + rows * sin, rows * cos - cols * sin
    framed_x, framed_y = (
        x.clip(float(low[0]), float(high[0])),
        y.clip(float(low[1]), float(high[1])),
    )
    outside = (framed_x != x) | (framed_y != y)
    if fill is not None:
        return np.where(outside[..., None], np.uint8(fill), image), outside
    cols, rows = framed_x * cos - framed_y * sin - 0.5, framed_x * sin + framed_y * cos - 0.5
    return cv2.remap(image, cols, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), outside


@cache
def _pixel_centres(size: int) -> tuple[Array, Array]:
    rows, cols = np.indices((size, size), np.float32) + 0.5
    return cols, rows
