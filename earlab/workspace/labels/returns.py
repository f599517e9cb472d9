"""Taking in one annotator's work on an image, beside the ground truth and the others' work."""

from earlab.workspace.labels import rounds as kinds
from earlab.workspace.labels.label import Annotation, Label
from earlab.workspace.labels.rounds import Rounds, starting_with
from earlab.workspace.labels.three_way import Merged, three_way


def take_in(
    rounds: Rounds, batch: str, annotator: str, base: Annotation, labels: Annotation
) -> Rounds:
    """Return the rounds that change when an annotator returns `labels`, having started from `base`.

    As long as nobody else has touched the image since, its ground truth is made afresh from all of
    the batch's returns, so the order in which they arrive does not matter.
    """
    if base and not labels:
        labels = (Label(dismissed=True),)
    returned = starting_with(f"{kinds.RETURNED}{batch}:", rounds)
    previous = returned.get(annotator, base)
    if labels == previous:
        return {}
    main = rounds.get(kinds.MAIN, ())
    before = rounds.get(kinds.BEFORE + batch, ()) if returned else main
    if kinds.SETTLED not in rounds and _merge_all(base, before, returned).labels == main:
        main, disputed = _merge_all(base, before, returned | {annotator: labels})
    else:
        main, disputed = three_way(previous, main, labels)
        disputed += rounds.get(kinds.DISPUTED + batch, ())
    changes = {
        kinds.MAIN: main,
        f"{kinds.RETURNED}{batch}:{annotator}": () if labels == base else labels,
        kinds.BASE + batch: base,
        kinds.BEFORE + batch: before,
        kinds.DISPUTED + batch: disputed,
    }
    return {name: new for name, new in changes.items() if new != rounds.get(name, ())}


def _merge_all(base: Annotation, before: Annotation, returned: Rounds) -> Merged:
    """Merge in a fixed order. The first wins until an ear is settled, so drawn ones go first."""

    def rank(annotator: str) -> tuple[int, str]:
        drawn = sum(x.origin == "drawn" and x.ellipse is not None for x in returned[annotator])
        return -drawn, annotator

    merged = Merged(before)
    for annotator in sorted(returned, key=rank):
        labels, disputed = three_way(base, merged.labels, returned[annotator])
        merged = Merged(labels, merged.disputed + disputed)
    return merged
