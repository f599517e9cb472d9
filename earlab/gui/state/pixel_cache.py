"""Decoded images, kept for a while so that the next one is there when it is wanted."""

import threading
import weakref
from collections import OrderedDict
from concurrent.futures import Future
from pathlib import Path

from earlab.core.arrays import Image
from earlab.core.imaging.load import load_image
from earlab.core.imaging.warp import shrink

_MOST_BYTES, _MOST_IMAGES = 160_000_000, 8
_USUAL_VIEW = 500  # Pixels on the screen.
_halvings: dict[int, Image] = {}


def halved(image: Image, times: int) -> Image:
    """Return an image halved so many times. The copies are kept for as long as the image is."""
    for _ in range(min(times, min(image.shape[:2]).bit_length() - 1)):
        if id(image) not in _halvings:
            _halvings[id(image)] = shrink(image, image.shape[1] // 2, image.shape[0] // 2)
            weakref.finalize(image, _halvings.pop, id(image), None)
        image = _halvings[id(image)]
    return image


class PixelCache:
    """The most recently used images. Any thread may use it, and none is decoded twice at once."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[object, ...], Future[Image]] = OrderedDict()
        self._lock = threading.Lock()

    def ready(self, path: Path) -> Image | None:
        """Return an image as it was last read, without touching the disk, which may be slow."""
        with self._lock:
            for key, future in reversed(self._kept.items()):
                if key[0] == path and future.done():
                    return future.result()
        return None

    def load(self, path: Path) -> Image:
        """Return an image, decoding it if need be. Its pixels are shared: leave them unchanged."""
        key, mine = _key(path), Future[Image]()
        with self._lock:
            future = self._kept.setdefault(key, mine)
            self._kept.move_to_end(key)
        if future is mine:
            try:
                image = load_image(path)
                halved(image, (max(image.shape) // (2 * _USUAL_VIEW)).bit_length())  # For a canvas.
                mine.set_result(image)
            except Exception as error:
                with self._lock:
                    del self._kept[key]
                mine.set_exception(error)
            self._trim()
        return future.result()

    def _trim(self) -> None:
        with self._lock:
            sizes = {key: each.result().nbytes for key, each in self._kept.items() if each.done()}
            for key in list(sizes)[:-1]:
                if sum(sizes.values()) > _MOST_BYTES or len(sizes) > _MOST_IMAGES:
                    del self._kept[key], sizes[key]


def _key(path: Path) -> tuple[object, ...]:
    try:
        facts = path.stat()
    except OSError:  # The loader names the cause.
        return (path,)
    return path, facts.st_mtime_ns, facts.st_size
