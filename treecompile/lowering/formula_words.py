"""Derived columns as formulas for people to read, in headers, rules and pictures."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from treecompile.formatting import legible, number
from treecompile.ir import Derived, Model
from treecompile.ir.program import Operation
from treecompile.lowering.formulas import COMMON_SPELLINGS, Binding, Spelling, infix, prefix

_LONGEST_IN_A_TEST = 60  # characters; a column with a longer formula goes by its name
_LONGEST_FORMULA = 400  # a shared value is written out each time, which could take for ever
_MOST_INPUTS = 12
_FUNCTION_NAMES = {"absolute": "abs", "isnan": "is_missing", "rint": "round"}
_SPELLINGS = COMMON_SPELLINGS | {
    "power": Spelling("{0} ** {1}", Binding.PRODUCT, (Binding.ATOM, Binding.ATOM)),
    "logical_and": infix("and", Binding.AND),
    "logical_or": infix("or", Binding.OR),
    "logical_not": prefix("not ", Binding.NOT),
}


class _Words(NamedTuple):
    text: str | None  # None if it is too long
    binding: int = Binding.ATOM


def column_formulas(model: Model) -> list[str]:
    """Write each derived column's formula, or name its inputs where that would be too long."""
    return [
        text or f"a long formula of {_inputs_behind(model, position)}"
        for text, position in zip(_formulas(model), model.derived.program.results, strict=True)
    ]


def named_by_formulas(model: Model) -> Model:
    """Give `model.over_columns`, with derived columns called by their formulas where short."""
    if not model.derived:
        return model
    formulas = _formulas(model)
    n_uses = Counter([*formulas, *(column.name for column in model.columns)])
    columns = [
        replace(column, name=text)
        if text and len(text) <= _LONGEST_IN_A_TEST and n_uses[text] == 1
        else column
        for column, text in zip(model.derived.columns, formulas, strict=True)
    ]
    return replace(model, features=(*model.features, *columns), derived=Derived())


def _formulas(model: Model) -> list[str | None]:
    program = model.derived.program
    values = [_Words(legible(name)) for name in model.feature_names]
    for position, operation in enumerate(program.operations, program.n_inputs):
        if operation.name == "lookup":  # whose operand is only a position in a table
            words = _Words(f"lookup({_inputs_behind(model, position)})")
        else:
            words = _category_test(model, operation) or _applied(operation, values)
        is_short = words.text is not None and len(words.text) <= _LONGEST_FORMULA
        values.append(words if is_short else _Words(None))
    return [values[position].text for position in program.results]


def _applied(operation: Operation, values: list[_Words]) -> _Words:
    if operation.name == "constant":
        (constant,) = operation.constants
        return _Words(number(constant), Binding.SIGN if constant < 0 else Binding.ATOM)
    operands = [values[position] for position in operation.operands]
    texts = [operand.text for operand in operands if operand.text is not None]
    if len(texts) < len(operands):
        return _Words(None)
    if operation.name not in _SPELLINGS:
        return _Words(f"{_FUNCTION_NAMES.get(operation.name, operation.name)}({', '.join(texts)})")
    spelling = _SPELLINGS[operation.name]
    for place, loosest in enumerate(spelling.operand_bindings):
        if operands[place].binding < loosest:
            texts[place] = f"({texts[place]})"
    return _Words(str(spelling.template).format(*texts), spelling.binding)


def _category_test(model: Model, operation: Operation) -> _Words | None:
    """Write a comparison with a category's code as one with the category."""
    if operation.name not in ("equal", "not_equal"):
        return None
    tested, other = operation.operands
    constant = model.derived.program.operation_at(other)
    if tested >= len(model.features) or constant is None or constant.name != "constant":
        return None
    feature, (code,) = model.features[tested], constant.constants
    if not (code.is_integer() and 0 <= code < len(feature.categories)):
        return None
    verb = "is" if operation.name == "equal" else "is not"
    return _Words(
        legible(f"{feature.name} {verb} {feature.categories[int(code)]}"), Binding.COMPARISON
    )


def _inputs_behind(model: Model, position: int) -> str:
    names = [legible(model.features[at].name) for at in model.derived.program.inputs_of([position])]
    listed, n_hidden = ", ".join(names[:_MOST_INPUTS]), len(names) - _MOST_INPUTS
    return f"{listed} and {n_hidden:,} more" if n_hidden > 0 else listed
