"""The models that a workspace uses in place of the shipped ones."""

import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Literal, Protocol, TypeVar, cast

from earlab.core.files import write_atomically
from earlab.workspace.store import Store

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

    def path(self, kind: Kind) -> Path | None:
        """Return the adopted model's file, if there is one."""
        model_id = self._store.setting(kind)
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
