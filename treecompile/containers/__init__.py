"""What users keep their rows in, read as plain columns or matrices. Nothing here knows a model.

`columns` has the three forms that a column takes, and `names` finds columns by name. `arrays`,
`rows` and `arrow` each read one family of containers, and `batches` chooses among them.
"""

from treecompile.containers.arrays import as_array
from treecompile.containers.batches import read_batches
from treecompile.containers.frames import converted_frame, named_frame

__all__ = ["as_array", "converted_frame", "named_frame", "read_batches"]
