"""Edits that are on the screen, on their way to a workspace that may be locked or full."""

import hashlib
import json
import os
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from earlab.core.errors import EarLabError, FileError
from earlab.workspace.labels.erasure import erased_since
from earlab.workspace.labels.label import Annotation, decode, encode
from earlab.workspace.labels.labels import Labels, WorkspaceParts
from earlab.workspace.labels.photos import note_content
from earlab.workspace.labels.returns import take_in
from earlab.workspace.labels.rounds import DISPUTED, MAIN, read_rounds


class Edit(NamedTuple):
    """One annotator's change of an image's labels, from `expected` to `labels`."""

    image_id: int
    location: str
    author: str
    round: str
    title: str
    join: bool
    expected: Annotation
    labels: Annotation


class PendingEdits:
    """A queue that any thread may add to at once, and that `store_all` empties in order.

    Each edit is also a small file under `folder` until it is stored, so that it outlasts a crash,
    or a window that is closed while the workspace is locked. `recover` queues those files again.
    """

    def __init__(self, workspace: WorkspaceParts, folder: Path) -> None:
        self._workspace = workspace
        self._folder = folder
        self._prefix = hashlib.sha256(os.fsencode(workspace.store.path)).hexdigest()[:16]
        self._queue: deque[tuple[Path, Edit]] = deque()
        self._storing = threading.Lock()
        self._last_number = 0
        self._editors: dict[tuple[str, str], Labels] = {}
        self.remarks: deque[str] = deque()
        """What the annotator should hear of edits that could not be stored as they were made."""

    def __len__(self) -> int:
        return len(self._queue)

    def add(self, edit: Edit) -> None:
        """Queue an edit."""
        self._last_number = max(self._last_number + 1, time.time_ns())
        file = self._folder / f"{self._prefix}-{self._last_number}.json"
        text = json.dumps([*edit[:-2], encode(edit.expected), encode(edit.labels)])
        with suppress(OSError):  # The workspace may still take it.
            self._folder.mkdir(parents=True, exist_ok=True)
            file.write_text(text, "ascii")
        self._queue.append((file, edit))

    def recover(self) -> int:
        """Queue the edits that an earlier window left behind, and return how many there are."""
        for file in sorted(self._folder.glob(f"{self._prefix}-*.json")):
            try:
                *values, expected, labels = json.loads(file.read_bytes())
                self._queue.append((file, Edit._make([*values, decode(expected), decode(labels)])))
            except ValueError:  # It was cut short, before the edit was shown.
                file.unlink(missing_ok=True)
            except OSError:  # Another window has stored it meanwhile.
                continue
        return len(self)

    def latest(self, labels: Labels) -> dict[int, Annotation]:
        """Return, by image, what an annotator's labels will be once the queue is empty."""
        return {
            edit.image_id: edit.labels
            for _, edit in self._queue.copy()
            if edit.round == labels.round and (edit.round == MAIN or edit.author == labels.author)
        }

    def store_all(self) -> None:
        """Store the edits in order. If the workspace refuses one, it and the rest stay queued."""
        with self._storing:
            while self._queue:
                file, edit = self._queue[0]
                try:
                    self._store(edit)
                except FileError:
                    raise
                except EarLabError as error:
                    self.remarks.append(f"An edit of {Path(edit.location).name} is void: {error}")
                self._queue.popleft()
                with suppress(OSError):
                    file.unlink()

    def _store(self, edit: Edit) -> None:
        labels = self._editors.setdefault(
            (edit.author, edit.round), Labels(self._workspace, edit.author, edit.round)
        )
        if labels.images.path(edit.image_id).name != Path(edit.location).name:
            raise EarLabError("the workspace no longer lists that image")
        note_content(labels.store, labels.images, edit.image_id)
        with labels.store.transaction():
            stored = labels.get(edit.image_id)
            if stored in (edit.expected, edit.labels) or edit.round != MAIN:
                labels.put_many({edit.image_id: edit.labels}, edit.title, edit.join)
            elif edit.image_id in erased_since(labels.store):
                raise EarLabError("its subject has been deleted")
            else:
                self._merge(labels, edit)

    def _merge(self, labels: Labels, edit: Edit) -> None:
        """Somebody else edited the image meanwhile, so treat this edit as a returned batch."""
        batch = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}"
        rounds = read_rounds(labels.store, [edit.image_id])[edit.image_id]
        changes = take_in(rounds, batch, edit.author, edit.expected, edit.labels)
        labels.history.record(edit.title, {(edit.image_id, name): x for name, x in changes.items()})
        outcome = "Both edits are combined."
        if DISPUTED + batch in changes:
            outcome = "Both edits are kept: choose between them in Team > Settle differences."
        name = Path(edit.location).name
        self.remarks.append(f"The labels of {name} were changed elsewhere meanwhile. {outcome}")
