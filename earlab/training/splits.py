"""Which people the shipped models leave out."""

from earlab.core.sample import Sample


def is_held_out(sample: Sample) -> bool:
    """Say whether a London row is of a person whom shipped models leave out: every sixth."""
    return int(sample.subject or 1) % 6 == 0
