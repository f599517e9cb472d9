"""The two ways to rank subjects: by stored templates, or by a method fitted to the pictures."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import methodcaller
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.imaging.load import as_image
from earlab.core.likelihood.standing_out import stand_out_threshold
from earlab.core.match import DEFAULT, Matcher, Method, Template, WorkspaceMatcher
from earlab.core.names import name_key
from earlab.core.progress import Progress, Step
from earlab.workspace.executors import in_order
from earlab.workspace.gallery.filters import Scope
from earlab.workspace.gallery.probes import Probe
from earlab.workspace.gallery.ranking import Candidate, Leader, Ranking, is_opposite, leaders
from earlab.workspace.gallery.records import (
    GalleryEntry,
    Picture,
    decode_picture,
    encode_picture,
    read_entries,
    read_picture,
)
from earlab.workspace.gallery.shard import ScoredEar, Shard, ShardFacts, Shortlist

if TYPE_CHECKING:
    from earlab.workspace import Workspace

MAX_FITTED = 20_000  # The papers' vectors are long, and are all held in memory.
_RUNNERS_UP = 60  # Further subjects, against whom the best must stand out.
# Ears of one side weigh most, so an opposite ear is shown only if it leads by this many of the
# strangers' standard deviations.
_OPPOSITE_LEAD = 3

Ask = Callable[[Sequence[Callable[[Shard], Any]]], list[Any]]
"""Makes one call on each shard, wherever that is, and returns their answers."""


class Search(Protocol):
    """A search that is ready for probes. Threads may share it."""

    empty: Ranking
    """What it gives where there is no probe."""

    def __call__(self, probes: Sequence[Probe], top: int) -> Ranking:
        """Rank the subjects by their mean score over one person's probes."""


class _Pool(NamedTuple):
    """Scored ears with their shards, each one's subject from 0, and ``[probe, subject]``."""

    ears: list[tuple[int, ScoredEar]]
    labels: Array
    scores: Array

    def ears_of(self, subject: int) -> list[tuple[int, ScoredEar]]:
        return [self.ears[row] for row in np.flatnonzero(self.labels == subject)]


class TemplateSearch:
    """Searches one or more galleries with their own matcher, as if they were one.

    Each shard shortlists ears by their vectors, and scores those in full. Every shard then scores
    the leading subjects' other ears, so that a subject's score is the same however they are split.
    """

    def __init__(self, matcher: WorkspaceMatcher, ask: Ask, shards: int, scope: Scope) -> None:
        self._matcher, self._ask = matcher, ask
        self._shards: list[ShardFacts] = ask([methodcaller("facts")] * shards)
        for shard in self._shards:
            if shard.model_id != matcher.id:
                raise EarLabError(
                    f"{shard.workspace} uses another matcher than {self._shards[0].workspace}, "
                    "so their scores cannot be merged: adopt the same one in each"
                )
        size = sum(shard.size for shard in self._shards)
        people = sum(shard.people for shard in self._shards)
        self.empty = Ranking([], None, size, people, DEFAULT, matcher.id, among=str(scope.among))

    def __call__(self, probes: Sequence[Probe], top: int) -> Ranking:
        templates = tuple(self._matcher.template(x.image, x.ear, x.covered) for x in probes)
        ranking = replace(self.empty, stands_out=False, probes=tuple(probes), templates=templates)
        call = methodcaller("shortlist", templates, top + _RUNNERS_UP)
        lists: list[Shortlist] = self._ask([call] * len(self._shards))
        if not any(each.nearest for each in lists):
            return ranking
        pool = self._pool([each.nearest for each in lists])
        if is_partial := any(each.sample is not None for each in lists):
            pool = self._finalists(templates, pool, top + _RUNNERS_UP)
        else:  # A subject in two shards was counted twice.
            ranking = replace(ranking, people=pool.scores.shape[1])
        leading = np.sort(pool.scores.mean(axis=0))[::-1]
        strangers = leading[1:]
        if is_partial:
            sample = self._pool([each.sample or each.nearest for each in lists]).scores.mean(axis=0)
            strangers = sample[sample < leading[0]]
        threshold = stand_out_threshold(leading, ranking.people)
        handicap = _OPPOSITE_LEAD * float(strangers.std()) if len(strangers) else 0
        return replace(
            ranking,
            candidates=self._candidates(probes, pool, leaders(pool.scores, top), handicap),
            stands_out=bool(leading[0] > threshold),
            threshold=threshold,
            strangers=strangers,
        )

    def _pool(self, by_shard: Sequence[Sequence[ScoredEar]]) -> _Pool:
        ears = [(shard, ear) for shard, found in enumerate(by_shard) for ear in found]
        # Look-alike names within one gallery stay apart until somebody merges them.
        names = [ear.subject if len(by_shard) == 1 else name_key(ear.subject) for _, ear in ears]
        numbers = {name: number for number, name in enumerate(sorted(set(names)))}
        labels = np.array([numbers[name] for name in names])
        alike = np.array([ear.scores for _, ear in ears]).T
        return _Pool(ears, labels, self._matcher.fuse(alike, labels).values)

    def _finalists(self, probes: Sequence[Template], pool: _Pool, count: int) -> _Pool:
        """Keep the leading subjects, and score their ears that were on no shortlist too."""
        is_kept = np.isin(pool.labels, [each.subject for each in leaders(pool.scores, count)])
        kept: list[list[ScoredEar]] = [[] for _ in self._shards]
        for row in np.flatnonzero(is_kept):
            shard, ear = pool.ears[row]
            kept[shard].append(ear)
        names = {ear.subject for ears in kept for ear in ears}
        further = self._ask(
            [methodcaller("further_ears", probes, names, {x.id for x in ears}) for ears in kept]
        )
        return self._pool([ears + more for ears, more in zip(kept, further, strict=True)])

    def _candidates(
        self, probes: Sequence[Probe], pool: _Pool, leading: Sequence[Leader], handicap: float
    ) -> list[Candidate]:
        shown = []
        for leader in leading:
            probe, ears = probes[leader.probe], pool.ears_of(leader.subject)
            merits = [
                x.scores[leader.probe] - handicap * is_opposite(probe, x.side) for _, x in ears
            ]
            shard, ear = ears[merits.index(max(merits))]
            scores = {x.id: sum(x.scores) / len(probes) for where, x in ears if where == shard}
            shown.append((leader, shard, ear, scores))
        entries: list[dict[int, GalleryEntry]] = self._ask(
            [
                methodcaller("entries", [ear.id for _, where, ear, _ in shown if where == shard])
                for shard in range(len(self._shards))
            ]
        )
        return [
            Candidate(
                entries[shard][ear.id],
                leader.score,
                is_opposite(probes[leader.probe], ear.side),
                self._shards[shard].workspace,
                leader.probe,
                scores,
            )
            for leader, shard, ear, scores in shown
            if ear.id in entries[shard]  # It may have been deleted meanwhile.
        ]


class FittedSearch:
    """Any other method, such as the papers', fitted to the galleries' stored pictures."""

    def __init__(
        self,
        workspaces: Sequence["Workspace"],
        method: Method,
        matcher: Matcher,
        scope: Scope,
        progress: Progress,
    ) -> None:
        if (size := sum(len(workspace.gallery) for workspace in workspaces)) > MAX_FITTED:
            raise EarLabError(
                f"the papers' methods take up to {MAX_FITTED:,} ears, and the gallery has "
                f"{size:,}: use the default method"
            )
        self._matcher = matcher
        self._ears = [(w, x) for w in workspaces for x in read_entries(w, *scope.condition())]
        subjects = [
            x.subject if len(workspaces) == 1 else name_key(x.subject) for _, x in self._ears
        ]
        self._labels = np.unique(np.array(subjects, object), return_inverse=True)[1]
        name = method.strip() if isinstance(method, str) else matcher.id
        self.empty = Ranking(
            [], None, len(subjects), len(set(subjects)), name, matcher.id, among=str(scope.among)
        )
        self._references: list[Template] = []
        if not subjects:
            return
        matcher.check(subjects)
        for _, template in in_order(lambda ear: matcher.template(*read_picture(*ear)), self._ears):
            if isinstance(template, EarLabError):
                raise template
            self._references.append(template)
            progress(Step("Describing the gallery", len(self._references), len(subjects)))
        self._ranker = matcher.enrol(self._references, subjects, progress)

    def __call__(self, probes: Sequence[Probe], top: int) -> Ranking:
        templates = tuple(map(self._template, probes))
        ranking = replace(self.empty, probes=tuple(probes), templates=templates)
        if not self._ears:
            return ranking
        scores, nearest_rows = self._ranker.scores(templates)
        candidates = []
        for leader in leaders(scores, top):
            workspace, entry = self._ears[nearest_rows[leader.probe, leader.subject]]
            own = np.flatnonzero(self._labels == leader.subject)
            rows = [row for row in own if self._ears[row][0] is workspace]
            alike = self._matcher.score_matrix(templates, [self._references[row] for row in rows])
            ids = [self._ears[row][1].id for row in rows]
            ear_scores = dict(zip(ids, alike.mean(axis=0).tolist(), strict=True))
            opposite = is_opposite(probes[leader.probe], entry.side)
            candidates.append(
                Candidate(entry, leader.score, opposite, workspace.folder, leader.probe, ear_scores)
            )
        strangers = np.sort(scores.mean(axis=0))[-2::-1]
        return replace(ranking, candidates=candidates, strangers=strangers)

    def _template(self, probe: Probe) -> Template:
        """Texture codes see a JPEG's blocks, so a probe is treated as the gallery's ears were."""

        def as_stored(pixels: Array) -> Picture:
            return decode_picture(encode_picture(pixels, probe.ear), probe.ear)

        picture, covered = as_stored(as_image(probe.image)), None
        if probe.covered is not None and probe.covered.any():
            covered = as_stored((probe.covered != 0) * np.uint8(255)).pixels > 191
        return self._matcher.template(picture.pixels, picture.ear, covered)
