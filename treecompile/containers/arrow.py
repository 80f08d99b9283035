"""Whatever offers Arrow's stream interface: Arrow itself, polars, DuckDB and others."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from treecompile.containers.names import Wanted
from treecompile.errors import TreecompileError

_CELLS_PER_TABLE = 2**23
# What a DuckDB connection calls the stream of its last result, in newer and in older releases.
_READER_METHODS = ("to_arrow_reader", "fetch_record_batch")


def offers_stream(data: Any) -> bool:
    ways = ("__arrow_c_stream__", "collect_schema", "scanner", *_READER_METHODS)
    return any(hasattr(type(data), way) for way in ways)


def wanted_tables(data: Any, wanted: Wanted) -> Iterator[Any]:
    """Read a stream as one or more tables of bounded size, with just the wanted columns."""
    if is_polars(data):
        # Choosing first spares a lazy frame the other columns, which Arrow may not even take.
        places = wanted.places_in(data.collect_schema().names())
        parts = _polars_parts(data, places)
        batches: Iterable[Any] = (batch for part in parts for batch in stream_of(part))
    else:
        stream = stream_of(data)
        names, indexes = stream.schema.names, index_columns(stream.schema)
        own = [place for place, name in enumerate(names) if name not in indexes]
        is_named = set(wanted.names) <= set(names)
        offered = range(len(names)) if is_named else own
        places = [offered[place] for place in wanted.places_in(names[p] for p in offered)]
        batches = (batch.select(places) for batch in stream)
    is_empty = True
    for table in regrouped(batches, max(_CELLS_PER_TABLE // len(places), 1)):
        is_empty = False
        yield table
    if is_empty:
        yield pa.table([pa.nulls(0)] * len(places), names=list(wanted.names))


def _polars_parts(data: Any, places: list[int]) -> Iterable[Any]:
    """Give some columns of a polars frame, in one frame or, if it is lazy, perhaps in several."""
    polars = sys.modules["polars"]
    if isinstance(data, polars.DataFrame):  # `select` would wait for polars' threads
        return [polars.DataFrame([data.to_series(place) for place in places])]
    chosen = data.select(polars.nth(places))
    return chosen.collect_batches() if hasattr(chosen, "collect_batches") else [chosen.collect()]


def stream_of(data: Any) -> Any:
    """Open anything that `offers_stream` as a `RecordBatchReader`."""
    if not hasattr(type(data), "__arrow_c_stream__"):
        if hasattr(type(data), "scanner"):  # a dataset of Arrow's
            return data.scanner().to_reader()
        method = next((name for name in _READER_METHODS if hasattr(type(data), name)), "collect")
        return stream_of(getattr(data, method)())
    if isinstance(data, pa.RecordBatchReader):
        return data
    try:
        return pa.RecordBatchReader.from_stream(data)
    except pa.ArrowInvalid:
        raise TreecompileError(
            f"Expected a table, but got a single column ({type(data).__name__})."
        ) from None


def index_columns(schema: Any) -> Sequence[str]:
    """Name the columns in which pandas saved a frame's index."""
    saved = (schema.pandas_metadata or {}).get("index_columns", ())
    return [name for name in saved if isinstance(name, str)]


def in_usual_form(column: Any) -> Any:
    """Recode a chunked column in the forms that pandas and all of Arrow's functions take.

    Those have no views of text, no unsigned codes, and no null among a dictionary's values.
    """
    kind = column.type
    is_coded = pa.types.is_dictionary(kind)
    values = kind.value_type if is_coded else kind
    if values == pa.string_view():
        values = pa.large_string()
    if not is_coded:
        return column.cast(values)
    recoded = column.cast(pa.dictionary(pa.int32(), values, kind.ordered))
    has_null = any(chunk.dictionary.null_count for chunk in recoded.chunks)
    return recoded.cast(values) if has_null else recoded


def decoded(column: Any) -> Any:
    """Give a dictionary's values in place of its codes. Any other column stays as it is."""
    if not pa.types.is_dictionary(column.type):
        return column
    usual = in_usual_form(column)
    return usual.cast(usual.type.value_type) if pa.types.is_dictionary(usual.type) else usual


def regrouped(batches: Iterable[Any], n_rows: int) -> Iterator[Any]:
    """Cut long batches and join short ones, into tables of at most `n_rows`."""
    pending: list[Any] = []
    n_pending = 0
    for batch in batches:
        for start in range(0, batch.num_rows, n_rows):
            part = batch.slice(start, n_rows)
            if n_pending + part.num_rows > n_rows:
                yield pa.Table.from_batches(pending)
                pending, n_pending = [], 0
            pending.append(part)
            n_pending += part.num_rows
            if 8 * n_pending >= n_rows:  # long enough, and joining more would only copy it
                yield pa.Table.from_batches(pending)
                pending, n_pending = [], 0
    if pending:
        yield pa.Table.from_batches(pending)


def is_whole_table(data: Any) -> bool:
    """Tell whether it is a table in memory, which other libraries take too, and not a stream."""
    return isinstance(data, pa.Table | pa.RecordBatch) or (
        is_polars(data) and hasattr(data, "rows")
    )


def is_polars(data: Any) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(data, polars.DataFrame | polars.LazyFrame)
