"""A table as features and labels, with an account of every decision.

`plan` settles what each column is for. `labels` and `features` then read them, leaving out the
`identifiers`, and `table` puts it all together.
"""

from treecompile.tables.training.labels import Task
from treecompile.tables.training.plan import Choices
from treecompile.tables.training.table import TrainingTable, read_training_table

__all__ = ["Choices", "Task", "TrainingTable", "read_training_table"]
