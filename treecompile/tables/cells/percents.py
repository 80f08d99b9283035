"""A workbook stores 12% as 0.12, and text gives 12. A feature says which it takes."""

from decimal import Decimal

import numpy as np

from treecompile.ir import Feature
from treecompile.ir.arrays import Floats
from treecompile.tables.cells.column import Column


def full_percentage(column: Column) -> float | None:
    """The number that 100% is read as, in a column of percentages."""
    if column.holds_shares:
        return 1
    return 100 if not column.is_parsed and any("%" in word for word in column.words) else None


def on_the_scale_of(feature: Feature, column: Column, numbers: Floats) -> Floats:
    wanted = feature.full_percentage
    if wanted is None or full_percentage(column) in (None, wanted):
        return numbers
    shifted = _shifted(numbers, 2 if wanted == 100 else -2)
    return np.where(np.isin(numbers, feature.sentinels), numbers, shifted)


def _shifted(numbers: Floats, n_digits: int) -> Floats:
    """In decimal, since 0.07 * 100 is not 7, and could fall on the wrong side of a cut."""
    distinct, places = np.unique(numbers, return_inverse=True)
    shifted = [float(Decimal(repr(number)).scaleb(n_digits)) for number in distinct.tolist()]
    return np.array(shifted, float)[places]
