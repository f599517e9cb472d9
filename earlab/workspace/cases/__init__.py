"""Case work: people and exhibits, examinations, their verification, and a hash-chained log."""

from earlab.core.align import Mark
from earlab.workspace.cases.annotations import Annotation
from earlab.workspace.cases.case import Case
from earlab.workspace.cases.cases import Cases, CaseSummary
from earlab.workspace.cases.examination import Examination
from earlab.workspace.cases.exhibits import CasePerson, Exhibit
from earlab.workspace.cases.lineup import LineUp
from earlab.workspace.cases.stored import MAX_NAME
from earlab.workspace.cases.template import ReportTemplate, read_template
from earlab.workspace.cases.verify import Verification
from earlab.workspace.cases.views import View

__all__ = [
    "MAX_NAME",
    "Annotation",
    "Case",
    "CasePerson",
    "CaseSummary",
    "Cases",
    "Examination",
    "Exhibit",
    "LineUp",
    "Mark",
    "ReportTemplate",
    "Verification",
    "View",
    "read_template",
]
