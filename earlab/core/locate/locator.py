"""A locator: CPR, and either networks or a prior to say where it starts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.errors import EarLabError
from earlab.core.files import PathLike, shipped
from earlab.core.geometry import SIDES, Box, Ear, Ellipse, Side, polygon_dice
from earlab.core.imaging.load import as_image
from earlab.core.imaging.warp import resample
from earlab.core.locate.cpr.cascade import Cascade, prepare_view, to_ellipses
from earlab.core.locate.cpr.landmarks import load_outliner
from earlab.core.locate.cpr.prior import BORDER, Prior, appearance, whole_image
from earlab.core.locate.cpr.trace import CprTrace
from earlab.core.locate.detector.detector import Detector
from earlab.core.locate.detector.verifier import verify
from earlab.core.modelfile import checked, fingerprint, model_bytes, read_model
from earlab.core.network import Network
from earlab.core.normalize import square_view
from earlab.core.outputs import write_output

NETWORKS = ("proposer", "verifier")
_HINTED = 0.05  # The least confidence that is reported where the user pointed.


@dataclass(frozen=True)
class Locator:
    """Finds ears. One image always gives one answer, and threads may share a locator."""

    cascade: Cascade
    ear_length: float  # In the pixels of the views that the cascade reads.
    starts: Array  # [5, restart], scattered round an upright ear at the centre of `near_view`.
    guide: Prior | Mapping[str, bytes]  # A prior, or the `NETWORKS` as ONNX.

    @cached_property
    def id(self) -> str:
        """A hash of the model."""
        return fingerprint(self._arrays())

    @cached_property
    def finder(self) -> Detector:
        """The networks that propose ears, if this locator has them."""
        if isinstance(self.guide, Prior):
            raise EarLabError("this locator is CPR alone, with no networks")
        return Detector(*(Network(self.guide[name]) for name in NETWORKS))

    def locate(self, image: Array, hint: Box | None = None) -> list[Ear]:
        """Return the ears in an image, best first; with `hint`, the one at that box or point."""
        return [fit.ear for fit in self.fit(image, hint)]

    def fit(self, image: Array, hint: Box | None = None) -> list[CprTrace]:
        """Return what `locate` does, with every stage kept for replay."""
        image = as_image(image)
        if not isinstance(self.guide, Prior):
            roughs = self.finder.find(image) if hint is None else self._look_at(image, hint)
            return [self._from_rough(image, rough) for rough in roughs]
        whole, size = whole_image(*image.shape[1::-1]), self.guide.view_size
        if hint is not None:
            half = (hint.bottom - hint.top) / 2
            half = half if half > 2 else whole.semi_major * self.ear_length * BORDER / size
            x, y = hint.corners().mean(axis=0)
            return [self.refit(image, Ear(x, y, half, 0.6 * half, 0))]
        views = {side: square_view(whole, size, size / BORDER, side == "right") for side in SIDES}
        return [self._best_side(image, self.guide, views, size, self.guide.starts)]

    def refit(self, image: Array, rough: Ear) -> CprTrace:
        """Snap a rough ellipse to the ear under it. Its side is kept, or decided if it has none."""
        image = as_image(image)
        if isinstance(self.guide, Prior):
            sides = [rough.side] if rough.side else SIDES
            views = {side: near_view(rough, self.ear_length, side) for side in sides}
            return self._best_side(image, self.guide, views, 2 * int(self.ear_length), self.starts)
        ear = rough
        for _ in range(3):
            ear, logit = verify(self.finder.verifier, image, [ear])[0]
        if logit < -3:  # The network sees no ear here, so its corrections mean nothing.
            ear = replace(rough, side=ear.side)
        confidence = 1 / (1 + math.exp(min(30, -logit)))
        return self._from_rough(
            image, replace(ear, side=rough.side or ear.side, confidence=confidence)
        )

    def outline(self, image: Array, ear: Ear) -> Points:
        """Return landmarks on an ear's outline, clockwise from the top."""
        image = as_image(image)
        return load_outliner().trace(image, ear, side_of(image, ear))

    def to_bytes(self) -> bytes:
        """Return the whole model as the content of one file."""
        return model_bytes("locator", self._arrays())

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the model's file. An existing file is replaced only with `force`."""
        write_output(path, self.to_bytes(), force)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the locator that a model file stored."""
        if not 4 <= (length := float(arrays["ear_length"])) <= 256:
            raise EarLabError(f"is damaged: its ears are {length} pixels long")
        cascade, starts = Cascade.from_arrays(arrays), checked(arrays, "starts", 5, None)
        if NETWORKS[0] not in arrays:
            return cls(cascade, length, starts, Prior.from_arrays(arrays))
        locator = cls(cascade, length, starts, {name: arrays[name].tobytes() for name in NETWORKS})
        _ = locator.finder  # A damaged network is refused now, with the file's name.
        return locator

    def _arrays(self) -> dict[str, Array]:
        if isinstance(self.guide, Prior):
            guide = self.guide.arrays()
        else:
            guide = {name: np.frombuffer(onnx, np.uint8) for name, onnx in self.guide.items()}
        length = np.array(self.ear_length, np.float32)
        return {**self.cascade.arrays(), **guide, "ear_length": length, "starts": self.starts}

    def _look_at(self, image: Image, hint: Box) -> list[Ear]:
        """Search closely round a box, or ever wider round a point, with less doubt than usual."""
        centre, reach = hint.corners().mean(axis=0), float(np.ptp(hint.corners(), axis=0).max())
        found = []
        for half in [0.8 * reach] if reach > 8 else 40 * 2.5 ** np.arange(6):
            left, top = np.maximum(0, centre - half).astype(int).tolist()
            right, bottom = np.maximum(0, centre + half).astype(int).tolist()
            if (part := image[top:bottom, left:right]).size:
                for seen in self.finder.find(np.ascontiguousarray(part), _HINTED):
                    ear = replace(seen, cx=seen.cx + left, cy=seen.cy + top)
                    clicked = np.hypot(*ear.to_frame(centre)) < 1.3
                    if clicked or (reach > 8 and polygon_dice(ear.corners(), hint.corners()) > 0):
                        found.append(ear)
            if part.shape == image.shape:
                break
        return [max(found, key=lambda ear: ear.confidence)] if found else []

    def _from_rough(self, image: Image, rough: Ear) -> CprTrace:
        to_image = near_view(rough, self.ear_length, rough.side)
        size = 2 * int(self.ear_length)
        starts = self.starts.copy()
        starts[4] *= rough.semi_minor / rough.semi_major / starts[4].mean()
        view = prepare_view(resample(image, to_image, size, size), self.ear_length)
        poses, winner, ellipse, _ = self.cascade.settle(view, starts)
        ear = Ear.of(ellipse, rough.side, rough.confidence)
        return CprTrace(ear.transformed(to_image), rough, winner, self.cascade, poses, to_image)

    def _best_side(
        self, image: Image, prior: Prior, views: Mapping[Side, Array], size: int, starts: Array
    ) -> CprTrace:
        """Run CPR for each side, and keep the one whose restarts agree on something ear-like."""
        scored = []
        for side, to_image in views.items():
            view = prepare_view(resample(image, to_image, size, size), self.ear_length)
            poses, winner, ellipse, density = self.cascade.settle(view, starts)
            ear = Ear.of(ellipse, side, density)
            start = Ear.of(np.median(to_ellipses(starts), axis=0), side).transformed(to_image)
            fit = CprTrace(ear.transformed(to_image), start, winner, self.cascade, poses, to_image)
            scored.append((appearance(view, ear) @ prior.look + 0.4 * density, fit))
        return max(scored, key=lambda pair: pair[0])[1]


def near_view(rough: Ellipse, ear_length: float, side: Side | None) -> Array:
    """Return the map to the image from a square, two ears wide, that shows an upright left ear."""
    return square_view(rough, 2 * int(ear_length), ear_length, side == "right")


def side_of(image: Image, ear: Ear) -> Side:
    """Return an ear's own side or, if it was labelled with none, what the shipped locator sees."""
    return ear.side or verify(_shipped().finder.verifier, image, [ear])[0].ear.side or "left"


def with_side(image: Image, ear: Ear) -> Ear:
    """Return the ear with its `side_of`. A right ear is matched mirrored, so it needs one."""
    return replace(ear, side=side_of(image, ear))


def load_locator(path: PathLike | None = None) -> Locator:
    """Read a locator's file, or return the shipped one."""
    return _shipped() if path is None else read_model(path, "locator", Locator.from_arrays)


@cache
def _shipped() -> Locator:
    return load_locator(shipped("resources") / "models" / "locator.npz")


def locate(
    image: Array, model: PathLike | Locator | None = None, hint: Box | None = None
) -> list[Ear]:
    """Return the ears in a grey or RGB image, best first; the list is empty if there is none.

    Parameters
    ----------
    model
        A trained locator or its file, in place of the shipped one.
    hint
        Where to look: a box round the ear, or a box of no size on it.
    """
    return (model if isinstance(model, Locator) else load_locator(model)).locate(image, hint)
