"""The side files of a YOLO set, which name its classes and keypoints."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from earlab.core.errors import EarLabError
from earlab.workspace.formats.common.text import MAX_NESTING, TOO_DEEP, read_text, reading

SETTINGS_FILE = "data.yaml"
MAX_SETTINGS_BYTES = 100_000
_LISTS = ("classes.txt", "*.names", "_darknet.labels")  # LabelImg's, Darknet's and Roboflow's.
_MINOR_END = re.compile(r"(?<=minor_)c?cw$")


class Settings(NamedTuple):
    """What a set says of its rows.

    Attributes
    ----------
    names, point_names : mapping
        Each class's name, and the names of its keypoints, by the class's number.
    keypoint_shape : (int, int), optional
        In a pose set, how many keypoints follow a box, and how many numbers each has.
    """

    names: Mapping[str, str] = {}
    keypoint_shape: tuple[int, int] | None = None
    point_names: Mapping[str, Sequence[str]] = {}


def find_settings(folder: Path) -> Settings:
    """Return the settings for the label files in a folder.

    They are in that folder or, if it is in a data set's ``labels``, in one up to the set's own.
    """
    folders = [folder, *folder.parents]
    depth = next((i + 1 for i, x in enumerate(folders) if x.name.casefold() == "labels"), 0)
    reach = depth + 2 if depth else 1  # Some sets have train/labels.
    if re.fullmatch(r"obj(_\w+_data)?", folder.name):  # Darknet's layout, which CVAT writes.
        reach = 2
    for parent in folders[:reach]:
        for path in (path for name in ("*.y*ml", *_LISTS) for path in sorted(parent.glob(name))):
            with reading(path):
                text = read_text(path, MAX_SETTINGS_BYTES)
                found = parse_settings(text) if path.match("*.y*ml") else _parse_list(text)
            if found.names or found.keypoint_shape:
                return found
    return Settings()


def parse_settings(text: str) -> Settings:
    """Return the settings in a set's YAML file."""
    if not re.search(r"""(^|[{,])\s*["']?(names|kpt_shape)["']? *:""", text, re.MULTILINE):
        return Settings()
    settings = _load_yaml(text)
    names = _by_number(settings.get("names", {}))
    if not (isinstance(names, dict) and all(isinstance(name, str) for name in names.values())):
        raise EarLabError("'names' should list the classes")
    if "kpt_shape" not in settings:
        return Settings(names)
    match settings["kpt_shape"]:
        case [str(count), "2" | "3" as width] if count.isdecimal() and len(count) < 6:
            shape = int(count), int(width)
        case _:
            raise EarLabError("'kpt_shape' should be the number of keypoints, and then 2 or 3")
    listed = settings.get("kpt_names")
    if isinstance(listed, list):
        listed = dict.fromkeys(names, listed)
    numbers = {name: number for number, name in names.items()}
    point_names = {
        numbers.get(key, key): points
        for key, points in (listed.items() if isinstance(listed, dict) else ())
        if isinstance(points, list) and all(isinstance(point, str) for point in points)
    }
    return Settings(names, shape, point_names)


def format_settings(classes: Sequence[str], point_names: Sequence[str] = ()) -> str:
    """Return a set's YAML file, without its splits."""
    settings: dict[str, object] = {"names": dict(enumerate(classes))}
    if point_names:
        settings["kpt_shape"] = [len(point_names), 3]
        # A mirror swaps the ends of the minor axis. Every other point stays what it is.
        order = list(range(len(point_names)))
        ends = [index for index in order if _MINOR_END.search(point_names[index])]
        for index, opposite in zip(ends, reversed(ends), strict=True):
            order[index] = opposite
        settings["flip_idx"] = order
        settings["kpt_names"] = {index: list(point_names) for index in range(len(classes))}
    return yaml.safe_dump(settings, allow_unicode=True, sort_keys=False)


def _parse_list(text: str) -> Settings:
    return Settings({str(index): name.strip() for index, name in enumerate(text.splitlines())})


def _by_number(names: Any) -> Any:
    return {str(i): name for i, name in enumerate(names)} if isinstance(names, list) else names


def _load_yaml(text: str) -> dict[str, Any]:
    try:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise EarLabError(TOO_DEEP)
        settings = yaml.load(text, yaml.BaseLoader)  # It builds only text, lists and mappings.
    except yaml.YAMLError as error:
        raise EarLabError(f"not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(settings, dict):
        raise EarLabError("'names' should list the classes")
    return settings
