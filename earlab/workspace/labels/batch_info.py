"""What a workspace that was made from a batch knows of that batch."""

from typing import NamedTuple

BATCH_SETTING = "batch"


class BatchInfo(NamedTuple):
    """Whose share of which batch this is.

    Attributes
    ----------
    id : str
        The same in every annotator's share. Later batches sort after earlier ones.
    packed, returned : str
        When (ISO 8601, UTC). `returned` is empty on the way out.
    """

    id: str
    annotator: str
    blind: bool
    packed: str
    returned: str = ""
