"""Reading the features or scores that another program gave for a set of samples."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.evaluate.identification import MAX_SCORES
from earlab.core.evaluate.precomputed import FeatureTable, ScoreMatrix
from earlab.core.files import PathLike
from earlab.core.sample import Sample
from earlab.workspace.formats.common.table import (
    Numbers,
    Table,
    column_key,
    find_header,
    parse_table,
    unescape_formula,
)
from earlab.workspace.formats.common.text import BLANKS, at, image_path, read_text, reading

_PAIR_COLUMNS = ("probe", "reference", "score")


def read_features(path: PathLike, samples: Sequence[Sample]) -> FeatureTable:
    """Read a feature vector for each sample.

    Parameters
    ----------
    path : path
        A ``.npy`` array with a row for each sample, in order; or a CSV file with the column
        ``image``, whose other columns are the values.
    samples : sequence of Sample
    """
    path = Path(path)
    with reading(path):
        if path.suffix.lower() == ".npy":
            return FeatureTable(samples, _read_array(path), path.stem)
        table = parse_table(read_text(path), "image")
        places, _, values = _rows_by_image(table, _SampleFinder(samples, path.parent))
        vectors = np.zeros((len(samples), values.shape[1]))
        vectors[places] = values
        return FeatureTable(samples, vectors, path.stem)


def read_scores(path: PathLike, samples: Sequence[Sample]) -> ScoreMatrix:
    """Read a score for pairs of samples. A higher score is more alike.

    Parameters
    ----------
    path : path
        A square ``.npy`` array in the samples' order; a CSV file with the columns ``probe``,
        ``reference`` and ``score``; or one with the column ``image`` and a column for each
        reference image.
    samples : sequence of Sample
    """
    path = Path(path)
    with reading(path):
        if len(samples) ** 2 > MAX_SCORES:
            raise EarLabError(
                f"a matrix for {len(samples):,} samples is over {MAX_SCORES:,} scores"
            )
        if path.suffix.lower() == ".npy":
            return ScoreMatrix(samples, _read_array(path), path.stem)
        text, finder = read_text(path), _SampleFinder(samples, path.parent)
        scores = np.full((len(samples), len(samples)), np.nan)
        if find_header(text, "probe"):
            _fill_pairs(scores, parse_table(text, "probe"), finder)
        else:
            rows, names, values = _rows_by_image(parse_table(text, "image"), finder)
            scores[np.ix_(rows, [finder.place(name) for name in names])] = values
        return ScoreMatrix(samples, scores, path.stem)


class _SampleFinder:
    """Finds the sample that a name means: by its path from the file, or by how its path ends."""

    def __init__(self, samples: Sequence[Sample], folder: Path) -> None:
        self._folder = folder
        self._paths = [Path(os.path.realpath(sample.image)) for sample in samples]
        self._by_name: dict[str, list[int]] = defaultdict(list)
        for place, sample in enumerate(samples):
            self._by_name[sample.image.name].append(place)
        self._known: dict[str, int] = {}

    def place(self, name: str) -> int:
        if name not in self._known:
            self._known[name] = self._find(unescape_formula(name))
        return self._known[name]

    def _find(self, name: str) -> int:
        ending = Path(name.replace("\\", "/")).parts
        whole = Path(os.path.realpath(image_path(self._folder, name)))
        named = self._by_name[whole.name]
        found = [place for place in named if self._paths[place] == whole]
        found = found or [p for p in named if self._paths[p].parts[-len(ending) :] == ending]
        if not found:
            raise EarLabError(f"{name!r} is not among the samples' images")
        if len(found) > 1:
            raise EarLabError(
                f"{name!r} could mean {len(found)} samples: give more of its path or, if the "
                "image has two ears, use a .npy file"
            )
        return found[0]


def _rows_by_image(table: Table, finder: _SampleFinder) -> tuple[list[int], list[str], Array]:
    """Return each row's sample, the other columns' names, and their numbers; NaN where blank."""
    keys = [column_key(name) for name in table.columns]
    image = keys.index("image")
    # A spreadsheet's nameless index, or a manifest's subject, would count as a feature.
    others = [n for n, key in enumerate(keys) if key not in ("image", "", "subject", "side")]
    numbers = Numbers(cells[column] for _, cells in table.rows for column in others)
    places: dict[int, int] = {}
    values = np.empty((len(table.rows), len(others)))
    for row, (line, cells) in enumerate(table.rows):
        with at(f"line {line}"):
            place = finder.place(cells[image])
            if place in places:
                raise EarLabError(f"{cells[image]!r} is on line {places[place]} too")
            places[place] = line
            values[row] = [_number(numbers, cells[n], table.columns[n]) for n in others]
    if not values.size:
        raise EarLabError("there are no numbers under the header")
    return list(places), [table.columns[column] for column in others], values


def _fill_pairs(scores: Array, table: Table, finder: _SampleFinder) -> None:
    keys = [column_key(name) for name in table.columns]
    if lacking := [name for name in _PAIR_COLUMNS if name not in keys]:
        raise EarLabError(f"there is no column named {lacking[0]!r}")
    probe, reference, score = (keys.index(name) for name in _PAIR_COLUMNS)
    numbers = Numbers(cells[score] for _, cells in table.rows)
    for line, cells in table.rows:
        with at(f"line {line}"):
            pair = finder.place(cells[probe]), finder.place(cells[reference])
            value = _number(numbers, cells[score], "score")
            if np.isfinite(scores[pair]) and scores[pair] != value:
                raise EarLabError("this pair has another score on an earlier line")
            scores[pair] = value


def _number(numbers: Numbers, cell: str, name: str) -> float:
    return np.nan if cell.casefold() in BLANKS else numbers.read(cell, name)


def _read_array(path: Path) -> Array:
    try:
        # Mapped, so that a header that claims a huge shape allocates nothing.
        array: Array = np.load(path, mmap_mode="r", allow_pickle=False)
        return np.array(array, np.float64)
    except OSError as error:
        raise EarLabError(error.strerror or "cannot be read") from error
    except (ValueError, TypeError, EOFError) as error:
        raise EarLabError("not a .npy file of numbers") from error
