"""Generates the Python file."""

from treecompile.ir import Model
from treecompile.targets.python.options import PythonOptions
from treecompile.targets.python.plan import lower
from treecompile.templating import render


def emit_python(model: Model, options: PythonOptions) -> dict[str, str]:
    plan = lower(model, options)
    text = render("python/predict.py.j2", plan=plan, forest=plan.model.forest, output=model.output)
    return {f"{options.name}.py": text}
