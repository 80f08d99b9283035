"""Percentages on the scale that a model takes. A workbook stores 12% as 0.12, and text gives 12."""

from decimal import Decimal

import numpy as np

from treecompile.errors import option
from treecompile.ir import Feature
from treecompile.ir.arrays import Floats
from treecompile.tables.cells.column import Column


def full_percentage(column: Column) -> float | None:
    """Give the number that 100% is read as, or None if the column holds no percentages."""
    if column.holds_shares:
        return 1
    return 100 if column.has_percent_signs else None


def on_the_scale_of(feature: Feature, column: Column, numbers: Floats) -> Floats:
    """Rescale a column of percentages as the feature takes them, or refuse if nothing says how."""
    given = full_percentage(column)
    wanted = feature.full_percentage or column.options.full_percentage
    if given is None or given == wanted:
        return numbers
    if wanted is None:
        if word := next((word for word, value in column.values.items() if value), None):
            raise column.refusal(
                word,
                "which holds percentages, but the model learnt plain numbers there. Add "
                f"{option('full_percentage', 100)} if it takes 12% as 12, or "
                f"{option('full_percentage', 1)} if it takes 0.12.",
            )
        return numbers
    shifted = _shifted(numbers, 2 if wanted == 100 else -2)
    return np.where(np.isin(numbers, feature.sentinels), numbers, shifted)


def _shifted(numbers: Floats, n_digits: int) -> Floats:
    """Move the decimal point. 0.07 * 100 is not 7, and could fall on the wrong side of a cut."""
    distinct, places = np.unique(numbers, return_inverse=True)
    shifted = [float(Decimal(repr(number)).scaleb(n_digits)) for number in distinct.tolist()]
    return np.array(shifted, float)[places]
