"""A ranking as a table for a spreadsheet."""

from collections.abc import Sequence

from earlab.workspace.formats.common.table import escape_formula, format_table
from earlab.workspace.gallery.ranking import Ranking

_COLUMNS = (
    *("rank", "subject", "score", "stands_out", "image", "side", "opposite"),
    *("probe", "method", "model", "among", "ears_searched", "people_searched"),
)


def ranking_csv(ranking: Ranking, probe_names: Sequence[str]) -> bytes:
    """Return a CSV file with a row for each candidate, which also says how they were ranked."""
    search = "; ".join(probe_names), ranking.method, ranking.model_id, ranking.among
    rows: list[Sequence[object]] = [_COLUMNS]
    for rank, candidate in enumerate(ranking.candidates, 1):
        rows.append(
            [
                rank,
                escape_formula(candidate.subject),
                f"{candidate.score:.4f}",
                _yes_or_no(ranking.stands_out) if rank == 1 else "",
                escape_formula(str(candidate.image)),
                candidate.entry.side or "",
                _yes_or_no(candidate.opposite),
                *map(escape_formula, search),
                ranking.size,
                ranking.people,
            ]
        )
    return format_table(rows).encode("utf-8-sig", "replace")


def _yes_or_no(answer: bool | None) -> str:
    return {True: "yes", False: "no", None: ""}[answer]
