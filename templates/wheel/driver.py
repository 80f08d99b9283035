"""Calls an installed wheel for the verifier: driver.py FOLDER PACKAGE FUNCTION...

It reads pickled lists of rows from `rows.pickle`. To `results.pickle` it writes, by the name of
each function that the package has, a result for every row, or None where the row is refused.
"""

import pickle
import sys
from importlib import import_module
from pathlib import Path

CANNOT_LOAD, NO_MEMORY = 3, 4


def row_lists():
    with Path("rows.pickle").open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def result_or_none(function, row):
    try:
        return function(row)
    except ValueError:
        return None


def call(package, names):
    results = {key: [] for name in names for key in (name, f"{name}_batch")}
    for rows in row_lists():
        for name in names:
            singly = [result_or_none(getattr(package, name), row) for row in rows]
            accepted = [rows[r] for r, result in enumerate(singly) if result is not None]
            batch = iter(getattr(package, f"{name}_batch")(accepted))
            results[name] += singly
            results[f"{name}_batch"] += [None if each is None else next(batch) for each in singly]
    return results


def main(folder, name, *functions):
    sys.path.append(folder)
    try:
        package = import_module(name)
    except ImportError as error:
        print(error, file=sys.stderr)
        sys.exit(CANNOT_LOAD)
    results = call(package, [function for function in functions if hasattr(package, function)])
    Path("results.pickle").write_bytes(pickle.dumps(results))


try:
    main(*sys.argv[1:])
except MemoryError:
    sys.exit(NO_MEMORY)
