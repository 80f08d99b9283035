"""Steps that do arithmetic on each column alone."""

from copy import copy
from typing import Any

import numpy as np
from sklearn import preprocessing

from treecompile.errors import require
from treecompile.importers.pipelines.columns import Block, Dtype, Operation, lookup
from treecompile.importers.pipelines.trials import (
    TINIEST,
    cells_of,
    dtype_of,
    name_of,
    output_of,
    refusals_of,
)
from treecompile.ir.arrays import Array

# The fitted attributes that `transform` reads, whose last axis has an entry for each column.
MONOTONE_STEPS = {
    preprocessing.Binarizer: (),
    preprocessing.MaxAbsScaler: ("scale_",),
    preprocessing.MinMaxScaler: ("min_", "scale_"),
    preprocessing.QuantileTransformer: ("quantiles_",),
    preprocessing.RobustScaler: ("center_", "scale_"),
    preprocessing.StandardScaler: ("mean_", "scale_"),
}

# Each function, with the point where it turns round or ceases to give NaN.
_FUNCTIONS = {
    **dict.fromkeys([np.log, np.log2, np.log10, np.sqrt, np.abs, np.square], (-TINIEST,)),
    **dict.fromkeys([np.exp, np.expm1, np.cbrt, np.arcsinh, np.negative], ()),
    np.log1p: (float(np.nextafter(-1, -2)),),
}
_MONOTONE_IN_FLOAT32 = (np.sqrt, np.abs, np.square, np.negative, np.log1p)


def monotone(step: Any, block: Block, attributes: tuple[str, ...], **settings: Any) -> Block:
    """Each column goes through a copy of the step that is cut down to that column."""
    require(
        getattr(step, "output_distribution", "") != "normal",
        "A QuantileTransformer with normal output cannot be folded exactly, because its rounding "
        "is not monotone. Use output_distribution='uniform'.",
    )
    dtype, parts = _float_dtype(block.dtype), []
    for position in range(len(block.columns)):
        part = copy(step)
        vars(part).update(settings, n_features_in_=1)
        vars(part).pop("feature_names_in_", None)
        vars(part)["_sklearn_output_config"] = {"transform": "default"}
        for name in attributes:
            if getattr(step, name) is not None:
                setattr(part, name, getattr(step, name)[..., position : position + 1])
        parts.append(part)
    refusals = refusals_of(parts[0], block.take(np.array([0])), dtype)
    result_dtype = dtype_of(output_of(parts[0], np.ones((1, 1), dtype), block.is_sparse))

    def operation(part: Any) -> Operation:
        def apply(values: Array) -> Array:
            return cells_of(output_of(part, values.astype(dtype)[:, None], block.is_sparse))[:, 0]

        skips_zero = (-TINIEST, 0.0) if block.is_sparse else ()
        return Operation(name_of(step), "computes", apply, skips_zero, **refusals)

    pairs = zip(block.columns, parts, strict=True)
    columns = [column.then(operation(part), result_dtype, block.peers) for column, part in pairs]
    return Block(columns, block.is_sparse)


def power(step: Any, block: Block) -> Block:
    # Taken in two stages, since the second refuses what overflows in the first.
    block = monotone(step, block, ("lambdas_",), standardize=False)
    return monotone(step._scaler, block, ("mean_", "scale_")) if step.standardize else block


def bins(step: Any, block: Block) -> Block:
    block = monotone(step, block, ("bin_edges_", "n_bins_"), encode="ordinal")
    if step.encode == "ordinal":
        return block
    columns = [
        column.then(lookup(name_of(step), table), column.dtype)
        for column, n_bins in zip(block.columns, step.n_bins_, strict=True)
        for table in np.eye(n_bins, n_bins + 1)
    ]
    return Block(columns, step.encode == "onehot")


def function(step: Any, block: Block) -> Block:
    if step.validate:
        dtype = _float_dtype(block.dtype)
        block = block.then(Operation(name_of(step), **refusals_of(step, block, dtype)), dtype)
    if step.func is None:
        return block
    name = f"FunctionTransformer({getattr(step.func, '__name__', name_of(step.func))})"
    require(
        isinstance(step.func, np.ufunc) and step.func in _FUNCTIONS and not step.kw_args,
        f"The pipeline's {name} cannot be folded into the trees. The functions that can are "
        f"numpy's {', '.join(sorted(known.__name__ for known in _FUNCTIONS))}, with no kw_args.",
    )

    def operation(dtype: Dtype) -> Operation:
        is_rough = dtype == np.float32 and step.func not in _MONOTONE_IN_FLOAT32
        return Operation(
            name,
            "computes",
            lambda values: step.func(values.astype(dtype)).astype(np.float64),
            _FUNCTIONS[step.func],
            obstacle="may not be monotone in float32. Give it float64 data" if is_rough else "",
        )

    if not hasattr(step, "feature_names_in_"):  # only a frame's columns keep their own dtypes
        block = block.then(Operation(name), block.dtype)
    dtypes = [_float_dtype(column.dtype) for column in block.columns]
    pairs = zip(block.columns, dtypes, strict=True)
    return Block([column.then(operation(dtype), dtype) for column, dtype in pairs], block.is_sparse)


def weighted(block: Block, weight: float) -> Block:
    dtype = _float_dtype(block.dtype)

    def apply(values: Array) -> Array:
        return (values.astype(dtype) * weight).astype(np.float64)

    return block.then(Operation("transformer_weights", "computes", apply), dtype)


def _float_dtype(dtype: Dtype) -> Dtype:
    return dtype if dtype == np.float32 else np.dtype(np.float64)
