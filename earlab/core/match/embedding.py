"""A user's own ONNX network, which maps a picture of an ear to a vector, as a matcher."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, unit
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.geometry import Ear
from earlab.core.imaging.load import to_grey
from earlab.core.imaging.warp import resample, shrink
from earlab.core.match.template import Template
from earlab.core.match.vectors import VectorMatcher
from earlab.core.modelfile import (
    MAX_BYTES,
    fingerprint,
    model_bytes,
    read_settings,
    settings_array,
)
from earlab.core.network import Network
from earlab.core.normalize import region_to_image
from earlab.core.outputs import write_output

MAX_LENGTH = 4096
MAX_SIDE = 1024
METADATA_KEY = "earlab"


@dataclass(frozen=True, slots=True)
class EmbeddingInput:
    """What a network expects: float32 ``[1, channel, row, col]``, grey or RGB.

    Parameters
    ----------
    size : (width, height), optional
        The ear is stretched to this, in pixels. Without it, the graph's own input size is used.
    mean, std : float, or one for each channel
        Pixels from 0 to 1 become ``(pixel - mean) / std``.
    margin : float
        1.2 shows a fifth more around the ear.
    mirror : bool
        Mirror right ears, so that the network sees only left ones.
    """

    size: tuple[int, int] | None = None
    mean: float | Sequence[float] = 0.0
    std: float | Sequence[float] = 1.0
    margin: float = 1.0
    mirror: bool = False


class EmbeddingMatcher(VectorMatcher):
    """Compares a network's vectors by their cosine. It can be a workspace's matcher.

    Parameters
    ----------
    onnx : bytes
        A graph that holds its own weights.
    stated : EmbeddingInput, optional
        Without it, the input is read as JSON from the graph's metadata entry ``earlab``.
    """

    family = "embedding"

    def __init__(self, onnx: bytes, stated: EmbeddingInput | None = None) -> None:
        self._network = Network(onnx)
        shape = self._network.input_shape
        if len(shape) != 4 or shape[1] not in (1, 3):
            raise EarLabError(
                f"its input has the shape {shape}, not [1, 1 or 3 channels, height, width]"
            )
        self._grey = shape[1] == 1
        try:
            stated = stated or EmbeddingInput(
                **json.loads(self._network.metadata.get(METADATA_KEY, "{}"))
            )
            self._size = _input_size(stated, shape)
            self.input = _checked(replace(stated, size=self._size), 1 if self._grey else 3)
        except (TypeError, ValueError, RecursionError) as error:
            raise EarLabError(f"its stated input cannot be used: {error}") from error
        length = self.features(np.full((8, 8), 128, np.uint8), None).size
        if not 1 < length <= MAX_LENGTH:
            raise EarLabError(f"it gives {length:,} values for an ear, not 2 to {MAX_LENGTH:,}")

    @cached_property
    def id(self) -> str:
        """A hash of the graph and its stated input."""
        return fingerprint(self.arrays())

    def features(self, image: Image, ear: Ear | None) -> Array:
        """Return the network's vector for an ear or, with None, for the whole image."""
        if ear is None:
            region = shrink(image, *self._size)
        else:
            to_image = region_to_image(ear, *self._size, self.input.margin, self._mirrors(ear))
            region = resample(image, to_image, *self._size)
        if self._grey:
            region = to_grey(region)
        elif region.ndim == 2:
            region = cv2.cvtColor(region, cv2.COLOR_GRAY2RGB)
        pixels = (np.atleast_3d(region) / 255 - self.input.mean) / self.input.std
        return self._network(pixels.transpose(2, 0, 1)[None].astype(np.float32, order="C"))

    def template(self, image: Array, ear: Ear | None, covered: Image | None = None) -> Template:
        """Describe an ear, or with None the whole image."""
        return replace(super().template(image, ear, covered), mirrored=self._mirrors(ear))

    def mean_features(self, templates: Sequence[Template]) -> Array:
        """Return the mean of a population's vectors."""
        mean: Array = self.stack(templates).mean(axis=0)
        return mean

    def centred(self, template: Template, mean: Array) -> Template:
        """Return a template less a population's mean."""
        return replace(template, vector=unit(template.vector - mean).astype(np.float32))

    def to_bytes(self) -> bytes:
        """Return the graph and its stated input as the content of one model file."""
        return model_bytes("matcher", self.arrays())

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the model's file. An existing file is replaced only with `force`."""
        write_output(path, self.to_bytes(), force)

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        return {
            "family": np.array(self.family),
            "network": np.frombuffer(self._network.onnx, np.uint8),
            "settings": settings_array(asdict(self.input)),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the matcher that a model file stored."""
        return cls(arrays["network"].tobytes(), EmbeddingInput(**read_settings(arrays)))

    def _mirrors(self, ear: Ear | None) -> bool:
        return self.input.mirror and ear is not None and ear.side == "right"


def load_embedding(path: PathLike, stated: EmbeddingInput | None = None) -> EmbeddingMatcher:
    """Read an ONNX file as a matcher.

    Parameters
    ----------
    path : path
        A graph with one input, whose first output is the vector. It must hold its own weights.
    stated : EmbeddingInput, optional
        What the network expects, if the file's metadata does not say.
    """
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise EarLabError(f"over the limit of {MAX_BYTES:,} bytes for a model")
        return EmbeddingMatcher(Path(path).read_bytes(), stated)
    except EarLabError as error:
        raise FileError(path, str(error)) from error
    except OSError as error:
        raise FileError(path, error.strerror or "cannot be read") from error


def _input_size(stated: EmbeddingInput, shape: Sequence[int | None]) -> tuple[int, int]:
    width, height = stated.size or (shape[3], shape[2])
    if width is None or height is None:
        raise ValueError("the graph takes any size, so a size must be stated")
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise ValueError(f"each side must be from 1 to {MAX_SIDE:,} pixels")
    return int(width), int(height)


def _checked(stated: EmbeddingInput, channels: int) -> EmbeddingInput:
    """Return a statement in one form, so that equal statements give one id."""
    mean, std = (np.array(values, float).ravel() for values in (stated.mean, stated.std))
    if not {len(mean), len(std)} <= {1, channels}:
        raise ValueError("mean and std need one value, or one for each channel")
    if not (np.isfinite([*mean, *std]).all() and (std > 0).all()):
        raise ValueError("mean and std must be finite, and std above 0")
    if not 0.5 <= stated.margin <= 3:
        raise ValueError("the margin must be from 0.5 to 3")
    if not isinstance(stated.mirror, bool):
        raise ValueError("mirror must be true or false")
    mean, std = np.broadcast_to(mean, channels), np.broadcast_to(std, channels)
    return replace(stated, mean=mean.tolist(), std=std.tolist(), margin=float(stated.margin))
