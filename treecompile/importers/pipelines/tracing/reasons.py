"""Words the reason why a trace is lost."""

import sys

from treecompile.importers.pipelines.tracing.users_code import is_library
from treecompile.ir.limits import Limit

_ACROSS_ROWS = (
    *("mean", "median", "std", "var", "sum", "min", "max", "quantile", "percentile", "mode"),
    *("count", "rank", "cumsum", "cumprod", "cummax", "cummin", "diff", "shift", "pct_change"),
    *("rolling", "expanding", "ewm", "groupby", "ffill", "bfill", "interpolate", "qcut"),
    *("value_counts", "unique", "nunique", "factorize", "duplicated", "sort_values", "sort"),
    *("nanmean", "nanmedian", "nanstd", "nanmin", "nanmax", "argsort", "roll", "get_dummies"),
)
_DROPPING_ROWS = ("dropna", "drop_duplicates", "query", "sample")


def why_untraced(name: str) -> str:
    if name in _ACROSS_ROWS:
        return f"`{name}` looks across rows"
    if name in _DROPPING_ROWS:
        return f"`{name}` drops rows"
    if name.startswith("str."):
        return f"`{name}` computes from the text itself, so no table can hold it"
    return f"`{name}` cannot be traced"


def calling_library() -> str:
    """Name the library function to which the user's code handed a proxy."""
    frame, name = sys._getframe(2), "a conversion to an array"
    while frame.f_back and is_library(module := frame.f_globals.get("__name__", "")):
        if not module.startswith("treecompile"):
            name = f"{module.partition('.')[0]}'s `{frame.f_code.co_name}`"
        elif frame.f_code.co_name == "_run_traced":
            break
        frame = frame.f_back
    return name


def past(limit: Limit) -> str:
    return f"it has more than {limit.most:,} {limit.unit}, which is the limit. {limit.remedy}"
