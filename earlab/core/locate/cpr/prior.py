"""What CPR needs in order to work alone: where ears lay in its training images, and which side."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ellipse
from earlab.core.imaging.warp import resample
from earlab.core.locate.cpr.cascade import Cascade
from earlab.core.modelfile import checked
from earlab.core.normalize import region_to_image
from earlab.core.progress import Progress, Step

LARGEST_VIEW = 640
BORDER = 1.15  # A view's side over that of the image in it.
_PATCH = (20, 32)
_MOST_VIEWS = 600


@dataclass(frozen=True, slots=True)
class Prior:
    """Random starts in a square view of the whole image, mirrored to show a left ear."""

    view_size: int
    starts: Array  # [5, restart]
    # Its product with an `appearance` is about 1 higher for a left ear than for a mirrored one.
    side_discriminant: Array

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the prior that `arrays` stored."""
        if not 16 <= (size := int(arrays["view_size"])) <= LARGEST_VIEW:
            raise EarLabError(f"is damaged: its view is {size} pixels wide")
        discriminant = checked(arrays, "look", _PATCH[0] * _PATCH[1])
        return cls(size, checked(arrays, "prior_starts", 5, None), discriminant)

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        size = np.array(self.view_size, np.int32)
        return {"view_size": size, "prior_starts": self.starts, "look": self.side_discriminant}


def learn_prior(cascade: Cascade, views: Array, starts: Array, progress: Progress) -> Prior:
    """Learn Fisher's discriminant between what CPR finds in views and in their mirrors."""
    views, seen = views[:_MOST_VIEWS], []
    for done, view in enumerate(views):
        for pixels in (view, np.ascontiguousarray(view[:, ::-1])):
            seen.append(appearance(pixels, Ellipse(*cascade.predict(pixels, starts).ellipse)))
        progress(Step("Learning to tell left from right", done + 1, len(views)))
    true, mirrored = np.array(seen[::2]), np.array(seen[1::2])
    gap = true.mean(axis=0) - mirrored.mean(axis=0)
    spread = np.cov(true.T) + np.cov(mirrored.T) + 2 / len(gap) * np.eye(len(gap))
    direction = np.linalg.solve(spread, gap)
    return Prior(views.shape[1], starts, (direction / (direction @ gap + 1e-9)).astype(np.float32))


def whole_image(width: int, height: int) -> Ellipse:
    """Return the upright circle that spans an image's longer side."""
    return Ellipse(width / 2, height / 2, max(width, height) / 2, max(width, height) / 2, 0)


def appearance(view: Image, ellipse: Ellipse) -> Array:
    """Return a small picture of an ear as a unit vector."""
    patch = resample(view, region_to_image(ellipse, *_PATCH, margin=1.15), *_PATCH)
    values = patch.ravel().astype(np.float32) - np.float32(patch.mean())
    unit: Array = values / (np.linalg.norm(values) + 1e-6)
    return unit
