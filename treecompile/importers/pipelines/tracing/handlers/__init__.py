"""One handler for each call that can be traced, by the name of the call.

A handler takes the call, which has been made on the real values, and then the call's own
arguments, with tables in place of proxies. It gives the result as a table, or raises `Unsupported`.
Arguments that its signature lacks cannot be traced. A name that begins with "proxy." is that of a
method which is given the proxy itself, and makes its own calls.
"""

from treecompile.importers.pipelines.tracing import selection
from treecompile.importers.pipelines.tracing.handlers import (
    conversions,
    dates,
    elementwise,
    functions,
    recoding,
    reductions,
    validation,
)

_FAMILIES = (
    selection,
    elementwise,
    recoding,
    conversions,
    dates,
    reductions,
    functions,
    validation,
)
HANDLERS = {name: handler for family in _FAMILIES for name, handler in family.HANDLERS.items()}
