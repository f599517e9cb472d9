"""The public image sets, and printing a figure for a whole set and for its untuned half."""

import argparse
import csv
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from earlab.core.geometry import Box, Ear, polygon_dice
from earlab.core.parallel import in_threads
from earlab.core.sample import Sample
from earlab.training.splits import is_held_out
from earlab.workspace.formats.manifest import read_manifest

Item = TypeVar("Item")
Result = TypeVar("Result")


def data_folder() -> Path:
    """Return the folder that ``--data`` names."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, required=True, help="the folder of image sets")
    return Path(parser.parse_args().data)


def read_set(data: Path, name: str) -> list[Sample]:
    """Return the rows of a set's manifest."""
    return read_manifest(data / name / "manifest.csv")


def unseen_london(data: Path) -> list[Sample]:
    """Return the labelled photos of the London people that no shipped model learnt from."""
    return [row for row in read_set(data, "london") if is_held_out(row) and row.ear]


def wild_boxes(data: Path) -> list[tuple[Path, Box]]:
    """Return the web photos, each with its one marked ear. The 1st, 3rd... were tuned on."""
    with (data / "wild" / "boxes.csv").open(encoding="utf-8", newline="") as file:
        return [
            (data / "wild" / row["image"], Box(*(float(row[edge]) for edge in Box._fields)))
            for row in csv.DictReader(file)
        ]


def box_dice(box: Box, ear: Ear) -> float:
    """Return the Dice overlap of a box with an ear's tight box."""
    return polygon_dice(box.corners(), ear.box().corners())


def is_even(samples: Sequence[Sample]) -> list[bool]:
    """Mark the people on whom no setting was chosen."""
    return [int(sample.subject or 1) % 2 == 0 for sample in samples]


def each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map on all cores."""
    return list(in_threads(work, items))


def show(what: str, target: object, measured: object) -> None:
    """Print one row of a table."""
    print(f"{what:<66}{target!s:>10}   {measured}", flush=True)


def show_share(
    what: str, target: object, hits: Sequence[bool], untuned: Sequence[bool] | None = None
) -> None:
    """Print a percentage, for all and for the untuned half."""
    half = f" (even half {100 * np.mean(np.array(hits)[list(untuned)]):.1f})" if untuned else ""
    show(what, target, f"{100 * np.mean(hits):.1f}% of {len(hits)}{half}")
