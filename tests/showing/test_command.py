import re
import shutil
from pathlib import Path

import pytest

import treecompile as tc


@pytest.fixture(autouse=True)
def files(cli, penguins, penguin_tree):
    penguin_tree.save("model.json")
    penguins.to_csv("data.csv", index=False)


@pytest.mark.parametrize("name", ["tree.svg", "tree.dot", "report.html"])
def test_no_file_of_the_users_is_lost(cli, name):
    out = Path(name)
    out.write_text("mine")
    assert "did not write it" in cli(f"show model.json -o {name}", 2).stderr
    assert out.read_text() == "mine"
    cli(f"show model.json -o {name} --force")
    first = out.read_bytes()
    cli(f"show model.json -o {name} --max-depth 1")
    assert out.read_bytes() != first
    cli(f"show model.json -o {name}")
    assert out.read_bytes() == first
    out.write_bytes(first + b"\n")
    assert "was edited" in cli(f"show model.json -o {name}", 2).stderr


def test_files_and_frames_give_the_same(cli, penguins, penguin_tree, capsys):
    penguins.rename(columns={"species": "kind"}).to_csv("other.csv", sep=";", index=False)
    tc.show(penguin_tree, data=penguins, node=2)
    printed = capsys.readouterr().out
    assert cli("show model.json --data other.csv --label kind --node 2").stdout == printed
    cli("show model.json --data data.csv -o first.html")
    tc.show(penguin_tree, data=penguins, out="second.html")
    # Only the command knows the file's name, which also changes the stamp in the first line.
    first, second = (
        Path(name).read_text("utf-8").split("\n")[1:] for name in ("first.html", "second.html")
    )
    assert [re.sub(r"\S+\.csv", "the data", line) for line in first] == second


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o tree.png", ".svg, .dot or .html"),
        ("-o tree.svg --tree 0", "no tree 0"),
        ("-o tree.svg --node 999", "no node 999"),
        ("-o tree.svg --rules", "--rules prints text"),
        ("-o tree.svg --data data.csv", "--data is for a report"),
        ("--label species", "a column of --data"),
        ("--criterion gini", "give --data"),
        ("--data data.csv --label island", "is a feature"),
        ("--data data.csv --label a --label b", "one --label for each"),
        ("--data unlabelled.csv", "with --label"),
        ("--data strange.csv -o tree.html", "Row 1 of the data has a value for 'species'"),
        ("--data empty.csv", "no row"),
    ],
)
def test_refusals(cli, penguins, options, message):
    penguins.drop(columns="species").to_csv("unlabelled.csv", index=False)
    penguins.assign(species="Emperor").to_csv("strange.csv", index=False)
    penguins[:0].to_csv("empty.csv", index=False)
    assert message in cli(f"show model.json {options}", 2).stderr
    assert not list(Path().glob("tree.*"))


def test_a_misspelt_keyword(penguin_tree):
    with pytest.raises(tc.TreecompileError, match="Did you mean 'max_depth'"):
        tc.show(penguin_tree, maxdepth=2)


def test_the_tutorial_prints_what_it_says(cli):
    checkout = Path(__file__).parents[2]
    Path("model.json").unlink()
    shutil.copy(checkout / "examples" / "apples" / "apples.csv", ".")
    page = (checkout / "docs" / "tutorial.md").read_text("utf-8")
    steps = re.findall(r"^\$ treecompile (.*)\n((?:[^$`].*\n)+)", page, re.MULTILINE)
    assert len(steps) == page.count("$ treecompile")
    for command, printed in steps:
        assert printed in cli(command).stdout
