"""A case's report: a statement of at most two pages, a technical appendix, and the log."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from earlab.core.errors import EarLabError, FileError
from earlab.core.outputs import check_outputs, write_output
from earlab.core.progress import Progress, Step
from earlab.reports import appendix, comparison, log_table, statement
from earlab.reports.pdf import fonts
from earlab.reports.source import ReportSource
from earlab.workspace.cases.template import ReportTemplate

if TYPE_CHECKING:
    from earlab.workspace.cases.case import Case

_SEAL = re.compile(rb"%EarLab ([0-9a-f]{64})\n(?=startxref\s+\d+\s+%%EOF\s*\Z)")
_LARGEST_REPORT = 500_000_000  # Bytes.


def write_report(
    case: "Case",
    path: Path,
    progress: Progress,
    force: bool = False,
    template: ReportTemplate | None = None,
) -> None:
    """Write the PDF of a case that passes verification."""
    if path.suffix.lower() != ".pdf":
        raise FileError(path, "a report's name must end in .pdf")
    origin = case.record.origin
    check_outputs([path], force or _is_report_of(path, origin))
    if not (verdict := case.verify(progress=progress)):
        raise EarLabError(
            f"no report is made of a case that fails verification. {verdict.summary()}"
        )
    case.reveal()
    record = case.record
    verdict.entries = len(record.entries)  # With the entry on this reading, if there is one.
    source = ReportSource(case, record, template or case.workspace.cases.template(), verdict)
    with fonts():
        pages = statement.statement(source)
        appendix.add_opening(pages, source, progress)
        for done, pair in enumerate(pairs := source.examined_pairs()):
            progress(Step("Drawing figures", done, len(pairs)))
            comparison.add_comparison(pages, source, pair)
        appendix.add_closing(pages, source)
        log_table.add_log(pages, source)
        data = pages.to_pdf(case.name, f"Log hash {source.record.head}", progress)
        del pages  # Its text must go while the fonts are still there.
    write_output(path, _sealed(data, origin), force or _is_report_of(path, origin))


def _sealed(pdf: bytes, origin: str) -> bytes:
    """Add a comment that binds the file to its case. It comes after all that has an offset."""
    body, ending = pdf[: (end := pdf.rindex(b"startxref"))], pdf[end:]
    return body + b"%EarLab " + _seal(body, origin) + b"\n" + ending


def _is_report_of(path: Path, origin: str) -> bool:
    """Say whether a file is a report of this case that nobody has since signed or annotated."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size < _LARGEST_REPORT:
            data = path.read_bytes()
            found = _SEAL.search(data, max(0, len(data) - 200))
            return bool(found and found[1] == _seal(data[: found.start()], origin))
    return False


def _seal(body: bytes, origin: str) -> bytes:
    return hashlib.sha256(origin.encode() + body).hexdigest().encode()
