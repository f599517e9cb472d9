"""The current image's ears, as Inspect, Search and Compare see them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QObject, Signal

from earlab.core.arrays import Image
from earlab.core.geometry import Box, Ear, dice, opposite
from earlab.core.sample import Sample
from earlab.gui.state.messages import explain
from earlab.workspace import Workspace
from earlab.workspace.labels import edits

if TYPE_CHECKING:
    from earlab.core.locate import CprTrace
    from earlab.gui.state.app_state import AppState


@dataclass(frozen=True, slots=True)
class LocatedEar:
    """An ear, where its ellipse comes from, and CPR's run on it.

    With `label_outdated`, the image has a label that was not used, since the photo has changed.
    """

    ear: Ear
    origin: Literal["located", "labelled", "corrected"]
    trace: "CprTrace | None" = None
    label_outdated: bool = False


def find_ears(workspace: Workspace, image_id: int, pixels: Image) -> list[LocatedEar]:
    """Return an image's checked labels or else the located ears, the plainly dominant one first.

    Labels that were made before the photo changed are not used.
    """
    from earlab.core.locate.selection import choose_among

    truths = [label for label in workspace.labels.get(image_id) if label.is_truth]
    outdated = bool(truths and workspace.images.changed([image_id]))
    labelled = [label.ear for label in truths if label.ear and not outdated]
    if truths and not labelled and not outdated:
        return []
    locator = workspace.locator()
    traces = locator.trace(pixels)
    if not labelled:
        dominant = choose_among([trace.ear for trace in traces]).likeliest
        traces.sort(key=lambda trace: trace.ear != dominant)
        return [LocatedEar(trace.ear, "located", trace, outdated) for trace in traces]
    found = []
    for ear in labelled:
        same = (trace for trace in traces if dice(trace.ear, ear) >= edits.SAME_EAR_DICE)
        trace = next(same, None) or locator.refit(pixels, ear)
        judged = locator.assess(pixels, replace(ear, side=ear.side or trace.ear.side))
        found.append(LocatedEar(judged, "labelled", trace))
    return found


class EarSelectionModel(QObject):
    """The ears are looked for once a page calls `want`.

    A correction lasts while the workspace is open, and becomes ground truth only through `store`.
    """

    changed = Signal()
    moving = Signal(object)
    """The chosen ear in the middle of a drag."""

    def __init__(self, app_state: "AppState") -> None:
        super().__init__(app_state)
        self.found: list[LocatedEar] = []
        self.index, self.busy, self.problem = 0, False, ""
        self._app_state, self._wanted = app_state, False
        self._corrected: dict[int, tuple[list[LocatedEar], int]] = {}
        app_state.workspace_changed.connect(self._corrected.clear)
        app_state.image_changed.connect(self._forget)
        app_state.labels_changed.connect(self.reset)  # A newer label outranks a correction.
        app_state.models_changed.connect(self._forget)

    @property
    def chosen(self) -> LocatedEar | None:
        """The ear that the pages work on."""
        return self.found[self.index] if self.found else None

    @property
    def ear(self) -> Ear | None:
        """The chosen ear's ellipse and side."""
        return self.chosen.ear if self.chosen else None

    @property
    def sample(self) -> Sample | None:
        """The current image with its chosen ear."""
        file, ear = self._app_state.current, self.ear
        return Sample(file.path, None, ear.side, ear) if file and ear else None

    def correction(self, image_id: int) -> Ear | None:
        """Return the ear that the user chose or corrected in any image."""
        found, index = self._corrected.get(image_id, ([], 0))
        return found[index].ear if found else None

    def want(self) -> None:
        """Look for the current image's ears, unless that is done or under way."""
        workspace, file, pixels = (
            self._app_state.workspace,
            self._app_state.current,
            self._app_state.pixels,
        )
        if self._wanted or not file or pixels is None:
            return
        self._wanted = True
        if file.id in self._corrected:
            self._show(*self._corrected[file.id])
        else:
            self._look(lambda: find_ears(workspace, file.id, pixels), self._show)

    def choose(self, index: int) -> None:
        """Work on another of the image's ears."""
        if self.found:
            self._keep(self.found, index % len(self.found))

    def correct(self, ear: Ear) -> None:
        """Replace the chosen ear's ellipse."""
        if self.chosen:
            found, unjudged = list(self.found), replace(ear, fit=None, covered=None)
            found[self.index] = LocatedEar(unjudged, "corrected", self.chosen.trace)
            self._keep(found, self.index)

    def flip(self) -> None:
        """Call the chosen ear the other side's."""
        if self.ear:
            self.correct(replace(self.ear, side=opposite(self.ear.side or "right")))

    def look_at(self, hint: Box) -> None:
        """Look for an ear in a box, or about a point."""
        workspace, pixels = self._app_state.workspace, self._app_state.pixels
        if pixels is not None:
            self._look(
                lambda: [
                    LocatedEar(f.ear, "located", f) for f in workspace.locator().trace(pixels, hint)
                ],
                self._add,
            )

    def refit(self, rough: Ear, snap: bool) -> None:
        """Run CPR from an ellipse, and take its side or, to `snap`, its whole result."""
        workspace, pixels = self._app_state.workspace, self._app_state.pixels
        if pixels is None:
            return

        def work() -> list[LocatedEar]:
            trace = workspace.locator().refit(pixels, rough)
            ear = trace.ear if snap else replace(rough, side=trace.ear.side)
            return [LocatedEar(workspace.locator().assess(pixels, ear), "corrected", trace)]

        self._look(work, self._add)

    def reset(self) -> None:
        """Drop the current image's corrections."""
        if self._app_state.current:
            self._corrected.pop(self._app_state.current.id, None)
            self._forget()

    def store(self) -> None:
        """Make the chosen ear a checked label, as if it were drawn on the Annotate page."""
        app_state, file, ear = self._app_state, self._app_state.current, self.ear
        if not (file and ear):
            return
        labels = app_state.workspace.labels

        def work() -> None:
            drawn, index = edits.draw(labels.get(file.id), ear, ear.side)
            labels.put(file.id, edits.change(drawn, index, side=ear.side), "Save as label")

        def done() -> None:
            self._corrected.pop(file.id, None)
            app_state.labels_changed.emit()
            app_state.messages.info(f"Saved the ellipse as a label of {file.path.name}.")

        app_state.jobs.start(lambda _: work(), lambda _: done())

    def _look(
        self, work: Callable[[], list[LocatedEar]], done: Callable[[list[LocatedEar]], None]
    ) -> None:
        def failed(error: Exception) -> None:
            self._show(self.found, self.index, explain(error))
            self._app_state.messages.error(self.problem)

        self._app_state.jobs.start(lambda _: work(), done, failed=failed, lane="ears")
        self.busy = True
        self.changed.emit()

    def _add(self, new: list[LocatedEar]) -> None:
        if not new:
            self._show(self.found, self.index)
            self._app_state.messages.info(
                "No ear was found there. You can draw its ellipse instead."
            )
            return
        others = [old for old in self.found if dice(old.ear, new[0].ear) < edits.SAME_EAR_DICE]
        self._keep([new[0], *others], 0)

    def _keep(self, found: list[LocatedEar], index: int) -> None:
        self._app_state.jobs.cancel("ears")
        if self._app_state.current:
            self._corrected[self._app_state.current.id] = found, index
        self._show(found, index)

    def _forget(self) -> None:
        self._app_state.jobs.cancel("ears")
        self._wanted = False
        self._show([])

    def _show(self, found: list[LocatedEar], index: int = 0, problem: str = "") -> None:
        self.found, self.index, self.busy, self.problem = found, index, False, problem
        self.changed.emit()
