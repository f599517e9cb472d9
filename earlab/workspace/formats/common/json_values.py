"""Reading JSON whose structure may be anything, with messages that name the place at fault."""

import json
from collections.abc import Callable, Iterable, Mapping
from reprlib import repr as brief
from typing import Any, TypeVar

from earlab.core.errors import EarLabError
from earlab.workspace.formats.common.text import MAX_NESTING, TOO_DEEP, at, number

_KINDS = {dict: "an object", list: "a list", str: "text"}

Result = TypeVar("Result")
Kind = TypeVar("Kind", dict[str, Any], list[Any], str)


def parse_json(text: str) -> Any:
    """Return the value in JSON text."""
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise EarLabError(f"{place}: not valid JSON, or cut short ({error.msg})") from error
    except RecursionError as error:
        raise EarLabError(TOO_DEEP) from error
    except ValueError as error:
        raise EarLabError("a number has too many digits") from error
    level = [value]
    for _ in range(MAX_NESTING + 1):
        inner = [x.values() if type(x) is dict else x for x in level if type(x) in (dict, list)]
        if not inner:
            return value
        level = [x for items in inner for x in items]
    raise EarLabError(TOO_DEEP)


def format_json(value: object) -> str:
    """Return a file's JSON text."""
    return json.dumps(value, ensure_ascii=False) + "\n"


def expect(value: object, kind: type[Kind], name: str) -> Kind:
    """Return a JSON value that has to be of one kind."""
    if not isinstance(value, kind):
        found = "missing" if value is None else brief(value)
        raise EarLabError(f"{name} should be {_KINDS[kind]}, but is {found}")
    return value


def member(parent: Mapping[str, Any], key: str, kind: type[Kind], optional: bool = False) -> Kind:
    """Return a JSON object's member. One that is `optional` may be missing, and is then empty."""
    value = parent.get(key)
    return kind() if optional and not value else expect(value, kind, repr(key))


def numbers(parent: Mapping[str, Any], *keys: str) -> list[float]:
    """Return the numbers under some keys."""
    return [number(parent.get(key), repr(key)) for key in keys]


def declared_size(parent: Mapping[str, Any], width: str, height: str) -> tuple[int, int] | None:
    """Return the image's size under two keys, if it is given."""
    if not (parent.get(width) and parent.get(height)):
        return None
    across, down = map(round, numbers(parent, width, height))
    return (across, down) if across > 0 and down > 0 else None


def each(
    objects: Iterable[Any], noun: str, read: Callable[[dict[str, Any]], Result | None]
) -> list[Result]:
    """Read a list of JSON objects, naming the one at fault. Results of None are left out."""
    results = []
    for count, value in enumerate(objects, 1):
        with at(f"{noun} {count}"):
            results.append(read(expect(value, dict, "it")))
    return [result for result in results if result is not None]
