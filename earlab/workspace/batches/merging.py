"""Merging returned batches into the workspace that they came from."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.progress import Progress, Step, silent
from earlab.core.wording import counted
from earlab.workspace.batches.batch_file import Batch, BatchImage, read_batch
from earlab.workspace.batches.packing import work_done
from earlab.workspace.images import Digest
from earlab.workspace.labels.batch_info import BatchInfo
from earlab.workspace.labels.erasure import erased_since
from earlab.workspace.labels.label import Annotation
from earlab.workspace.labels.labels import Labels
from earlab.workspace.labels.returns import take_in
from earlab.workspace.labels.rounds import DISPUTED, Round, read_rounds
from earlab.workspace.workspace import Workspace, is_workspace


@dataclass
class MergeReport:
    """What `merge_batches` did.

    Attributes
    ----------
    images : dict
        For each annotator, in how many images they had new work.
    to_settle : int
        How many images of the workspace now have a merged ear to settle.
    left_out : list of str
        A line for each image, or whole return, that was not merged.
    """

    images: dict[str, int] = field(default_factory=dict)
    to_settle: int = 0
    left_out: list[str] = field(default_factory=list)

    def summary(self) -> str:
        """Return the outcome in a line."""
        new = [f"{counted(n, 'image')} from {name}" for name, n in self.images.items() if n]
        opening = f"Merged {', '.join(new)}" if new else "There was nothing new to merge"
        rest = f"; {counted(self.to_settle, 'image')} to settle" if self.to_settle else ""
        return f"{opening}{rest}."


def merge_batches(
    labels: Labels, sources: Iterable[PathLike], progress: Progress = silent
) -> MergeReport:
    """Merge annotators' work into the ground truth, as one undo step.

    Images are known by their content, wherever they now lie. Each annotator's labels are kept
    whole, and ears on which they conflict wait in `Labels.comparisons` to be settled. Merging the
    same work again changes nothing. If any source cannot be read, nothing is merged.

    Parameters
    ----------
    labels : Labels
        The labels of the workspace that takes the work in.
    sources : iterable of paths
        Files from `return_batch`, or the batches' own workspaces.
    """
    batches = sorted(map(_read, map(Path, sources)), key=lambda batch: batch.info.returned)
    if labels.batch and any(batch.info.id == labels.batch.id for batch in batches):
        raise EarLabError(
            "this is an annotator's workspace: merge into the one that packed the batch"
        )
    placed = [_place(labels, batch.images, progress) for batch in batches]
    report, store = MergeReport(), labels.store
    changes: dict[tuple[int, Round], Annotation] = {}
    with store.transaction() as db:
        stored = read_rounds(store, (key for ids in placed for key in ids if key is not None))
        for (info, _, images), image_ids in zip(batches, placed, strict=True):
            report.images.setdefault(info.annotator, 0)
            if _is_outdated(labels, info):
                report.left_out.append(f"{info.annotator}: a later return is merged already")
                continue
            erased = erased_since(store, info.packed)
            for done, (image, image_id) in enumerate(zip(images, image_ids, strict=True)):
                progress(Step(f"Merging the work of {info.annotator}", done, len(images)))
                if image_id is None or image_id in erased:
                    if image.labels != image.base:
                        cause = "its subject was deleted" if image_id else "no image is that photo"
                        report.left_out.append(f"{image.name}: not merged, as {cause}")
                    continue
                new = take_in(stored[image_id], info.id, info.annotator, image.base, image.labels)
                report.images[info.annotator] += bool(new)
                stored[image_id] = {name: x for name, x in (stored[image_id] | new).items() if x}
                changes |= {(image_id, name): each for name, each in new.items()}
        if step := labels.history.record("Merge", changes):
            rows = [(x.info.id, x.info.annotator, x.info.returned, step) for x in batches]
            db.executemany("INSERT INTO batch_returns VALUES (?, ?, ?, ?)", rows)
        query = "SELECT count(DISTINCT image_id) FROM annotations WHERE round GLOB ?"
        report.to_settle = store.value(query, [f"{DISPUTED}*"])
    return report


def _read(source: Path) -> Batch:
    if is_workspace(source):
        with Workspace(source, read_only=True) as workspace:
            return work_done(workspace.labels)
    batch = read_batch(source)
    if not batch.info.returned:
        raise FileError(source, "is the batch as it was sent out: ask for the annotator's return")
    return batch


def _is_outdated(labels: Labels, info: BatchInfo) -> bool:
    query = (
        "SELECT count(*) FROM batch_returns JOIN label_steps ON id = step_id"
        " WHERE batch = ? AND annotator = ? AND time > ? AND NOT undone"
    )
    return bool(labels.store.value(query, [info.id, info.annotator, info.returned]))


def _place(labels: Labels, images: list[BatchImage], progress: Progress) -> list[int | None]:
    """Return the workspace's id for each of a batch's images."""
    by_content: dict[str | None, list[int]] = defaultdict(list)
    for image_id, sha256 in labels.store.rows("SELECT id, sha256 FROM images ORDER BY id"):
        by_content[sha256].append(image_id)
    # Images that were listed afresh since the packing have no fingerprint yet.
    wanted = {x.sha256: x.size for x in images if x.sha256 not in by_content and x.labels != x.base}
    unknown = by_content[None] if wanted else []
    for start in range(0, len(unknown), 200):
        progress(Step("Finding images", start, len(unknown)))
        hashes = labels.images.current_sha256(unknown[start : start + 200])
        with labels.store.transaction():
            for image_id, sha256 in hashes.items():
                if sha256 and sha256 in wanted:
                    labels.images.accept_change(image_id, Digest(sha256, wanted[sha256]))
                    by_content[sha256].append(image_id)
    alike = {sha256: set(ids) for sha256, ids in by_content.items()}
    return [
        x.number if x.number in alike.get(x.sha256, ()) else next(iter(by_content[x.sha256]), None)
        for x in images
    ]
