"""The table of matchers, and reading one from a file."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.files import PathLike, shipped
from earlab.core.match.embedding import EmbeddingMatcher, load_embedding
from earlab.core.match.papers import descriptor_matcher
from earlab.core.match.patch.matcher import PatchMatcher
from earlab.core.match.protocol import Matcher, WorkspaceMatcher
from earlab.core.match.vectors import FunctionMatcher, RegionFunction
from earlab.core.modelfile import read_model

DEFAULT = "default"

EARLIER_MATCHERS = ("db62f2e5dd1f3c1d",)
"""The ids of earlier releases' matchers. Their files still ship, so that old cases replay."""

Method = str | Path | RegionFunction | Matcher
"""Whatever `find_matcher` takes."""


class MatcherKind(NamedTuple):
    """One row of `MATCHERS`.

    Attributes
    ----------
    names : tuple of str
        The names to offer.
    build : callable
        Returns the matcher that a name means, or None if the name is not of this kind.
    usage : str
        How such a name is written, for the message about an unknown one.
    """

    names: tuple[str, ...]
    build: Callable[[str], Matcher | None]
    usage: str


def _from_file(name: str) -> Matcher | None:
    is_file = Path(name).suffix.lower() in (".npz", ".onnx")
    return load_matcher(name) if is_file else None


MATCHERS = (
    MatcherKind((DEFAULT,), lambda name: load_matcher() if is_default(name) else None, DEFAULT),
    MatcherKind(descriptor_matcher.NAMES, descriptor_matcher.from_name, descriptor_matcher.USAGE),
    MatcherKind((), _from_file, "a matcher's .npz or .onnx file"),
)

METHODS = tuple(name for kind in MATCHERS for name in kind.names)
"""The names to offer."""

_FAMILIES: dict[str, Callable[[Mapping[str, Array]], WorkspaceMatcher]] = {
    PatchMatcher.family: PatchMatcher.from_arrays,
    EmbeddingMatcher.family: EmbeddingMatcher.from_arrays,
}


def is_default(method: Method) -> bool:
    """Say whether a method means the workspace's own matcher, or else the shipped one."""
    return isinstance(method, str) and method.strip().lower() == DEFAULT


def find_matcher(method: Method, default: Matcher | None = None) -> Matcher:
    """Return the matcher that a method means.

    Parameters
    ----------
    method : str, path, callable or Matcher
        A name such as ``default`` or ``hog-lda``, a matcher's ``.npz`` or ``.onnx`` file, a
        function from a normalised region to a vector, or a matcher itself.
    default : Matcher, optional
        What ``default`` means, in place of the shipped matcher.

    Examples
    --------
    >>> find_matcher("LBP-svm").id == find_matcher("lbp:8,1-svm").id
    True
    """
    if default and is_default(method):
        return default
    if callable(method):
        return FunctionMatcher(method)
    if not isinstance(method, str | Path):
        return method
    for kind in MATCHERS:
        if matcher := kind.build(str(method).strip()):
            return matcher
    choices = "; or ".join(kind.usage for kind in MATCHERS)
    raise EarLabError(f"there is no method {str(method)!r}: use {choices}")


def load_matcher(path: PathLike | None = None) -> WorkspaceMatcher:
    """Read a matcher's file, or return the shipped matcher.

    Parameters
    ----------
    path : path, optional
        A ``.npz`` file that EarLab wrote, or an ``.onnx`` embedding.
    """
    if path is None:
        return default_matcher()
    if Path(path).suffix.lower() == ".onnx":
        return load_embedding(path)
    return read_model(path, "matcher", _from_arrays)


@cache
def default_matcher() -> PatchMatcher:
    """Return the matcher that EarLab uses unless a workspace adopts another."""
    return _read_shipped("matcher.npz")


def shipped_matcher(model_id: str) -> WorkspaceMatcher | None:
    """Return the matcher with this id that ships now or shipped with an earlier release, if any."""
    if model_id in EARLIER_MATCHERS:
        return _earlier_matcher(model_id)
    return default_matcher() if model_id == default_matcher().id else None


@cache
def _earlier_matcher(model_id: str) -> PatchMatcher:
    return _read_shipped(f"matcher-{model_id}.npz")


def _read_shipped(name: str) -> PatchMatcher:
    def build(arrays: Mapping[str, Array]) -> PatchMatcher:
        return PatchMatcher.from_arrays(_with_base(arrays))

    return read_model(shipped("resources") / "models" / name, "matcher", build)


def _with_base(arrays: Mapping[str, Array]) -> Mapping[str, Array]:
    """Add the arrays that a shipped file leaves out, as they are in an earlier matcher's file."""
    if "base" not in arrays:
        return arrays
    if (base := str(arrays["base"])) not in EARLIER_MATCHERS:
        raise EarLabError("was made by a newer EarLab; upgrade to use it")
    path = shipped("resources") / "models" / f"matcher-{base}.npz"
    return {**read_model(path, "matcher", dict), **arrays}


def _from_arrays(arrays: Mapping[str, Array]) -> WorkspaceMatcher:
    family = str(arrays.get("family", PatchMatcher.family))
    if family not in _FAMILIES:
        raise EarLabError("was made by a newer EarLab; upgrade to use it")
    return _FAMILIES[family](_with_base(arrays))
