"""A digest of a table's rows, by which a model knows its training table again."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

import numpy as np

from treecompile.ir import Feature
from treecompile.ir.arrays import Array


def rows_digest(features: Sequence[Feature], blocks: Iterable[Array]) -> str:
    """Hash some blocks of encoded rows, in a way that the order of the rows does not change.

    Only a sum for each column goes into the hash, so it gives away no row.
    """
    sums = np.zeros(len(features), "<u8")
    for block in blocks:
        for index, (feature, values) in enumerate(zip(features, block.T, strict=False)):
            is_present = ~(np.isnan(values) | np.isin(values, feature.sentinels))
            # In float32, a table that was saved with fewer digits mostly keeps its digest.
            with np.errstate(over="ignore", under="ignore"):
                singles = values[is_present].astype(np.float32) + np.float32(0)
            sums[index] += singles.view(np.uint32).sum(dtype=np.uint64) + np.uint64(len(singles))
    return sha256(sums.tobytes()).hexdigest()[:16]
