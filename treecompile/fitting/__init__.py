"""From a table and options to a scored model: the `train` command, and `treecompile.fit`.

`options` says what can be asked, `like` takes it from an earlier model, `training` does it,
and `result` holds and words the outcome.
"""

from treecompile.fitting.options import FitOptions
from treecompile.fitting.result import Fit
from treecompile.fitting.training import Training, fit

__all__ = ["Fit", "FitOptions", "Training", "fit"]
