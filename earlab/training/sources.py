"""What the shipped models learn from, and the folder where a recipe keeps its finished steps."""

import hashlib
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.torch import load, save
from torch import nn

import earlab
from earlab.core.arrays import Image, Points
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import write_atomically
from earlab.core.geometry import Ear
from earlab.core.locate import Locator, load_locator
from earlab.core.progress import Progress, Step
from earlab.core.sample import Sample
from earlab.training.render.training import training_ears
from earlab.training.splits import is_held_out
from earlab.workspace.formats.manifest import read_manifest
from earlab.workspace.formats.outlines import read_outlines

RENDERED_PEOPLE = 1500
_PACKAGE = Path(earlab.__file__).parent
_RECIPE_FILES = ("core/**/*.py", "training/**/*.py", "training/data/*.npz")
_LABEL_FILES = ("london/manifest.csv", "london/outlines.csv", "pointing04/manifest.csv")


@dataclass(frozen=True, slots=True)
class Sources:
    """Photos that are fit to ship, their labelled outlines, and the head mesh to render.

    Attributes
    ----------
    work : Path
        The folder for checkpoints.
    effort : float
        Scales every step's length, for a quick trial of a recipe.
    locator : Locator
        What the matcher's recipe locates ears with.
    """

    samples: Sequence[Sample]
    outlines: Mapping[Path, Points]
    mesh: Path
    work: Path
    effort: float = 1.0
    locator: Locator = field(default_factory=load_locator)

    @classmethod
    def read(
        cls, data: Path, mesh: Path, out: Path, effort: float = 1.0, locator: Path | None = None
    ) -> Self:
        """Read the sets that `prepare_sets` laid out in `data`, less the held-out people.

        Checkpoints go in a folder under `out` that is named by a hash of the code, the labels, the
        photos, the mesh, any `locator` file and the effort. A change to any of them starts afresh.
        """
        if not 0 < effort <= 100:
            raise EarLabError("the effort must be above 0 and at most 100")
        data = data.resolve()
        for name in _LABEL_FILES:
            if not (data / name).is_file():
                raise FileError(data / name, "is missing: run earlab prepare-training first")
        london = read_manifest(data / "london/manifest.csv")
        samples = [sample for sample in london if not is_held_out(sample)]
        for sample in read_manifest(data / "pointing04/manifest.csv"):
            # The two sets number their people alike.
            samples.append(replace(sample, subject=f"pointing-{sample.subject}"))
        used = {sample.image for sample in samples}
        outlines = read_outlines(data / "london/outlines.csv")
        outlines = {path: outline for path, outline in outlines.items() if path in used}
        files = [
            *(path for pattern in _RECIPE_FILES for path in sorted(_PACKAGE.glob(pattern))),
            *(data / name for name in _LABEL_FILES),
            *(sample.image for sample in samples),
            *(sorted(mesh.rglob("*.*")) if mesh.is_dir() else [mesh]),
            *([locator] if locator else []),
        ]
        work = out / f"steps-{effort:g}-{_digest(files)}"
        return cls(samples, outlines, mesh, work, effort, load_locator(locator))

    def scaled(self, count: int) -> int:
        """Return a number of steps or examples at this `effort`."""
        return max(20, round(count * self.effort))

    def rendered_people(
        self, progress: Progress, people: int = RENDERED_PEOPLE, views: int = 8
    ) -> list[list[tuple[Image, Ear]]]:
        """Return each rendered person's views of a left ear."""
        count = self.scaled(people)
        path = self.work / f"ears-{count}x{views}.npz"
        if not path.exists():
            images, ellipses = [], []
            for rendered in training_ears(self.mesh, range(count), views):
                images.append(rendered.images)
                ellipses.append(rendered.ellipses)
                progress(Step("Rendering ears", len(images), count))
            buffer = io.BytesIO()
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


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        try:
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        except OSError as error:
            raise FileError(path, error.strerror or "cannot be read") from error
    return digest.hexdigest()[:12]


def _views(images: Iterable[Image], ellipses: Iterable[Points]) -> list[tuple[Image, Ear]]:
    return [(image, Ear.of(row, "left")) for image, row in zip(images, ellipses, strict=True)]
