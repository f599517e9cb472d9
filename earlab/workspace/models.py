"""The models that a workspace uses in place of the shipped ones."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar, cast

from earlab.core.files import write_atomically
from earlab.core.progress import Progress, silent
from earlab.workspace.store import Store

if TYPE_CHECKING:
    from earlab.core.evaluate.challenge import LocatorComparison
    from earlab.core.locate import Locator
    from earlab.core.locate.training import CascadeSettings
    from earlab.core.sample import Sample

_loading = threading.Lock()

Kind = Literal["locator", "matcher"]


class Model(Protocol):
    """A locator or a matcher."""

    @property
    def id(self) -> str: ...

    def to_bytes(self) -> bytes: ...


Loaded = TypeVar("Loaded", bound=Model)


class Models:
    """Adopted models. Their files stay in ``models/``, so that earlier work can be repeated."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def adopt(self, kind: Kind, model: Model | None) -> None:
        """Copy a model into the workspace and use it from now on; None restores the shipped one."""
        if model:
            write_atomically(self._file(kind, model.id), model.to_bytes())
        self._store.set_setting(kind, model.id if model else None)

    def locator(self) -> "Locator":
        """Return the adopted locator, or the shipped one."""
        from earlab.core.locate import load_locator

        return load_once(load_locator, self.path("locator"))

    def train_locator(
        self,
        samples: Sequence["Sample"],
        settings: "CascadeSettings | None" = None,
        progress: Progress = silent,
    ) -> "LocatorComparison":
        """Train a locator, and adopt it only if it is `better` on the people who were held out."""
        from earlab.core.evaluate.challenge import challenge_locator

        comparison = challenge_locator(samples, settings, self.locator(), progress)
        if comparison.better:
            self.adopt("locator", comparison.locator)
        return comparison

    def adopted(self, kind: Kind) -> str | None:
        """Return the adopted model's id, or None if the shipped one is in use."""
        model_id: str | None = self._store.setting(kind)
        return model_id

    def path(self, kind: Kind) -> Path | None:
        """Return the adopted model's file, if there is one."""
        model_id = self.adopted(kind)
        return self._file(kind, model_id) if model_id else None

    def _file(self, kind: Kind, model_id: str) -> Path:
        return self._store.path.parent / "models" / f"{kind}-{model_id}.npz"


def load_once(loader: Callable[[Path | None], Loaded], path: Path | None) -> Loaded:
    """Read an adopted model, or with None the shipped one. A file's name says what it holds."""
    with _loading:
        return cast(Loaded, _cached(loader, path))


@lru_cache(8)
def _cached(loader: Callable[[Path | None], Model], path: Path | None) -> Model:
    return loader(path)
