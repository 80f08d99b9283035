"""How the generated file scores CSV when it is run.

It gives the answers of `treecompile predict` or none. So it reads only the plainest files, and
refuses every cell that `predict` would have to interpret.
"""

from dataclasses import dataclass

from treecompile.formatting import quoted, spreadsheet_safe
from treecompile.ir import Feature, Model
from treecompile.ir.cell_words import (
    ALWAYS_MISSING,
    MISSING_WORDS,
    PADDED_NUMBER,
    PLAIN_NUMBER,
    TRUTH_PAIRS,
    folded,
)
from treecompile.ir.predicting.shapes import column_names
from treecompile.targets.python.source import Imports, bracketed

_STRUCT_CODES = {"float16": "e", "float32": "f"}


@dataclass(frozen=True)
class Script:
    constants: list[str]  # statements
    cell_readers: list[str]  # the functions that this model's columns need
    has_padded_categories: bool  # so the spaces around a cell may count
    has_numbers_as_text: bool  # such as postcodes
    has_truth_pairs: bool  # such as yes and no, for which true and false might stand
    has_booleans: bool
    has_numbers_that_may_be_text: bool
    has_text_that_may_be_numbers: bool
    has_narrow_floats: bool
    is_one_column: bool
    needs_columns_in_order: bool
    header: str
    answers: str  # the arguments with which `print` writes one row of output, from `answer`


def lower_script(model: Model, imports: Imports) -> Script:
    """Plan the script, with only the checks that this model's columns need."""
    features = model.features
    texts = [feature for feature in features if feature.is_text]
    categories = [str(category) for feature in texts for category in feature.categories]
    readers = [_cell_reader(feature) for feature in features]
    paired = [quoted(feature.name) for feature in texts if _has_truth_pair(feature)]
    booleans = [quoted(feature.name) for feature in features if feature.is_boolean]
    may_be_text = [quoted(feature.name) for feature in features if feature.may_be_text]
    may_be_numbers = [quoted(feature.name) for feature in texts if feature.may_be_numbers]
    narrow = [
        f"{quoted(feature.name)}: {quoted(code)}"
        for feature in features
        if (code := _narrow_code(feature))
    ]
    is_one_target = len(model.output.targets) == 1
    labels = dict.fromkeys(label for target in model.output.targets for label in target.classes)
    cells = {label: _csv_cell(label, is_one_target) for label in labels if isinstance(label, str)}
    escapes = [f"{quoted(text)}: {quoted(cell)}" for text, cell in cells.items() if cell != text]

    imports.add("csv", "io", "re", "sys")
    if texts:
        imports.add("functools.lru_cache", "unicodedata.normalize")
    if narrow:
        imports.add("struct")
    constants = [
        bracketed("_MISSING = {", map(quoted, sorted(ALWAYS_MISSING | MISSING_WORDS)), "}")
    ]
    has_numbers_as_text = any(PLAIN_NUMBER.fullmatch(folded(text)) for text in categories)
    if "_number_cell" in readers or has_numbers_as_text or may_be_numbers:
        constants.append(f'_PLAIN_NUMBER = re.compile(r"(?i){PLAIN_NUMBER.pattern}")')
    if paired:
        constants.append(bracketed("_YES_OR_NO = {", paired, "}"))
    if booleans:
        constants.append(bracketed("_BOOLEANS = {", booleans, "}"))
    if may_be_text:
        constants.append(bracketed("_MAY_BE_TEXT = {", may_be_text, "}"))
        constants.append(f'_PADDED_NUMBER = re.compile(r"{PADDED_NUMBER.pattern}")')
    if may_be_numbers:
        constants.append(bracketed("_MAY_BE_NUMBERS = {", may_be_numbers, "}"))
    if narrow:
        constants.append(bracketed("_NARROW_FLOATS = {", narrow, "}"))
    if escapes:
        constants.append("# These labels need quotes, or a spreadsheet would run them.")
        constants.append(bracketed("_ESCAPED: dict[Any, str] = {", escapes, "}"))

    if is_one_target:
        answers = "_ESCAPED.get(answer, answer)" if escapes else "answer"
    elif escapes:
        answers = '*(_ESCAPED.get(label, label) for label in answer), sep=","'
    else:
        answers = '*answer, sep=","'
    return Script(
        constants=[*constants, bracketed("_CELL_READERS = (", readers, ")")],
        cell_readers=sorted(set(readers)),
        has_padded_categories=any(category != category.strip() for category in categories),
        has_numbers_as_text=has_numbers_as_text,
        has_truth_pairs=bool(paired),
        has_booleans=bool(booleans),
        has_numbers_that_may_be_text=bool(may_be_text),
        has_text_that_may_be_numbers=bool(may_be_numbers),
        has_narrow_floats=bool(narrow),
        is_one_column=len(features) == 1,
        needs_columns_in_order=model.positional and model.is_imported,
        header=quoted(",".join(_csv_cell(name) for name in column_names(model.output)[0])),
        answers=answers,
    )


def _csv_cell(text: str, is_alone: bool = False) -> str:
    """Spell text for the output. Alone on its line, an empty cell would be a blank line."""
    cell = spreadsheet_safe(text)
    if set(cell) & set('",\r\n') or (is_alone and not cell):
        return '"' + cell.replace('"', '""') + '"'
    return cell


def _narrow_code(feature: Feature) -> str | None:
    """Give `struct`'s code for the float to which a feature's cells are rounded, if any."""
    if feature.has_float32_categories:
        return _STRUCT_CODES["float32"]
    return None if feature.is_text else _STRUCT_CODES.get(feature.dtype)


def _cell_reader(feature: Feature) -> str:
    if feature.is_date:
        return "_date_cell"
    return "_text_cell" if feature.is_text else "_number_cell"


def _has_truth_pair(feature: Feature) -> bool:
    words = {folded(str(category)) for category in feature.categories}
    return any(pair <= words for pair in TRUTH_PAIRS)
