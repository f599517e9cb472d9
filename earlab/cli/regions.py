"""What `normalize` and `describe` share: from photos or a manifest, to files for each ear."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from earlab.cli.ears import describe_ear, list_images
from earlab.cli.output import UsageError, note, print_each, say, say_json
from earlab.core.arrays import Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.geometry import Ear, Ellipse, Side
from earlab.core.imaging.load import load_image
from earlab.core.locate import load_locator
from earlab.core.locate.selection import EarSelection, select_ear
from earlab.core.outputs import check_outputs, write_outputs
from earlab.core.sample import Sample
from earlab.core.wording import counted
from earlab.workspace.executors import in_order

Render = Callable[[Image, Ear | None, Sequence[str]], Sequence[bytes]]
"""From a photo, its ear and the outputs' suffixes, to the outputs' contents."""

_BASES = {
    "ellipse": "as given",
    "hint": "the one at the row's hint",
    "side": "the one of that side",
    "only": "the only one found",
    "dominant": "plainly the largest",
    "one head": "the better seen of the head's two",
}
_FILE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".npy", ".npz", ".png", ".tif", ".webp")


class Output(NamedTuple):
    """A file that the user named or, for many ears, a folder of files with that `suffix`."""

    path: Path
    suffix: str


@dataclass(frozen=True)
class EarJob:
    """A command's choices. `inputs` are the files that it reads besides the photos."""

    source: str
    outputs: Sequence[Output]
    model: Path | None
    side: Side | None
    force: bool
    as_json: bool
    ellipse: Ellipse | None = None
    whole: bool = False
    inputs: Sequence[Path] = ()

    def run(self, render: Render, advice: str) -> int:
        """Write each ear's files, say which ear it was, and return the exit status.

        `advice` follows the message that one photo shows no ear.
        """
        if many := names_many(self.source):
            tasks = self._plan()
        else:
            sample = Sample(Path(self.source), side=self.side, ellipse=self.ellipse)
            tasks = [(sample, [output.path for output in self.outputs])]
        inputs: list[str | Path] = [self.source, *self.inputs, *filter(None, [self.model])]
        inputs += [sample.image for sample, _ in tasks]
        check_outputs([path for _, paths in tasks for path in paths], self.force, inputs)
        locator, missed = None if self.whole else load_locator(self.model), []

        def write(task: tuple[Sample, list[Path]]) -> tuple[EarSelection | None, list[Path]]:
            sample, paths = task
            image = load_image(sample.image)
            chosen = select_ear(sample, image, locator) if locator else None
            if chosen and not chosen.ear:
                if many:
                    return chosen, []
                raise FileError(sample.image, _refusal(chosen, advice))
            contents = render(image, chosen.ear if chosen else None, [x.suffix for x in paths])
            if many:
                for path in paths:
                    _make_folder(path.parent)
            write_outputs(dict(zip(paths, contents, strict=True)), self.force)
            return chosen, paths

        def show(image: str, written: tuple[EarSelection | None, list[Path]]) -> None:
            if not written[1]:
                missed.append(image)
            _say_written(image, *written, self.as_json)

        images = [str(sample.image) for sample, _ in tasks] if many else [self.source]
        status = print_each(images, in_order(write, tasks), show, "Writing", self.as_json)
        if missed:
            note(f"Nothing was written for {counted(len(missed), 'image')} with no clear ear.")
        return status

    def _plan(self) -> list[tuple[Sample, list[Path]]]:
        """Return each sample with its outputs, which keep its sub-folders and its name."""
        if self.ellipse:
            raise UsageError("--ellipse is for one photo: give many ellipses in a manifest")
        for folder, _ in self.outputs:
            if folder.is_file() or (
                folder.suffix.lower() in _FILE_SUFFIXES and not folder.exists()
            ):
                raise UsageError(f"many images give many files: name a folder, and not {folder}")
        samples, root = self._samples()
        tasks, taken = [], set()
        for sample in samples:
            stem = name = Path(os.path.relpath(sample.image, root)).with_suffix("").as_posix()
            copy = 1
            while name.casefold() in taken:  # A second ear, or another kind of file.
                copy += 1
                name = f"{stem}-{copy}"
            taken.add(name.casefold())
            tasks.append((sample, [folder / f"{name}{suffix}" for folder, suffix in self.outputs]))
        return tasks

    def _samples(self) -> tuple[list[Sample], Path]:
        """Return a folder's or a manifest's samples, and the folder that holds them all."""
        source = Path(self.source)
        if source.is_dir():
            # What an earlier run wrote inside the folder is no photo.
            written = {output.path.resolve() for output in self.outputs}
            written = {folder for folder in written if source.resolve() in folder.parents}
            images = map(Path, list_images([source]))
            photos = [image for image in images if written.isdisjoint(image.resolve().parents)]
            return [Sample(image, side=self.side) for image in photos], source
        from earlab.workspace.formats.manifest import read_manifest

        if self.side:
            raise UsageError("--side is for photos: a manifest has a column for it")
        samples = read_manifest(source)
        folders = [os.path.abspath(sample.image.parent) for sample in samples]  # noqa: PTH100
        return samples, Path(os.path.commonpath(folders)) if folders else source.parent


def names_many(source: str) -> bool:
    """Return whether an argument is a folder or a manifest."""
    is_folder = os.path.isdir(source)  # noqa: PTH112 (`is_dir` raises where access is denied)
    return is_folder or source.lower().endswith((".csv", ".tsv"))


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise EarLabError(f"cannot make the folder {folder}: {error.strerror}") from error


def _refusal(chosen: EarSelection, advice: str) -> str:
    if not chosen.found:
        return f"{chosen.problem}, so nothing was written: {advice}"
    found = "".join(f"\n  {describe_ear(ear)}" for ear in chosen.found)
    return f"{chosen.problem}. Give --side, or one of these after --ellipse:{found}"


def _say_written(image: str, chosen: EarSelection | None, paths: list[Path], as_json: bool) -> None:
    if as_json:
        ear = asdict(chosen.ear) if chosen and chosen.ear else None
        basis = chosen.basis if chosen else "whole"
        say_json({"image": image, "ear": ear, "basis": basis, "written": paths})
    elif chosen and not chosen.ear:
        say(f"{image}: {chosen.problem}")
    else:
        which = "the whole image"
        if chosen and chosen.ear:
            which = f"{describe_ear(chosen.ear)}, {_BASES[chosen.basis]}"
        say(f"{image}: {which}; wrote {' and '.join(map(str, paths))}")
