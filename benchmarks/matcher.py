"""The default matcher's rank-1, fully automatic. A probe in which no ear is found is an error."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.sets import data_folder, each, is_even, read_set, show, show_share
from earlab.core.arrays import Array, Image
from earlab.core.imaging.load import load_image, to_grey
from earlab.core.imaging.warp import fit_within
from earlab.core.locate import locate
from earlab.core.match.patch.matcher import Template, load_matcher, subject_scores
from earlab.core.quality import compress
from earlab.core.sample import Sample
from earlab.training.splits import is_held_out

Split = tuple[Array, Array]  # Which rows are enrolled, and which are probes.


@dataclass(frozen=True)
class Described:
    """A set's rows, each with the template of its best ear."""

    rows: Sequence[Sample]
    templates: Sequence[Template | None]

    def search(self, enrolled: Array, probes: Array) -> tuple[list[str], Array]:
        """Return the subjects, and each probe's score for each of them."""
        gallery = [
            (self.rows[i].subject, t)
            for i in np.flatnonzero(enrolled).tolist()
            if (t := self.templates[i])
        ]
        names, labels = np.unique([str(subject) for subject, _ in gallery], return_inverse=True)
        references = [template for _, template in gallery]

        def scores(index: int) -> Array:
            if not (probe := self.templates[index]):
                return np.full(len(names), -np.inf)
            return subject_scores(
                load_matcher().scores(probe, references)[None], labels
            ).values.ravel()

        return names.tolist(), np.array(each(scores, np.flatnonzero(probes).tolist()))

    def rank_1(
        self, what: str, target: object, splits: Sequence[Split], halves: bool = True
    ) -> None:
        """Print the share of probes whose own subject comes first, over all the splits."""
        hits, asked = [], []
        for enrolled, probes in splits:
            names, scores = self.search(enrolled, probes)
            for index, row in zip(np.flatnonzero(probes).tolist(), scores, strict=True):
                asked.append(self.rows[index])
                hits.append(row.max() > -np.inf and names[row.argmax()] == asked[-1].subject)
        show_share(what, target, hits, is_even(asked) if halves else None)

    def standing_out(self, what: str, enrolled: Array, probes: Array) -> None:
        """Print how often a candidate stands out, with the probe's person enrolled and without."""
        names, scores = self.search(enrolled, probes)
        rates = []
        for index, row in zip(np.flatnonzero(probes).tolist(), scores, strict=True):
            others = row[np.array(names) != self.rows[index].subject]
            ranked = (sorted(part.tolist(), reverse=True) for part in (row, others))
            if row.max() > -np.inf:
                rates.append(
                    [load_matcher().stands_out(r[0], enrolled.sum(), r[1:]) for r in ranked]
                )
        mated, strangers = 100 * np.mean(rates, axis=0)
        show(
            f"{what}: someone stands out, if enrolled; if not",
            "",
            f"{mated:.0f}%; {strangers:.1f}%",
        )


def describe(
    rows: Sequence[Sample], change: Callable[[Image], Image] = np.asarray, whole: bool = False
) -> Described:
    """Locate and describe each row's image, ignoring its labels."""

    def template(row: Sample) -> Template | None:
        image = change(load_image(row.image))
        ears = [None] if whole else locate(image)
        return load_matcher().template(image, ears[0]) if ears else None

    return Described(rows, each(template, rows))


def like_cctv(image: Image) -> Image:
    """Shrink a London photo to ears of about 40 px, and save it in grey at JPEG quality 30."""
    return compress(fit_within(to_grey(image), round(max(image.shape) * 40 / 118)), 30)


def main(data: Path) -> None:
    """Print the table."""
    delhi = describe(read_set(data, "iitd/processed/221"), whole=True)
    shot = np.array([int(row.image.stem.split("_")[1]) for row in delhi.rows])
    ones = [shot == n for n in (1, 2, 3)]
    twos = [(shot <= 3) & ~one for one in ones]
    delhi.rank_1("Delhi-2 strips, two enrolled", 98.5, [(two, ~two) for two in twos])
    delhi.rank_1("Delhi-2 strips, one enrolled", 96, [(one, ~one) for one in ones])

    rows = [row for row in read_set(data, "ami") if row.attributes["view"] != "back"]
    ami, view = describe(rows), np.array([row.attributes["view"] for row in rows])
    ami.rank_1("AMI, five enrolled", 99.1, [(view != v, view == v) for v in np.unique(view)])
    front = view == "front", view != "front"
    ami.rank_1("AMI, front enrolled", 98, [front])
    describe(rows, to_grey).rank_1("AMI, front enrolled, in grey", 97, [front])
    ami.standing_out("AMI", *front)

    earvn = describe(read_set(data, "earvn"))
    even = np.array([int(row.image.stem) % 2 == 0 for row in earvn.rows])
    earvn.rank_1("EarVN, even files enrolled, odd searched", 50, [(even, ~even)])
    earvn.standing_out("EarVN", even, np.arange(len(even)) % 10 == 1)

    london = read_set(data, "london")
    profiles = describe(
        [
            row
            for row in london
            if "neutral" in row.image.parent.name and row.attributes["view"] == "profile"
        ],
        to_grey,
    )
    turned = [row for row in london if is_held_out(row) and row.attributes["view"] == "3quarter"]
    for what, target, change in (("in grey", 90, to_grey), ("40 px, JPEG 30", 75, like_cctv)):
        probes = describe(turned, change)
        both = Described([*profiles.rows, *turned], [*profiles.templates, *probes.templates])
        enrolled = np.arange(len(both.rows)) < len(profiles.rows)
        what = f"Unseen London, three-quarter among 102 profiles, {what}"
        both.rank_1(what, target, [(enrolled, ~enrolled)], halves=False)


if __name__ == "__main__":
    main(data_folder())
