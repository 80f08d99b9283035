"""The inverse of a transformer of the target, as an answer step."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError, require
from treecompile.ir.program import Builder, Value
from treecompile.ir.program.steps import Formula, PiecewiseLinear

_QUANTILE_EDGE = 1e-7  # this near to 0 or 1, a normal QuantileTransformer gives its end
_CDF_RANGE, _CDF_STEP, _CDF_TERMS = 6.0, 1 / 16, 8


def inverse_step(transformer: Any, column: int) -> Formula:
    """Make the step that undoes a fitted transformer, for one of the columns that it transforms."""
    builder = Builder([1])
    return Formula(builder.finish([_inverse(transformer, column, builder.inputs[0])]))


def _inverse(transformer: Any, column: int, y: Any) -> Any:
    name = type(transformer).__name__
    require(
        name in _INVERSES,
        f"The target's transformer, {name}, cannot be compiled. It may be a scaler, a power or "
        "quantile transformer, a function, or a Pipeline of those.",
    )
    return _INVERSES[name](transformer, column, y)


def _pipeline(pipeline: Any, column: int, y: Any) -> Any:
    for _, step in reversed(pipeline.steps):
        y = y if step in (None, "passthrough") else _inverse(step, column, y)
    return y


def _function(transformer: Any, _: int, y: Any) -> Any:
    """Run the user's function on a stand-in for the prediction."""
    function = transformer.inverse_func
    try:
        result = y if function is None else function(y, **transformer.inv_kw_args or {})
        if not (isinstance(result, Value) and result.type == "number"):
            raise TypeError("its result is not a number that is computed from the prediction")
    except Exception as error:  # the user's code may raise anything
        raise TreecompileError(
            f"The target's inverse_func, {getattr(function, '__name__', function)}, cannot be "
            "compiled. It may use arithmetic, np.where and numpy's usual functions of one number. "
            f"It stopped with {type(error).__name__}: {str(error)[:200]}"
        ) from error
    return result


def _standard(scaler: Any, column: int, y: Any) -> Any:
    y = y * scaler.scale_[column] if scaler.with_std else y
    return y + scaler.mean_[column] if scaler.with_mean else y


def _robust(scaler: Any, column: int, y: Any) -> Any:
    y = y * scaler.scale_[column] if scaler.with_scaling else y
    return y + scaler.center_[column] if scaler.with_centering else y


def _min_max(scaler: Any, column: int, y: Any) -> Any:
    return (y - scaler.min_[column]) / scaler.scale_[column]


def _max_abs(scaler: Any, column: int, y: Any) -> Any:
    return y * scaler.scale_[column]


def _power(transformer: Any, column: int, y: Any) -> Any:
    y = _standard(transformer._scaler, column, y) if transformer.standardize else y
    power = float(transformer.lambdas_[column])

    def logarithm(z: Any, exponent: float) -> Any:
        """Give the logarithm of the Box-Cox inverse."""
        return z if abs(exponent) < math.ulp(1) else np.log1p(z * exponent) / exponent

    if transformer.method == "box-cox":
        return np.exp(logarithm(y, power))
    return np.where(y >= 0, np.expm1(logarithm(y, power)), -np.expm1(logarithm(-y, 2 - power)))


def _quantile(transformer: Any, column: int, y: Any) -> Any:
    quantiles = transformer.quantiles_[:, column]
    line = PiecewiseLinear(tuple(transformer.references_.tolist()), tuple(quantiles.tolist()))
    if transformer.output_distribution == "uniform":
        return line.apply(y)
    share = _normal_cdf(y)
    within = y.builder.add("where", share + _QUANTILE_EDGE > 1, quantiles[-1], line.apply(share))
    return np.where(share - _QUANTILE_EDGE < 0, quantiles[0], within)


def _normal_cdf(z: Any) -> Any:
    """Compute it by Taylor series about the points of a grid, since few engines have `erf`."""
    grid = np.arange(-_CDF_RANGE, _CDF_RANGE + _CDF_STEP, _CDF_STEP)
    density = np.exp(-(grid**2) / 2) / math.sqrt(2 * math.pi)
    # The k-th derivative is the density times a Hermite polynomial of degree k - 1.
    terms = [np.array([math.erfc(-x / math.sqrt(2)) / 2 for x in grid])]
    for k in range(1, _CDF_TERMS):
        hermite = np.polynomial.HermiteE.basis(k - 1)(-grid)
        terms.append(density * hermite / math.factorial(k))
    z = np.minimum(np.maximum(z, -_CDF_RANGE), _CDF_RANGE)
    point = np.floor((z + _CDF_RANGE) / _CDF_STEP + 0.5)
    offset = z - (point * _CDF_STEP - _CDF_RANGE)
    total = point.apply("lookup", terms[-1])
    for coefficients in reversed(terms[:-1]):
        total = total * offset + point.apply("lookup", coefficients)
    return total


_INVERSES: dict[str, Callable[[Any, int, Any], Any]] = {
    "Pipeline": _pipeline,
    "FunctionTransformer": _function,
    "StandardScaler": _standard,
    "RobustScaler": _robust,
    "MinMaxScaler": _min_max,
    "MaxAbsScaler": _max_abs,
    "PowerTransformer": _power,
    "QuantileTransformer": _quantile,
}
