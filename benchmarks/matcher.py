"""The default matcher's rank-1, fully automatic. A probe in which no ear is found is an error."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.sets import data_folder, each, is_even, read_set, show, show_share
from earlab.core.arrays import Image
from earlab.core.evaluate.identification import run_searches
from earlab.core.evaluate.protocols import Fold, find_protocol
from earlab.core.imaging.load import load_image, to_grey
from earlab.core.imaging.warp import fit_within
from earlab.core.locate import locate
from earlab.core.match import Matcher, Template, load_matcher
from earlab.core.quality import compress
from earlab.core.sample import Sample
from earlab.training.splits import is_held_out
from earlab.workspace import Workspace


@dataclass(frozen=True)
class Described:
    """A set's rows, each with the template of its best ear."""

    matcher: Matcher
    rows: Sequence[Sample]
    templates: Sequence[Template | None]

    def hits(self, folds: Sequence[Fold]) -> tuple[list[bool], list[Sample]]:
        """Return whether each search put the probe's own subject first, and its probe."""
        templates = {index: found for index, found in enumerate(self.templates) if found}
        results = run_searches(self.rows, folds, templates, self.matcher)
        return (results.searches.ranks() == 1).tolist(), [self.rows[i] for i in results.probes]

    def show_rank_1(self, what: str, target: object, folds: Sequence[Fold]) -> None:
        """Print rank-1 over all the folds."""
        hits, probes = self.hits(folds)
        show_share(what, target, hits, is_even(probes))

    def folds(self, protocol: str) -> list[Fold]:
        """Return the folds of one of `earlab evaluate`'s protocols."""
        return find_protocol(protocol).split(self.rows).folds

    def enrolling(self, enrols: Callable[[Sample], bool]) -> list[Fold]:
        """Return one fold, in which the rows that are not enrolled are the probes."""
        enrolled = np.array([enrols(row) for row in self.rows])
        return [Fold("", np.flatnonzero(enrolled).tolist(), np.flatnonzero(~enrolled).tolist())]


def describe(
    matcher: Matcher,
    rows: Sequence[Sample],
    change: Callable[[Image], Image] = np.asarray,
    whole: bool = False,
) -> Described:
    """Locate and describe each row's image, ignoring its labels."""

    def template(row: Sample) -> Template | None:
        image = change(load_image(row.image))
        ears = [None] if whole else locate(image)
        return matcher.template(image, ears[0]) if ears else None

    return Described(matcher, rows, each(template, rows))


def is_even_file(row: Sample) -> bool:
    """Say whether EarVN's protocol enrols a row."""
    return int(row.image.stem) % 2 == 0


def like_cctv(image: Image) -> Image:
    """Shrink a London photo to ears of about 40 px, and save it in grey at JPEG quality 30."""
    return compress(fit_within(to_grey(image), round(max(image.shape) * 40 / 118)), 30)


def web_photos(matcher: Matcher, data: Path) -> None:
    """Print the rows of the sets whose photos are from separate occasions."""
    earvn = describe(matcher, read_set(data, "earvn"))
    earvn.show_rank_1("EarVN, even files enrolled, odd searched", 68, earvn.enrolling(is_even_file))
    cfp = describe(matcher, read_set(data, "cfp"))
    folds = cfp.enrolling(lambda row: row.image.stem != "04")
    cfp.show_rank_1("CFP, files 01 to 03 enrolled, 04 searched", 28, folds)
    found = [cfp.templates[index] is not None for index in folds[0].probes]
    show_share("CFP, probes that give an ear", "", found)


def one_sitting(matcher: Matcher, data: Path) -> None:
    """Print the rows of Delhi-2 and AMI."""
    delhi = describe(matcher, read_set(data, "iitd/processed/221"), whole=True)
    delhi.show_rank_1("Delhi-2 strips, two enrolled", "", delhi.folds("delhi-two"))
    delhi.show_rank_1("Delhi-2 strips, one enrolled", 95, delhi.folds("delhi-one"))
    rows = [row for row in read_set(data, "ami") if row.attributes["view"] != "back"]
    ami = describe(matcher, rows)
    views = sorted({row.attributes["view"] for row in rows})
    each_view = [ami.folds(f"view={','.join(set(views) - {view})}")[0] for view in views]
    ami.show_rank_1("AMI, five enrolled", "", each_view)
    ami.show_rank_1("AMI, front enrolled", 99, ami.folds("view=front"))
    grey = describe(matcher, rows, to_grey)
    grey.show_rank_1("AMI, front enrolled, in grey", "", grey.folds("view=front"))


def hog_lda(data: Path) -> None:
    """Print Pflug and Busch's AMI test, by enrolling and searching a workspace for each view."""
    rows = [Sample(row.image, row.subject) for row in read_set(data, "ami")]
    hits, asked = [], []
    for fold in find_protocol("ami").split(rows).folds:
        probes = [rows[index] for index in fold.probes]
        with TemporaryDirectory() as folder, Workspace(folder) as workspace:
            workspace.gallery.enroll(rows[index] for index in fold.gallery)
            found = workspace.gallery.search_files([x.image for x in probes], method="hog-lda")
            for probe, (_, result) in zip(probes, found, strict=True):
                best = [] if isinstance(result, Exception) else result.ranking.candidates[:1]
                hits.append([candidate.subject for candidate in best] == [probe.subject])
        asked += probes
    show_share("AMI, hog-lda through enrolment and search", 96.1, hits, is_even(asked))


def unseen_london(matcher: Matcher, data: Path) -> None:
    """Print the rows of London's held-out people, searched for among everyone's profiles."""
    london = read_set(data, "london")
    neutral = [row for row in london if "neutral" in row.image.parent.name]
    profiles = [row for row in neutral if row.attributes["view"] == "profile"]
    turned = [row for row in london if is_held_out(row) and row.attributes["view"] == "3quarter"]
    references = describe(matcher, profiles, to_grey).templates
    for what, change in (("in grey", to_grey), ("40 px, JPEG 30", like_cctv)):
        probes = describe(matcher, turned, change).templates
        both = Described(matcher, [*profiles, *turned], [*references, *probes])
        hits, _ = both.hits(both.folds("view=profile"))
        show_share(f"Unseen London, three-quarter among 102 profiles, {what}", "", hits)


def template_time(matcher: Matcher, data: Path) -> None:
    """Print the median processor time of a template, from a decoded web photo and its ear."""
    seconds = []
    for row in read_set(data, "cfp")[:200]:
        image = load_image(row.image)
        for ear in locate(image)[:1]:
            start = time.process_time()
            matcher.template(image, ear)
            seconds.append(time.process_time() - start)
    show("Making a template, on one core", "12 ms", f"{1000 * np.median(seconds):.1f} ms")


def main(data: Path) -> None:
    """Print the table."""
    for rows in (web_photos, one_sitting, unseen_london, template_time):
        rows(load_matcher(), data)
    hog_lda(data)


if __name__ == "__main__":
    main(data_folder())
