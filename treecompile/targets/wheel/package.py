"""The Python of a wheel: generated Python without its trees, and the calls into the extension."""

from dataclasses import dataclass

from treecompile.formatting import quoted
from treecompile.ir import Model, Output
from treecompile.targets.python.options import PythonOptions
from treecompile.targets.python.plan import lower_without_trees
from treecompile.targets.python.reading import Input
from treecompile.targets.python.source import Imports, bracketed
from treecompile.targets.wheel.options import WheelOptions
from treecompile.templating import render


@dataclass(frozen=True)
class Calls:
    """What the package tells its extension."""

    inputs: list[str]  # the `input` of module.c for each feature, as a tuple
    labels: str  # the expression for the classes of all targets
    has_text: bool
    trimmed: str | None  # the statement that names the features which ignore spaces around text


def package_source(model: Model, options: WheelOptions) -> str:
    has_text, imports = any(feature.is_text for feature in model.features), Imports()
    imports.add("itertools.islice")
    if has_text:
        imports.add("math.nan")
    plan = lower_without_trees(model, PythonOptions(options.name, explain=options.explain), imports)
    trimmed = [quoted(feature.name) for feature in model.features if feature.trims]
    calls = Calls(
        inputs=list(map(_input, plan.reading.inputs)),
        labels=_labels(model.output),
        has_text=has_text,
        trimmed=bracketed("_TRIMMED = {", trimmed, "}") if trimmed else None,
    )
    return render("wheel/package.py.j2", plan=plan, calls=calls, output=model.output)


def _input(given: Input) -> str:
    if given.type == "str":
        return f"({given.name}, _text_code, _CATEGORIES[{given.name}])"
    return f"({given.name}, {given.converter}, {given.type})"


def _labels(output: Output) -> str:
    if not output.is_classifier:
        return "()"
    return "CLASSES" if len(output.targets) == 1 else "sum(CLASSES, ())"
