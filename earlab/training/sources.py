"""What the shipped models learn from, and the folder where a recipe keeps its finished steps."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.torch import load, save
from torch import nn

from earlab.core.arrays import Image, Points
from earlab.core.files import write_atomically
from earlab.core.geometry import Ear
from earlab.core.progress import Progress, Step
from earlab.core.sample import Sample
from earlab.training.render.training import training_ears

RENDERED_PEOPLE = 1500


@dataclass(frozen=True, slots=True)
class Sources:
    """Photos that are fit to ship, their labelled outlines, and the head mesh to render."""

    samples: Sequence[Sample]
    outlines: Mapping[Path, Points]
    mesh: Path
    work: Path
    effort: float = 1.0  # Scales every step's length, for a quick trial of a recipe.

    def scaled(self, count: int) -> int:
        """Return a number of steps or examples at this `effort`."""
        return max(20, round(count * self.effort))

    def rendered_people(self, progress: Progress) -> list[list[tuple[Image, Ear]]]:
        """Return each rendered person's views of a left ear."""
        path, count = self.work / "ears.npz", self.scaled(RENDERED_PEOPLE)
        if not path.exists():
            people = []
            for views in training_ears(self.mesh, range(count)):
                people.append((views.images, views.ellipses))
                progress(Step("Rendering ears", len(people), count))
            buffer, (images, ellipses) = io.BytesIO(), zip(*people, strict=True)
            np.savez(buffer, images=images, ellipses=ellipses)
            write_atomically(path, buffer.getvalue())
        with np.load(path) as file:
            return [_views(*pair) for pair in zip(file["images"], file["ellipses"], strict=True)]

    def step(self, name: str, net: nn.Module, train: Callable[[], None]) -> None:
        """Run `train` and keep the network's weights, or take them from an earlier run."""
        path = self.work / f"{name}.safetensors"
        if path.exists():
            net.load_state_dict(load(path.read_bytes()))
        else:
            train()
            write_atomically(path, save({k: v.contiguous() for k, v in net.state_dict().items()}))


def _views(images: Iterable[Image], ellipses: Iterable[Points]) -> list[tuple[Image, Ear]]:
    return [(image, Ear.of(row, "left")) for image, row in zip(images, ellipses, strict=True)]
