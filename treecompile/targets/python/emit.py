"""Generates the Python file."""

from treecompile.ir import Model
from treecompile.lowering.header import header_lines
from treecompile.targets.python.options import PythonOptions
from treecompile.targets.python.plan import lower
from treecompile.templating import render


def emit_python(model: Model, options: PythonOptions) -> dict[str, str]:
    plan = lower(model, options)
    text = render(
        "python/predict.py.j2",
        header=header_lines(plan.model),
        module=options.name,
        forest=plan.model.forest,
        original=model.forest,
        output=model.output,
        plan=plan,
    )
    return {f"{options.name}.py": text}
