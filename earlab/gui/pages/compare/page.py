"""The Compare page: a quick look at two ears, which stores nothing."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from earlab.core.imaging.kinds import is_clip
from earlab.core.sample import Sample
from earlab.gui.pages.compare.quick import QuickLook
from earlab.gui.pages.page import Page
from earlab.gui.state.app_state import AppState
from earlab.gui.state.case_requests import CandidateRequest, KeepComparisonRequest, NewCaseRequest
from earlab.gui.state.requests import CompareRequest, Request
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import button, column
from earlab.gui.widgets.pair import save_view


class ComparePage(Page):
    """Two ears, with their score and likelihood ratio."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        offer = button("Start a case…", partial(app_state.send, NewCaseRequest()))
        self.quick = QuickLook(app_state, self._keep, offer)
        self.quick.pair.bar.addWidget(button("Save view…", self._save_view))
        self._candidate: CandidateRequest | None = None
        self.setLayout(column(self.quick))
        self.setFocusProxy(self.quick)
        app_state.models_changed.connect(self.quick.weigh)

    def compare(self, questioned: Sample, reference: Sample) -> None:
        """Take a quick look at two ears."""
        self.take_request(CompareRequest(questioned, reference))

    def take_request(self, request: Request) -> None:
        self.workspace_changed()
        if isinstance(request, CompareRequest):
            self.quick.load(0, request.questioned)
            self.quick.load(1, request.reference)
        elif isinstance(request, CandidateRequest):
            self._candidate = request
            self.quick.load(0, request.questioned)
            self.quick.load_enrolled(request.entry)

    def workspace_changed(self) -> None:
        self._candidate = None
        self.quick.clear()

    def escape(self) -> bool:
        return self.quick.pair.escape()

    def take_drop(self, paths: list[Path]) -> bool:
        if not all(path.is_file() for path in paths) or any(p.suffix == ".sqlite" for p in paths):
            return False
        if any(map(is_clip, paths[:20])):
            self.app_state.send(NewCaseRequest(paths))
        elif len(paths) <= 2:
            first = 1 if len(paths) == 1 and self.quick.samples[0] else 0
            for which, path in enumerate(paths, first):
                self.quick.load(which, Sample(path))
        else:
            return False
        return True

    def action_table(self) -> Sequence[Action]:
        return [
            Action("File", "Save this view…", "Ctrl+Shift+S", self._save_view),
            *self.quick.pair.action_table(),
        ]

    def _save_view(self) -> None:
        save_view(
            self.quick.pair, self.app_state, [x.image for each in self.quick.sets for x in each]
        )

    def _keep(self) -> None:
        (questioned, references), picked = self.quick.sets, self._candidate
        if picked and any(x.subject and x.image == picked.entry.image for x in references):
            kept = [picked.entry if x.image == picked.entry.image else x for x in references]
            request = KeepComparisonRequest(
                questioned, kept, self.quick.pair.pairing, picked.ranking
            )
        else:
            request = KeepComparisonRequest(questioned, references, self.quick.pair.pairing)
        self.app_state.send(request)
