"""Cascaded pose regression (CPR): running a cascade, and training one."""
