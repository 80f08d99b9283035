"""From files as people save them to typed columns.

`files` opens a table of any format, with the help of `delimited` for text, and gives its columns as
`cells`. `training` then decides what each column is for and, with `kinds`, what it holds.
`rows` takes the kinds from a model instead.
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
