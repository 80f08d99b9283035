"""The rows on which an engine cannot compute a model's derived columns as numpy does."""

import math
from dataclasses import replace

from treecompile.ir import Derived, Feature, Model
from treecompile.ir.doubles import LARGEST
from treecompile.lowering.identifiers import Names
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.formulas.substitutes import fmod_is_out_of_reach


def within_reach(model: Model, dialect: Dialect) -> Model:
    """Make the model refuse those rows, so that they get no answer and not a wrong one."""
    if model.derived and dialect.infinity is None:
        model = _refusing_the_largest_double(model)
    if _lacks_remainders(model, dialect):
        model = _refusing_huge_remainders(model)
    return model


def notes_on_reach(model: Model, dialect: Dialect) -> list[str]:
    """Say for the header which rows those are, if real data could hold any."""
    if not _lacks_remainders(model, dialect):
        return []
    return ["A remainder gives NULL if its dividend or its quotient is 2^53 or more."]


def _lacks_remainders(model: Model, dialect: Dialect) -> bool:
    has_remainders = any(each.name == "fmod" for each in model.derived.program.operations)
    return has_remainders and "fmod" not in dialect.arithmetic.functions


def _refusing_the_largest_double(model: Model) -> Model:
    """Refuse the input that formulas would take for infinity."""
    features, largest = list(model.features), math.nextafter(LARGEST, 0)
    for index in model.derived.features_behind(range(len(model.derived.columns))):
        if features[index].kind == "number":
            low, high = features[index].limits
            limits = max(low, -largest), min(high, largest)
            features[index] = replace(features[index], limits=limits)
    return replace(model, features=tuple(features))


def _refusing_huge_remainders(model: Model) -> Model:
    """Add a derived column for each remainder, which must be 0 and is 1 if that is out of reach."""
    program, builder = model.derived.program, Derived.builder(len(model.features))
    every_position = tuple(range(len(program.types)))
    values = builder.include(replace(program, results=every_position), builder.inputs)
    columns, results = list(model.derived.columns), [values[at] for at in program.results]
    names = Names(column.name for column in model.columns)
    for operation in program.operations:
        if operation.name == "fmod":
            is_beyond = fmod_is_out_of_reach(*(values[at] for at in operation.operands))
            columns.append(Feature(names.claim("is_out_of_reach"), limits=(0.0, 0.0)))
            results.append(builder.add("where", is_beyond, 1, 0))
    return replace(model, derived=Derived.of(columns, results))
