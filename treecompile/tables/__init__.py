"""From files as people save them to typed columns.

`source` gives text, `lines` and `records` split it, `layout` finds the separator and the header,
`checking` refuses ragged rows, and `table` has pandas parse the others into `Column`s. `training`
then decides each column's kind with `kinds` and `labels`, while `rows` takes them from a model.
"""

from treecompile.tables.example import EXAMPLE_CREDIT, example_table
from treecompile.tables.options import ReadOptions
from treecompile.tables.rows import Rows, read_rows
from treecompile.tables.sample import read_sample
from treecompile.tables.training import TrainingTable, read_training_table

__all__ = [
    "EXAMPLE_CREDIT",
    "ReadOptions",
    "Rows",
    "TrainingTable",
    "example_table",
    "read_rows",
    "read_sample",
    "read_training_table",
]
