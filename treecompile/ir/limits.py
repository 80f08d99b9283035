"""How large a model may be. Whoever allocates by a count checks it here first."""

from dataclasses import dataclass

from treecompile.errors import TreecompileError


class TooLargeError(TreecompileError):
    """The model may be sound, but it is past a limit."""


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    remedy: str

    def check(self, count: int, subject: str = "The model") -> None:
        if count > self.most:
            raise TooLargeError(
                f"{subject} has more than {self.most:,} {self.unit}, which is treecompile's limit. "
                f"{self.remedy}"
            )


_SMALLER_TREES = "Train fewer or smaller trees."
_FEWER_COMBINED = "Train it with a lower max_ctr_complexity, or merge the rare categories."

FILE_BYTES = Limit(2**31, "bytes", _SMALLER_TREES)
NODES = Limit(50_000_000, "nodes", _SMALLER_TREES)
DEPTH = Limit(50_000, "levels of splits", "Train it with a maximum depth.")
CUTS = Limit(250_000_000, "thresholds and edges of category sets", _SMALLER_TREES)
LEAF_VALUES = Limit(250_000_000, "numbers in its leaves", _SMALLER_TREES)
OUTPUTS = Limit(100_000, "classes or outputs", "Merge rare classes, or train several models.")
FEATURES = Limit(2**20, "features", "Train it on fewer columns.")
CATEGORIES = Limit(5_000_000, "categories", "Merge the rare ones, or drop the column.")
OPERATIONS = Limit(100_000, "operations for derived columns", "Derive fewer columns.")
TABLE_ENTRIES = Limit(5_000_000, "numbers in its look-up tables", "Merge the rare categories.")
# An import tries each category against each of a library's tests or one-hot columns.
PAIRINGS = Limit(10**9, "pairs of a category and a test on it", CATEGORIES.remedy)
# CatBoost's combined statistics are found by trying combinations of categories against its keys.
COMBINATIONS = Limit(2**24, "combinations of categories to try", _FEWER_COMBINED)
COMBINED_CELLS = Limit(2**53, "possible values of one combined statistic", _FEWER_COMBINED)
# An import tries each of LightGBM's lists of category names against each column.
PLACINGS = Limit(25_000_000, "pairs of a category column and a feature", FEATURES.remedy)
