"""EarLab: find, normalise, describe and match ears.

>>> import earlab
>>> image = earlab.load_image("profile.jpg")  # doctest: +SKIP
>>> ear = earlab.locate(image)[0]  # doctest: +SKIP
>>> features = earlab.describe(earlab.normalize(image, ear), "bsif")  # doctest: +SKIP
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from earlab.core.describe import describe as describe
    from earlab.core.errors import EarLabError as EarLabError
    from earlab.core.geometry import Ear as Ear
    from earlab.core.geometry import Ellipse as Ellipse
    from earlab.core.imaging.load import load_image as load_image
    from earlab.core.locate import load_locator as load_locator
    from earlab.core.locate import locate as locate
    from earlab.core.normalize import normalize as normalize
    from earlab.workspace import Workspace as Workspace

__version__ = "0.1.0"

# The releases of ONNX Runtime that EarLab asks for have no uploader. This silences a later one.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Imported on first use, so that `earlab --help` loads neither NumPy nor Numba.
_HOMES = {
    "Ear": "core.geometry",
    "EarLabError": "core.errors",
    "Ellipse": "core.geometry",
    "Workspace": "workspace",
    "describe": "core.describe",
    "load_image": "core.imaging.load",
    "load_locator": "core.locate",
    "locate": "core.locate",
    "normalize": "core.normalize",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'earlab' has no attribute {name!r}")
    return getattr(import_module(f"earlab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
