"""Noticing a photo that has changed since something was marked on it."""

import os
from collections.abc import Iterable
from contextlib import suppress

from earlab.core.errors import FileError
from earlab.core.progress import Progress, Step, silent
from earlab.workspace.images import Images
from earlab.workspace.store import Store

_AT_ONCE = 250
_MARKED = """(status != 'unchecked' OR instr(labels, '"hint":') OR instr(labels, '"points":'))"""


def note_content(store: Store, images: Images, image_id: int) -> None:
    """Record an image's content, unless something is already marked on an earlier one."""
    images.path(image_id)  # Refuses an image that is not listed.
    query = (
        "SELECT count(*) FROM images JOIN annotations ON image_id = id"
        f" WHERE id = ? AND sha256 NOT NULL AND {_MARKED}"
    )
    if not store.value(query, [image_id]):
        with suppress(FileError):  # A missing image's labels can still be edited.
            images.accept_change(image_id)


def changed(
    store: Store, images: Images, image_ids: Iterable[int] | None, progress: Progress = silent
) -> set[int]:
    """Return the marked images, of all or of some, whose content is no longer the same."""
    among = "1" if image_ids is None else f"image_id IN ({','.join(map(str, image_ids))})"
    query = f"SELECT DISTINCT image_id FROM annotations WHERE {among} AND {_MARKED}"
    marked, found = [row[0] for row in store.rows(query)], set()
    for start in range(0, len(marked), _AT_ONCE):
        progress(Step("Checking photos", start, len(marked)))
        found |= images.changed(marked[start : start + _AT_ONCE])
    return found


def resized(store: Store, images: Images, progress: Progress = silent) -> list[int]:
    """Return the images whose files have another size now. This finds most changes, unread."""
    rows, found = store.rows("SELECT id, path, bytes FROM images WHERE bytes NOT NULL"), []
    for done, (image_id, stored, size) in enumerate(rows):
        progress(Step("Checking photos", done, len(rows)))
        with suppress(OSError):
            if os.path.getsize(images.location(stored)) != size:  # noqa: PTH202
                found.append(image_id)
    return found
