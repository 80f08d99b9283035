"""Rows that test a model's every threshold, for checking code and imports alike."""

from treecompile.probing.derived import steady_rows
from treecompile.probing.probes import make_probes, raw_columns

__all__ = ["make_probes", "raw_columns", "steady_rows"]
