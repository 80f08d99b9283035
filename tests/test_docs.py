"""The manual's examples run, and its links lead somewhere."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import lightgbm
import pandas as pd
import pytest
from click.testing import CliRunner

from treecompile.cli.commands import treecompile

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def commands(page):
    """The arguments of each command in a block. The tutorial's, after a $, have their own test."""
    blocks = re.findall(r"^```\w*\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    text = "".join(blocks).replace("\\\n", "")
    lines = re.findall(r"^(?:treecompile|\./run(?! test)) (.*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def is_runnable(arguments):
    """Neither a synopsis nor in need of a server."""
    return not {"DATA", "[DATA]", "MODEL", "OLD", "--db"} & set(arguments)


def run_command(*arguments):
    result = CliRunner().invoke(treecompile, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{shlex.join(arguments)}\n{result.output}"


@pytest.fixture
def named_files(tmp_path, monkeypatch):
    """A small stand-in for each file that the commands read."""
    monkeypatch.chdir(tmp_path)
    table = pd.read_csv(CHECKOUT / "examples/apples/apples.csv")
    table = table.rename(columns={"colour": "Plan", "quality": "churn"})
    table.rename_axis("id").to_excel("customers.xlsx")
    shutil.copytree(CHECKOUT / "examples/apples", "examples/apples")
    for name in ("data", "sample", "train", "test"):
        table.to_csv(f"{name}.csv", index=False)
    fitted = lightgbm.LGBMRegressor(n_estimators=2, n_jobs=1, verbose=-1)
    fitted.fit(table[["size_cm"]], table["spots"])
    for name in ("model.txt", "lightgbm_model.txt"):
        fitted.booster_.save_model(name)
    run_command("train", "data.csv")
    run_command("emit", "model.json", "--target", "python", "-o", "generated")


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_commands_run(page, named_files):
    if page.name == "README.md":
        Path("model.json").unlink()  # it starts from nothing, and makes its own
    for arguments in filter(is_runnable, commands(page)):
        run_command(*arguments)


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_options_exist(page):
    for name, *arguments in commands(page):
        flags = {flag for option in treecompile.commands[name].params for flag in option.opts}
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(arguments))) <= flags


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_example("\n".join(python_blocks(page)), {})


def test_the_readme_quotes_the_generated_sample():
    readme = PAGES[0].read_text("utf-8")
    for fence, name in [("py", "predict.py"), ("sql", "predict.sql")]:
        (quoted,) = re.findall(rf"^```{fence}\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)
        generated = (CHECKOUT / "examples/generated" / name).read_text("utf-8")
        assert " ".join(quoted.split()) in " ".join(generated.split())


def run_example(code, names):
    """Run code, and compare each expression that has a comment `# gives ...` with what it states.

    The comment is the result's `repr` or `str`, in which `...` stands for any text.
    """
    lines = [*code.splitlines(), ""]
    for statement in ast.parse(code).body:
        own, following = lines[statement.end_lineno - 1 : statement.end_lineno + 1]
        stated = re.search("# gives (.*)", own) or re.match("# gives (.*)", following)
        if stated is None:
            exec(ast.unparse(statement), names)
            continue
        result = eval(ast.unparse(statement.value), names)
        pattern = ".*".join(map(re.escape, stated[1].split("...")))
        assert any(re.fullmatch(pattern, show(result), re.DOTALL) for show in (repr, str)), result


def test_an_example_that_states_a_wrong_result_fails():
    run_example("x = 20\nx + 1  # gives 2...", {})
    with pytest.raises(AssertionError):
        run_example("x = 20\nx + 1\n# gives 22", {})


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted(CHECKOUT.glob("docs/guides/*.md"))], ids=lambda page: page.name
)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
