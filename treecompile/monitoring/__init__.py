"""Whether to trust a model: does new data fit it, and can a new model take an old one's place?"""

from treecompile.monitoring.check import check_data
from treecompile.monitoring.diff import compare_models, short_comparison
from treecompile.monitoring.findings import Findings
from treecompile.monitoring.reading import Data

__all__ = ["Data", "Findings", "check_data", "compare_models", "short_comparison"]
