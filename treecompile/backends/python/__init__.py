"""Python that needs only the standard library."""

from treecompile.backends.header import header_lines
from treecompile.backends.python.plan import lower
from treecompile.backends.templating import render
from treecompile.emit_options import EmitOptions
from treecompile.errors import require
from treecompile.ir import Model
from treecompile.passes import simplify


def emit_python(model: Model, options: EmitOptions) -> dict[str, str]:
    require(options.layout != "tables", "--layout tables is for C. Python is always nested.")
    model = simplify(model)
    text = render(
        "python/predict.py.j2",
        header=header_lines(model),
        module=options.name,
        output=model.output,
        plan=lower(model),
    )
    return {f"{options.name}.py": text}
