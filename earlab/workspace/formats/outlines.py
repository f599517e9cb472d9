"""Ear outlines for training landmarks: a CSV file of ``image`` and ``outline`` (x y pairs)."""

import csv
import io
from pathlib import Path

import numpy as np

from earlab.core.arrays import Points
from earlab.core.errors import FileError
from earlab.workspace.formats.common.text import read_text


def read_outlines(path: Path) -> dict[Path, Points]:
    """Return each image's outline."""
    rows = csv.DictReader(io.StringIO(read_text(path)))
    try:
        return {
            (path.parent / row["image"]).resolve(): np.array(row["outline"].split(), float).reshape(
                -1, 2
            )
            for row in rows
        }
    except (AttributeError, KeyError, TypeError, ValueError, csv.Error) as error:
        cause = f"line {rows.line_num}: expected the columns image and outline, with x y pairs"
        raise FileError(path, cause) from error
