"""Data flows one way: each part of the package imports only the parts listed for it."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "treecompile"
BASICS = {"errors", "extras", "containers", "atomic", "stamp", "formatting", "templating"}
MAY_IMPORT = {
    "ir": set(),
    "tables": {"ir"},
    "train": {"ir"},
    "probing": {"ir"},
    "passes": {"ir"},
    "importers": {"ir", "probing"},
    "lowering": {"ir", "passes"},
    "toolchain": {"ir"},
    "targets": {"ir", "passes", "lowering", "toolchain"},
    "compiled": {"ir", "targets", "toolchain"},
    "showing": {"ir", "lowering", "train"},
    "verification": {"ir", "probing", "targets"},
    "loading": {"ir", "importers", "train"},
    "api": {"ir", "targets", "loading", "compiled", "showing", "verification"},
    "cli": {
        *("api", "ir", "tables", "train", "targets", "toolchain"),
        *("loading", "compiled", "showing", "verification"),
    },
}


def imports_under(part):
    paths = part.rglob("*.py") if part.is_dir() else [part.with_suffix(".py")]
    trees = (ast.parse(path.read_bytes()) for path in paths)
    nodes = [node for tree in trees for node in ast.walk(tree)]
    # Notebooks call this method of a Model, and nothing in the package does.
    hooks = [node for node in nodes if getattr(node, "name", "") == "_repr_svg_"]
    in_hooks = {node for hook in hooks for node in ast.walk(hook)}
    nodes = [node for node in nodes if node not in in_hooks]
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return {tuple(name.split(".")[1:]) for name in names if name.startswith("treecompile.")}


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_parts(part):
    imported = {path[0] for path in imports_under(PACKAGE / part)}
    assert imported
    assert imported <= BASICS | MAY_IMPORT[part] | {part}


def test_every_part_has_a_rule_and_the_rules_have_no_cycle():
    parts = {path.stem for path in PACKAGE.glob("[a-z]*") if path.suffix in ("", ".py")}
    assert parts == BASICS | set(TopologicalSorter(MAY_IMPORT).static_order())


@pytest.mark.parametrize("part", sorted(BASICS))
def test_the_basics_know_no_other_part(part):
    assert {path[0] for path in imports_under(PACKAGE / part)} <= {"errors", part}


@pytest.mark.parametrize("language", ["python", "sql", "c"])
def test_a_back_end_knows_no_other(language):
    imported = {path[1] for path in imports_under(PACKAGE / "targets" / language)}
    assert imported & {"python", "sql", "c"} == {language}
