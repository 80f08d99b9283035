"""The tables and sizes behind `model_explain`."""

from dataclasses import dataclass, replace
from typing import ClassVar

from treecompile.ir import Model
from treecompile.lowering.layouts.explain import shap_arrays
from treecompile.lowering.layouts.linked import Explaining
from treecompile.targets.c.constants import Constant, constants_of
from treecompile.targets.c.trees.instructions import AVX2, AVX512, BASE, SCALAR


@dataclass(frozen=True)
class Explanation:
    instructions: ClassVar = (
        SCALAR,
        replace(BASE, condition="__STDC_HOSTED__ && HAS_VECTORS"),
        AVX2.needing("avx2,fma"),
        AVX512.needing("avx512f"),
    )

    constants: list[Constant]
    defines: dict[str, float]
    stack_bytes: int


def lower_explanation(model: Model) -> Explanation:
    """Take the model as it was before the passes, which change the weights that SHAP rests on."""
    forest, explaining = model.forest, Explaining.of(model)
    arrays = shap_arrays(model, explaining)
    defines = {
        "SHAP_TREES": forest.n_trees,
        "SHAP_SPLITS": len(forest.splits),
        "SHAP_WIDTH": forest.width,
        "SHAP_POINTS": len(explaining.points),
        "SHAP_PATH_LENGTH": forest.depth + 1,
        "SHAP_UNIT": explaining.unit,
        "SHAP_HAS_CATEGORIES": int("categories" in arrays),
    }
    visit_bytes = 56 + 32 * len(explaining.points)
    return Explanation(constants_of(arrays, "shap_"), defines, (forest.depth + 1) * visit_bytes)
