"""What `earlab train matcher` gains on EarVN's every third person, trained on the others."""

import time
from pathlib import Path

import numpy as np

from benchmarks.matcher import describe, is_even_file
from benchmarks.sets import data_folder, is_even, read_set, show, show_share
from earlab.core.match import load_matcher
from earlab.training.matcher.lab import train_matcher


def main(data: Path, effort: float = 1.0) -> None:
    """Print rank-1 before and after, and the time that training took."""
    earvn = read_set(data, "earvn")
    tested = [row for row in earvn if int(row.subject or 0) % 3 == 0]
    others = [row for row in earvn if int(row.subject or 0) % 3] + read_set(data, "earvn-more")
    start = time.perf_counter()
    result = train_matcher(others, effort=effort)
    show(result.note, "20 min", f"{(time.perf_counter() - start) / 60:.1f} min")
    show("Its own test, before; after", "", f"{result.before:.1%}; {result.after:.1%}")
    rates = []
    for what, matcher in (("before", load_matcher()), ("after", result.matcher)):
        described = describe(matcher, tested)
        hits, probes = described.hits(described.enrolling(is_even_file))
        show_share(f"Every third person, {what}", "", hits, is_even(probes))
        rates.append(100 * np.mean(hits))
    show("Gain in points", 7, f"{rates[1] - rates[0]:.1f}")


if __name__ == "__main__":
    main(data_folder())
