"""Live objects that were saved whole: with pickle or joblib, or with skops."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from treecompile.errors import TreecompileError, listing, option, require
from treecompile.extras import optional_module

# What supported models hold, beyond the types that skops trusts by itself. None of these runs code
# that a file chooses, or touches other files.
_TRUSTED_NAMES = {
    "catboost.core": "CatBoost CatBoostClassifier CatBoostRanker CatBoostRegressor",
    "collections": "OrderedDict defaultdict",
    "functools": "partial",
    "lightgbm.basic": "Booster",
    "lightgbm.sklearn": "LGBMClassifier LGBMModel LGBMRanker LGBMRegressor",
    "numpy": "dtype",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "sklearn.compose._column_transformer": "_RemainderColsList make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.binning": "_BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.metrics._scorer": "_CurveScorer _PassthroughScorer _Scorer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
    "sklearn.utils.validation": "check_array",
    "xgboost.core": "Booster",
    "xgboost.sklearn": "XGBClassifier XGBRanker XGBRegressor XGBRFClassifier XGBRFRegressor",
}
# So is whatever these modules, and those below them, define: steps, losses, scores and folds.
_TRUSTED_MODULES = (
    "feature_engine.discretisation",
    "feature_engine.encoding",
    "feature_engine.imputation",
    "feature_engine.outliers",
    "imblearn.combine",
    "imblearn.ensemble",
    "imblearn.over_sampling",
    "imblearn.pipeline",
    "imblearn.under_sampling",
    "sklearn.metrics._classification",
    "sklearn.metrics._ranking",
    "sklearn.metrics._regression",
    "sklearn._loss",
    "sklearn.feature_selection",
    "sklearn.model_selection._split",
)


def is_pickle(content: bytes) -> bool:
    return content.startswith(b"\x80")


def from_pickle(content: bytes, name: str, trust_pickle: bool) -> object:
    require(
        trust_pickle,
        f"{name} looks like a pickle or joblib file, and opening one runs whatever code is in it. "
        f"If you trust where it came from, pass {option('trust_pickle', True)}.",
    )
    import joblib  # slow to import, and rarely needed

    with _reporting_failure(name):
        return joblib.load(io.BytesIO(content))


def from_skops(content: bytes, name: str, trust_pickle: bool) -> object:
    """Restore an object with skops, which builds only the types that it is told to trust."""
    skops = optional_module("skops.io", "skops")
    with _reporting_failure(name):
        types = skops.get_untrusted_types(data=content)
        others = [] if trust_pickle else [each for each in types if not _is_trusted(each)]
        require(
            not others,
            f"{name} holds {listing(others)}, which could run any code when it is opened. "
            f"If you trust where it came from, pass {option('trust_pickle', True)}.",
        )
        return skops.loads(content, trusted=types)


def _is_trusted(full_name: str) -> bool:
    module, _, name = full_name.rpartition(".")
    if name in _TRUSTED_NAMES.get(module, "").split():
        return True
    is_inside = any(f"{module}.".startswith(f"{home}.") for home in _TRUSTED_MODULES)
    if not is_inside or "tests" in module.split("."):
        return False
    # A module also has the names that it imported from anywhere else.
    return getattr(getattr(import_module(module), name, None), "__module__", None) == module


@contextmanager
def _reporting_failure(name: str) -> Iterator[None]:
    try:
        yield
    except (TreecompileError, MemoryError):
        raise
    except ModuleNotFoundError as error:
        raise TreecompileError(
            f"Opening {name} needs {error.name}, which is not installed."
        ) from error
    except Exception as error:  # restoring an object can raise anything
        raise TreecompileError(f"Cannot open {name}: {type(error).__name__}: {error}.") from error
