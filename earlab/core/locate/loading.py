"""Reading a locator's file, and locating ears in one call."""

from collections.abc import Mapping
from functools import cache

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.files import PathLike, shipped
from earlab.core.geometry import Box, Ear
from earlab.core.locate.cpr.cascade import Cascade
from earlab.core.locate.cpr.prior import Prior
from earlab.core.locate.detector.detector import Detector
from earlab.core.locate.fit import FIT_WEIGHTS
from earlab.core.locate.locator import Locator
from earlab.core.locate.network_locator import NetworkLocator
from earlab.core.locate.prior_locator import PriorLocator
from earlab.core.modelfile import checked, read_model


def locate(
    image: Array, model: PathLike | Locator | None = None, hint: Box | None = None
) -> list[Ear]:
    """Return the ears in an image.

    Parameters
    ----------
    image : ndarray
        Grey ``[row, col]`` or RGB ``[row, col, 3]``.
    model : Locator or path, optional
        A trained locator or its file, in place of the shipped one.
    hint : Box, optional
        Where to look, in pixels: a box round the ear, or a box of no size on it.

    Returns
    -------
    list of Ear
        Best first, each with its side, confidence, fit and covered share. It is empty if there is
        no ear.

    Examples
    --------
    >>> import numpy as np
    >>> locate(np.zeros((200, 300), np.uint8))
    []
    """
    locator = model if isinstance(model, Locator) else load_locator(model)
    return locator.locate(image, hint)


def load_locator(path: PathLike | None = None) -> Locator:
    """Read a locator.

    Parameters
    ----------
    path : path, optional
        A file that `Locator.save` wrote. By default, the shipped locator is returned.

    Returns
    -------
    Locator

    Raises
    ------
    EarLabError
        If the file is no locator, or is damaged.
    """
    return shipped_locator() if path is None else read_model(path, "locator", _from_arrays)


@cache
def shipped_locator() -> NetworkLocator:
    """Return the shipped locator."""
    return read_network_locator(shipped("resources") / "models" / "locator.npz")


def read_network_locator(path: PathLike) -> NetworkLocator:
    """Read a locator that must have networks."""
    return read_model(path, "locator", _network_locator)


def _from_arrays(arrays: Mapping[str, Array]) -> Locator:
    if "proposer" in arrays:
        return _network_locator(arrays)
    return PriorLocator(*_cpr_parts(arrays), Prior.from_arrays(arrays))


def _network_locator(arrays: Mapping[str, Array]) -> NetworkLocator:
    weights = checked(arrays, "fit_weights", FIT_WEIGHTS) if "fit_weights" in arrays else None
    return NetworkLocator(*_cpr_parts(arrays), Detector.from_arrays(arrays), weights)


def _cpr_parts(arrays: Mapping[str, Array]) -> tuple[Cascade, float, Array]:
    length = float(arrays["ear_length"])
    if not 4 <= length <= 256:
        raise EarLabError(f"is damaged: its ears are {length} pixels long")
    return Cascade.from_arrays(arrays), length, checked(arrays, "starts", 5, None)
