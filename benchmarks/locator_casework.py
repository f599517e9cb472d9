"""The locator on hard views: odd surroundings and light, and the truth of `fit` and `covered`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import locator_views as views
from benchmarks.locator_views import CloseUp
from benchmarks.sets import data_folder, each, is_even, read_set, show, show_share, unseen_london
from earlab.core.geometry import Ear, dice
from earlab.core.imaging.load import load_image
from earlab.core.locate import Locator, is_doubtful, load_locator

POOR = 0.8  # The Dice below which `fit` should tell an ellipse from a good one.


def main(data: Path) -> None:
    """Print the table."""
    locator = load_locator()
    samples = read_set(data, "ami")[::5] + unseen_london(data)[::2]
    close_ups, even = each(views.close_up, samples), is_even(samples)
    surroundings(locator, close_ups, even)
    fit(locator, close_ups, even)
    cover(locator, close_ups, even)
    snap(locator, close_ups, even)
    rows = read_set(data, "cfp")
    found = each(lambda row: bool(locator.locate(load_image(row.image))), rows)
    show_share("CFP: an ear is found", "", found, is_even(rows))


def surroundings(locator: Locator, close_ups: Sequence[CloseUp], even: Sequence[bool]) -> None:
    """Count the ears whose best find has a Dice above 0.5, in each surrounding and light."""
    for name, change in views.SURROUNDINGS.items():
        rng = np.random.default_rng(0)
        images = [change(view, rng) for view in close_ups]
        found = each(locator.locate, images)
        overlaps = [_dice(ears, view.ear) for ears, view in zip(found, close_ups, strict=True)]
        show_share(f"Found {name}", 97, [overlap > 0.5 for overlap in overlaps], even)


def hard_views(view: CloseUp, rng: np.random.Generator) -> dict[str, CloseUp]:
    """Return an ear degraded, cropped and covered, one at a time and together."""

    def covered() -> CloseUp:
        return CloseUp(views.covered(view, rng)[0], view.ear)

    return {
        "degraded": views.degraded(view, rng),
        "cropped": views.cropped(view, rng),
        "covered": covered(),
        "degraded and cropped": views.degraded(views.cropped(view, rng), rng),
        "degraded and covered": views.degraded(covered(), rng),
        "cropped and covered": views.cropped(covered(), rng),
    }


def fit(locator: Locator, close_ups: Sequence[CloseUp], even: Sequence[bool]) -> None:
    """Measure how well `fit` foretells the Dice of the best ear in hard views."""
    rng, rows = np.random.default_rng(0), []
    by_kind: dict[str, list[float]] = {}
    for view, untuned in zip(close_ups, even, strict=True):
        for kind, (image, truth) in hard_views(view, rng).items():
            ears = locator.locate(image)
            by_kind.setdefault(kind, []).append(_dice(ears, truth))
            if ears:
                rows.append((ears[0].fit, dice(ears[0], truth), is_doubtful(ears[0]), untuned))
    for kind, overlaps in by_kind.items():
        found = np.array(overlaps)[np.array(overlaps) > 0.5]
        measured = f"{100 * len(found) / len(overlaps):.1f}%; {found.mean():.3f}"
        show(f"{kind.capitalize()} views: found; their mean Dice", "", measured)
    table = np.array(rows, float)
    for name, part in (("all", table), ("even half", table[table[:, 3] > 0])):
        expected, true, flagged, _ = part.T
        poor = true < POOR
        area = f"{roc_auc_score(poor, -expected):.3f} ({poor.sum()} poor of {len(part)})"
        show(f"AUC of fit for Dice under {POOR}, {name}", 0.9, area)
        show(f"Mean fit; mean Dice, {name}", "", f"{expected.mean():.3f}; {true.mean():.3f}")
        shares = f"{100 * flagged[poor].mean():.0f}%; {100 * flagged[true > 0.9].mean():.0f}%"
        show(f"Flagged: of the poor; of those over 0.9, {name}", "", shares)


def cover(locator: Locator, close_ups: Sequence[CloseUp], even: Sequence[bool]) -> None:
    """Compare `covered` with the hidden share of the true ellipse, for the ears that are found."""
    rng, rows = np.random.default_rng(0), []
    for view, untuned in zip(close_ups, even, strict=True):
        for _ in range(2):
            image, mask = views.covered(view, rng)
            ears = locator.locate(image)
            if _dice(ears, view.ear) > 0.5:
                share = mask[views.polygon_mask(view.ear.outline())].mean()
                rows.append((ears[0].covered, share, untuned))
    stated, true, half = np.array(rows, float).T
    errors = np.abs(stated - true)
    measured = f"{errors.mean():.3f} of {len(errors)} (even half {errors[half > 0].mean():.3f})"
    show(f"Mean error of covered, under new covers that hide {true.mean():.2f}", 0.1, measured)
    bare = [locator.assess(*view).covered or 0 for view in close_ups]
    show("Mean covered of the same ears as they are", "", f"{np.mean(bare):.3f}")


def snap(locator: Locator, close_ups: Sequence[CloseUp], even: Sequence[bool]) -> None:
    """Snap roughly drawn ellipses, and search from wide starts with no network."""
    rng, worse, searched = np.random.default_rng(0), [], []
    for image, truth in close_ups:
        slip = rng.normal(0, [0.08 * truth.semi_major] * 4 + [6])
        drawn = Ear(*(truth.values() + slip * [1, 1, 1, 0.5, 1]))
        worse.append(dice(locator.refit(image, drawn).ear, truth) < dice(drawn, truth) - 0.01)
        searched.append(dice(locator.search_unaided(image, drawn).ear, truth) > POOR)
    show_share("Rough ellipses whose Dice falls by 0.01 on Snap", "", worse, even)
    show_share(f"CPR from wide starts, unaided: Dice above {POOR}", "", searched, even)


def _dice(ears: Sequence[Ear], truth: Ear) -> float:
    return dice(ears[0], truth) if ears else 0


if __name__ == "__main__":
    main(data_folder())
