"""Knowing an imported image by its content, so that a copy of a folder adds no images."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import takewhile
from os.path import basename
from pathlib import Path

from earlab.workspace.images import Digest, Images
from earlab.workspace.store import Store


def listed_ids(
    store: Store, images: Images, paths: Collection[Path], digests: Mapping[Path, Digest]
) -> tuple[dict[Path, int], dict[Path, int]]:
    """Return the ids of the paths that are listed, and of the originals of those that are copies.

    A listed image stands for one file only, so two like files of one import stay two images.
    """
    if not len(images):
        return {}, {}
    listed = {path: known for path in paths if (known := images.find(path)) is not None}
    new = {path: digest.sha256 for path, digest in digests.items() if path not in listed}
    if not new:
        return listed, {}
    names, hashes, taken = {path.name for path in new}, set(new.values()), set(listed.values())
    locations, stored = {}, {}
    for image_id, path, sha256 in store.rows("SELECT id, path, sha256 FROM images"):
        # An image that nobody has labelled has no hash yet, and is hashed if its name matches.
        likely = sha256 in hashes if sha256 else basename(path) in names  # noqa: PTH119
        if likely and image_id not in taken:
            locations[image_id], stored[image_id] = images.location(path), sha256
    originals: dict[tuple[str | None, str], list[int]] = defaultdict(list)
    for image_id, current in images.current_sha256(locations).items():
        if not (current and stored[image_id]) or current == stored[image_id]:
            content = current or stored[image_id]
            originals[content, Path(locations[image_id]).name].append(image_id)
            originals[content, ""].append(image_id)
    copies: dict[Path, int] = {}
    for by_name in (True, False):
        for path, sha256 in new.items():
            found = originals[sha256, path.name if by_name else ""]
            found[:] = [image_id for image_id in found if image_id not in taken]
            if found and path not in copies and (by_name or len(found) == 1):
                copies[path] = max(found, key=lambda x: _shared_ending(locations[x], path))
                taken.add(copies[path])
    return listed, copies


def _shared_ending(location: str, path: Path) -> int:
    """Return how many names two paths end with in common."""
    pairs = zip(reversed(Path(location).parts), reversed(path.parts), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
