"""The Box-Cox and Yeo-Johnson transforms, as SciPy computes them."""

from typing import Any

import numpy as np
from scipy import special, stats

from treecompile.importers.pipelines.terms.arithmetic import EPSILON, SLIGHT_WOBBLE, Unsupported
from treecompile.importers.pipelines.terms.formulas import TINIEST, as_number
from treecompile.importers.pipelines.terms.term import FLOAT64, Dtype, Term, Transform


def power_transformed(name: str, power: float, term: Term, dtype: Dtype) -> Term:
    """Build the term for SciPy's function of this name, `boxcox` or `yeojohnson`."""
    if dtype != FLOAT64:
        raise Unsupported(f"`{name}` computes in {dtype}")
    if name == "boxcox":
        function, formula, lowest = special.boxcox, box_cox, TINIEST
    else:
        function, formula, lowest = stats.yeojohnson, yeo_johnson, -np.inf
    transform = Transform(
        name,
        "computes",
        lambda values: function(values, power),
        lambda values: formula(as_number(values), power),
        settings=power,
        wobble=SLIGHT_WOBBLE,
        limits=(lowest, np.inf),
    )
    return term.then(transform, dtype)


def box_cox(values: Any, power: float) -> Any:
    return _from_logarithm(np.log(values), power)


def yeo_johnson(values: Any, power: float) -> Any:
    logarithm = np.log1p(np.abs(values))
    return np.where(
        values >= 0, _from_logarithm(logarithm, power), -_from_logarithm(logarithm, 2 - power)
    )


def _from_logarithm(logarithm: Any, power: float) -> Any:
    return logarithm if abs(power) < EPSILON else np.expm1(power * logarithm) / power
