"""From two sets of ears to one score and one likelihood ratio."""

from collections.abc import Sequence

import numpy as np

from earlab.core.likelihood.evidence import EvidenceEar
from earlab.core.match import WorkspaceMatcher


def set_score(
    matcher: WorkspaceMatcher, questioned: Sequence[EvidenceEar], reference: Sequence[EvidenceEar]
) -> float:
    """Return the mean score of all pairs."""
    first, second = (
        [matcher.template(x.image, x.ear, x.covered) for x in side]
        for side in (questioned, reference)
    )
    return float(np.mean([matcher.scores(template, second) for template in first]))
