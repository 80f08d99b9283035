"""Python that needs only the standard library."""

from treecompile.backends.header import header_lines
from treecompile.backends.python.plan import lower
from treecompile.backends.templating import render
from treecompile.emit_options import EmitOptions
from treecompile.ir import Model


def emit_python(model: Model, options: EmitOptions) -> dict[str, str]:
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
