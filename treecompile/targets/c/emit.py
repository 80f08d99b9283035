"""Generates the C source and its header."""

from treecompile.ir import Model
from treecompile.lowering.header import header_lines
from treecompile.targets.c.names import comment, string
from treecompile.targets.c.options import COptions
from treecompile.targets.c.plan import lower
from treecompile.templating import render, source


def emit_c(model: Model, options: COptions) -> dict[str, str]:
    plan = lower(model, options)
    values = {
        "header": [comment(line) for line in header_lines(plan.model)],
        "name": options.name,
        "prefix": options.c_prefix,
        "PREFIX": options.c_prefix.upper(),
        "model": plan.model,
        "output": model.output,
        "plan": plan,
        "real": plan.real.c_type,
        "literal": plan.real,
        "flash": plan.flash,
        "string": string,
        "fixed": source,
        "has_string_tables": plan.has_string_tables,
    }
    return {
        f"{options.name}.{suffix}": render(f"c/predict.{suffix}.j2", **values) for suffix in "ch"
    }
