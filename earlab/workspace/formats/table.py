"""Moved to `earlab.workspace.formats.common.table`; this goes once its users have followed."""

from earlab.workspace.formats.common.table import escape_formula, format_table

__all__ = ["escape_formula", "format_table"]
