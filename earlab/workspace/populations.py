"""A workspace's reference populations. Each is one file in ``populations/``, named by its hash."""

import hashlib
import json
import re
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike, write_atomically
from earlab.core.likelihood.normalisation import DescribedPopulation
from earlab.core.likelihood.population import LEAST_PEOPLE, MAX_BYTES, Population
from earlab.core.match import Template, WorkspaceMatcher
from earlab.core.modelfile import checked, model_bytes, read_model
from earlab.core.progress import Progress, silent
from earlab.core.sample import Sample
from earlab.core.wording import counted
from earlab.workspace.population_sources import Skipped, gather_ears

if TYPE_CHECKING:
    from earlab.workspace import Workspace

_TEMPLATES = "population templates"
_SETTING = "population"
_ID = re.compile(r"[0-9a-f]{64}")


class Populations:
    """The population that a workspace's ratios use, and earlier ones, kept to replay results."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._store = workspace, workspace.store
        self._folder = workspace.folder / "populations"
        self._lock = threading.Lock()
        self._described: tuple[tuple[str, str], DescribedPopulation] | None = None

    def current_id(self) -> str | None:
        """Return the hash of the population in use, without reading its file."""
        population_id: str | None = self._store.setting(_SETTING)
        return population_id

    def current(self) -> Population | None:
        """Return the population in use, if there is one."""
        if not (population_id := self.current_id()):
            return None
        if not (population := self.get(population_id)):
            cause = "the reference population's file is missing: restore it, or freeze another"
            raise FileError(self._file(population_id), cause)
        return population

    def get(self, population_id: str) -> Population | None:
        """Return the population with this hash, or None if it is not here."""
        if not (_ID.fullmatch(population_id) and (path := self._file(population_id)).is_file()):
            return None
        status = path.stat()
        return _read(path, status.st_mtime_ns, status.st_size)

    def freeze(
        self,
        source: PathLike | Iterable[Sample] | None,
        description: str,
        adopt: bool = True,
        progress: Progress = silent,
        skipped: Skipped | None = None,
    ) -> Population:
        """Make a population of other people's ears, photographed as the references were.

        Parameters
        ----------
        source
            A manifest, a folder, samples, another workspace's gallery, or None for this one's.
            If it names no subjects, each image is taken to show another person.
        description
            Who the people are, in a sentence. It is shown with every ratio.
        adopt
            Whether this workspace's ratios use it from now on.
        skipped
            Hears of each image that could not be used.
        """
        if not (description := " ".join(description.split())):
            raise EarLabError("say who the people are: the description is shown with every ratio")
        ears = gather_ears(self._workspace, source, progress, skipped)
        if (people := len({ear.subject for ear in ears})) < LEAST_PEOPLE:
            raise EarLabError(
                f"a reference population needs the ears of {LEAST_PEOPLE} or more people, "
                f"and only {people} had an ear that could be used"
            )
        population = Population.freeze(description, ears)
        self.keep(population)
        self.described(population, self._workspace.matcher(), progress)
        if adopt:
            self.adopt(population)
        return population

    def keep(self, population: Population) -> None:
        """Store a population, such as one that came with a case, without putting it to use."""
        if self._store.read_only:
            raise FileError(self._folder, "cannot be changed, as the workspace is read-only")
        write_atomically(self._file(population.id), population.data)

    def adopt(self, population: Population | None) -> None:
        """Use a population for new comparisons; with None, the matcher's cohort stands in."""
        if population and not self._file(population.id).is_file():
            self.keep(population)
        self._store.set_setting(_SETTING, population.id if population else None)

    def described(
        self, population: Population, matcher: WorkspaceMatcher, progress: Progress = silent
    ) -> DescribedPopulation:
        """Return a population as a matcher sees it. Its templates are only a cache."""
        key = population.id, matcher.id
        with self._lock:
            if self._described and self._described[0] == key:
                return self._described[1]
            path = self._folder / f"{population.id}-{matcher.id}.npz"
            if not (described := _read_templates(path, matcher, population)):
                described = DescribedPopulation.describe(matcher, population, progress)
                if not self._store.read_only and self._file(population.id).is_file():
                    with suppress(FileError):
                        write_atomically(path, _templates_bytes(described))
            self._described = key, described
            return described

    def known_as(self, parties: Iterable[str]) -> set[str]:
        """Add, to names and photos' hashes, the others that the gallery has of those people."""
        parties = set(parties)
        rows = self._store.rows(
            "SELECT subject, sha256 FROM gallery WHERE subject IN (SELECT value FROM json_each(:p))"
            " OR subject IN"
            " (SELECT subject FROM gallery WHERE sha256 IN (SELECT value FROM json_each(:p)))",
            {"p": json.dumps(list(parties))},
        )
        return parties.union(*rows)

    def remove_subjects(self, parties: Iterable[str]) -> list[str]:
        """Take people out of every population for good, and say what was done.

        A frozen population cannot change, so each that holds one of them is deleted. The one in
        use is frozen again without them, under a new hash.

        Parameters
        ----------
        parties
            The people's names, and the SHA-256 of their photos, which finds them under other names.
        """
        parties, notes = list(parties), []
        for path in sorted(self._folder.glob("*.zip")):
            try:
                population = self.get(path.stem)
            except FileError as error:
                notes.append(f"A population could not be checked for them: {error}.")
                continue
            if population and (places := population.places_of(parties)):
                notes.append(self._remove(population, places))
        _read.cache_clear()
        self._described = None
        return notes

    def _remove(self, population: Population, places: set[int]) -> str:
        gone = {population.subjects[place] for place in places}
        people = counted(len(gone), "deleted person", "deleted people")
        note = (
            f"The reference population {population.id[:16]} held {people} and has been removed, so "
            "ratios that rest on it can no longer be replayed here."
        )
        if population.id == self.current_id():
            rest = [ear for ear in population.ears if ear.subject not in gone]
            if len(population.subjects) - len(gone) >= LEAST_PEOPLE:
                successor = Population.freeze(population.description, rest)
                self.adopt(successor)
                note += f" The others were frozen again as {successor.id[:16]}."
            else:
                self.adopt(None)
                note += f" Fewer than {LEAST_PEOPLE} people were left, so make a new one."
        for path in self._folder.glob(f"{population.id}*"):
            try:
                path.unlink()
            except OSError as error:
                raise FileError(path, f"cannot be deleted: {error.strerror}") from error
        return note

    def _file(self, population_id: str) -> Path:
        return self._folder / f"{population_id}.zip"


@lru_cache(2)
def _read(path: Path, modified_ns: int, size: int) -> Population:
    """Read a population's file, again whenever its time or its size has changed."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES)
    except OSError as error:
        raise FileError(path, error.strerror or "cannot be read") from error
    if hashlib.sha256(data).hexdigest() != path.stem:
        raise FileError(path, "this reference population has changed since it was frozen")
    try:
        return Population.from_bytes(data)
    except EarLabError as error:
        raise FileError(path, str(error)) from error


def _read_templates(
    path: Path, matcher: WorkspaceMatcher, population: Population
) -> DescribedPopulation | None:
    def build(arrays: Mapping[str, Array]) -> DescribedPopulation:
        templates = [Template.from_bytes(row.tobytes()) for row in arrays["templates"]]
        appearances = checked(arrays, "appearances", len(population.ears), None)
        return DescribedPopulation(matcher, population, templates, appearances)

    try:
        return read_model(path, _TEMPLATES, build)
    except FileError:
        return None


def _templates_bytes(described: DescribedPopulation) -> bytes:
    rows = [np.frombuffer(template.to_bytes(), np.uint8) for template in described.templates]
    arrays = {"templates": np.array(rows), "appearances": described.appearances}
    return model_bytes(_TEMPLATES, arrays)
