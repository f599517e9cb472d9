"""Case work: exhibits, examinations, a hash-chained log and the report."""

from earlab.workspace.cases.case import Case
from earlab.workspace.cases.cases import MAX_NAME, Cases
from earlab.workspace.cases.examination import Examination
from earlab.workspace.cases.lineup import LineUp
from earlab.workspace.cases.record import Exhibit, Mark
from earlab.workspace.cases.verify import Verification

__all__ = ["MAX_NAME", "Case", "Cases", "Examination", "Exhibit", "LineUp", "Mark", "Verification"]
