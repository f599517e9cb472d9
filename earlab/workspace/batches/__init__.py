"""Labelling as a team with no server: batches go out as files, and are merged when they return."""

from earlab.workspace.batches.merging import MergeReport, merge_batches
from earlab.workspace.batches.packing import Packed, open_batch, pack_batch, return_batch

__all__ = ["MergeReport", "Packed", "merge_batches", "open_batch", "pack_batch", "return_batch"]
