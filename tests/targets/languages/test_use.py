"""The five languages as users meet them: the manual's callers, the commands, and bad input."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import treecompile as tc
from tests.support.languages import PROGRAMS, every_language, language_of
from tests.support.models import Split, balanced, model_of
from tests.support.running import needs, run, write
from treecompile.cli.commands import treecompile
from treecompile.errors import TreecompileError
from treecompile.ir import Feature
from treecompile.targets import job_for
from treecompile.targets.portable.running.tools import Workshop

CHECKOUT = Path(__file__).parents[3]
APPLES = CHECKOUT / "examples/generated/model.json"
JUNIT = sorted(Path("/usr/share/java").glob("junit-[jp]*[a-z].jar"))
# xUnit comes from a package feed, so this stands in for the two names that the test uses of it.
XUNIT = """
namespace Xunit {
    class FactAttribute : System.Attribute {}
    static class Assert {
        public static void True(bool holds, string why) {
            if (!holds) throw new System.Exception(why);
        }
    }
    static class Runner {
        static void Main() => new Shop.Models.ModelTests().GivesTheAnswersOfTheModel();
    }
}
"""


def command(*arguments):
    return CliRunner().invoke(treecompile, list(map(str, arguments)), catch_exceptions=False)


def run_csharp(folder):
    sources = [path.name for path in folder.glob("*.cs")]
    language_of("csharp").compile(Workshop(folder, ""), "main", ["-warnaserror", *sources])
    return run("dotnet", "main.dll", cwd=folder)


def run_program(target, folder, source):
    """Save a caller under the name on its first line, and run it as that line says."""
    name, line = re.match(r"// (\w+\.\w+).* Run: (.*)", source).groups()
    write(folder, {name: source})
    return run_csharp(folder) if target == "csharp" else run("sh", "-c", line, cwd=folder)


def manual_caller(target):
    page = (CHECKOUT / "docs/languages.md").read_text("utf-8")
    return re.search(rf"^```{target}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1]


@every_language
def test_the_callers_of_the_manual(target, tmp_path):
    write(tmp_path, tc.emit(APPLES, target))
    label, probability = run_program(target, tmp_path, manual_caller(target)).split()
    assert (label, float(probability)) == ("good", 1)


@needs("tsc")
def test_typescript_checks_a_caller(tmp_path):
    caller = manual_caller("javascript")
    write(tmp_path, tc.emit(APPLES, "javascript") | {"good.mts": caller})
    write(tmp_path, {"bad.mts": caller.replace(", spots: null", "")})
    flags = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"]
    run("tsc", *flags, "good.mts", cwd=tmp_path)
    with pytest.raises(AssertionError, match="spots"):
        run("tsc", *flags, "bad.mts", cwd=tmp_path)


def run_check_script(target, folder):
    if target == "javascript":
        run("node", "--test", "predict.test.mjs", cwd=folder)
    elif target == "java":
        path = ".:/usr/share/java/*"
        run("javac", "-proc:none", "-cp", path, "-d", ".", *folder.glob("*.java"), cwd=folder)
        launcher = ["org.junit.platform.console.ConsoleLauncher", "--fail-if-no-tests"]
        jars = [*JUNIT, *(f"/usr/share/java/{n}.jar" for n in ("opentest4j", "picocli"))]
        jars += Path("/usr/share/java").glob("open-test-reporting-*[a-z].jar")
        path = os.pathsep.join(map(str, [".", *jars]))
        run("java", "-cp", path, *launcher, "-c", "shop.models.ModelTest", cwd=folder)
    elif target == "go":
        (folder / "go.mod").write_text("module shop\n\ngo 1.21\n")
        assert run("gofmt", "-d", ".", cwd=folder) == ""
        run("go", "test", ".", cwd=folder)
    elif target == "csharp":
        (folder / "Xunit.cs").write_text(XUNIT)
        run_csharp(folder)
    else:
        (folder / "lib.rs").write_text("mod predict;\n#[cfg(test)]\nmod predict_test;\n")
        run("rustc", "--edition=2021", "-Dwarnings", "--test", "lib.rs", cwd=folder)
        assert "1 passed" in run("./lib", cwd=folder)


@every_language
def test_an_edit_is_found_by_verify_and_by_the_check_script(target, tmp_path):
    if target == "java" and not JUNIT:
        pytest.skip("JUnit 5 is not installed")
    packages = {"java": "shop.models", "go": "main", "csharp": "Shop.Models"}
    package = ["--package", packages[target]] if target in packages else []
    emitted = command(
        "emit", APPLES, "--target", target, *package, "--check-script", "-o", tmp_path
    )
    assert f"{target}: verified" in emitted.output
    run_check_script(target, tmp_path)

    main = tmp_path / job_for(target).file_names[0]
    main.write_text(main.read_text().replace("<= 6.05", "< 6.05"))
    verified = command("verify", APPLES, "--dir", tmp_path)
    assert verified.exit_code == 1
    assert re.search(rf"{target}: MISMATCH. \d+ of \d+ rows differ", verified.output)
    with pytest.raises(AssertionError, match=r"row \d+"):
        run_check_script(target, tmp_path)


@pytest.mark.parametrize("target", PROGRAMS)
def test_without_a_toolchain_the_code_is_written_and_not_run(target, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = command("emit", APPLES, "--target", target, "-o", tmp_path)
    assert result.exit_code == 0
    assert f"NOT RUN. {PROGRAMS[target]} was not found. Install" in " ".join(result.output.split())
    assert (tmp_path / job_for(target).file_names[0]).exists()


@pytest.mark.parametrize("target", PROGRAMS)
@pytest.mark.parametrize(
    ("script", "words"), [("echo broken; exit 1", "does not work"), ("kill -9 $$", "memory")]
)
def test_a_broken_toolchain_is_no_mismatch(target, script, words, tmp_path, monkeypatch):
    for name in (PROGRAMS[target], "java"):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    report = tc.verify(APPLES, targets=target)
    assert report.skipped == [target]
    assert words in str(report)


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        *((target, {"explain": True}, "explain= is for target='python'") for target in PROGRAMS),
        ("rust", {"package": "a"}, "package= is for target='java'"),
        ("go", {"package": "a.b"}, "no name that Go allows"),
        ("java", {"package": "com.new"}, "no name that Java allows"),
        ("csharp", {"package": "a;b"}, "no name that C# allows"),
        ("go", {"name": "score_test"}, "ends in _test"),
        ("java", {"name": "math"}, "The class Math would hide"),
        ("csharp", {"name": "row"}, "The class Row would hide"),
    ],
)
def test_refused_options(target, options, words):
    with pytest.raises(TreecompileError, match=re.escape(words)):
        tc.emit(APPLES, target, **options)


def test_nested_ifs_that_would_not_build_are_refused():
    with pytest.raises(TreecompileError, match="Use layout='tables'"):
        tc.emit(model_of(balanced(12)), "java", layout="nested")


DATES = ["2024-02-29", "2024-02-29 18:30", "1969-12-31T23:59:59.5", "0001-01-01T00:00:00.1234567"]
DATES += ["9999-12-31 23:59:59.999999"]
NO_DATES = ["2023-02-29", "2024-13-01", "2024-01-31T24:00", "2024-01-31T10:00:00Z", "31/01/2024"]
NO_DATES += ["2024-01-31T10:00+01:00", "2024-01-31T10:00:60", "2024-01-3é", ""]
DATE_CALLERS = {
    "javascript": """// main.mjs. Run: node main.mjs
        import { predict } from "./predict.mjs";
        for (const when of [TEXTS]) {
          try { console.log(predict({ when })); } catch (error) { console.log(error.message); }
        }""",
    "java": """// Main.java. Run: javac -encoding utf-8 Main.java Model.java && java Main
        class Main { public static void main(String[] arguments) {
            for (String when : new String[] {TEXTS}) {
                try { System.out.println(Model.predict(java.util.Map.of("when", when))); }
                catch (IllegalArgumentException error) { System.out.println(error.getMessage()); }
            }
        }}""",
    "rust": """// main.rs. Run: rustc --edition 2021 main.rs && ./main
        mod predict;
        fn main() {
            for when in [TEXTS] {
                match predict::predict(&predict::Row { when: Some(when) }) {
                    Ok(number) => println!("{number}"),
                    Err(error) => println!("{error}"),
                }
            }
        }""",
}


@pytest.mark.parametrize(
    "target", [pytest.param(t, marks=needs(PROGRAMS[t])) for t in DATE_CALLERS]
)
def test_dates_as_text(target, tmp_path):
    feature = Feature("when", "date")
    seconds = model_of(0.0, features=[feature]).encode([[text] for text in DATES])[:, 0]
    # Each tree finds one date, to the last bit of its seconds.
    trees = [Split(0, [np.nextafter(s, -np.inf), s], 0, k + 1) for k, s in enumerate(seconds)]
    write(tmp_path, tc.emit(model_of(*trees, features=[feature]), target))
    texts = ", ".join(f'"{text}"' for text in DATES + NO_DATES)
    lines = run_program(target, tmp_path, DATE_CALLERS[target].replace("TEXTS", texts)).splitlines()
    assert list(map(float, lines[: len(DATES)])) == [1, 2, 3, 4, 5]
    assert ['"when" takes' in line for line in lines[len(DATES) :]] == [True] * len(NO_DATES)


BAD_CALLS = {
    "javascript": """// main.mjs. Run: node main.mjs
        import { predict, predictBatch } from "./predict.mjs";
        for (const call of [
          () => predict({ size_cm: 7, colour: "red" }),
          () => predict({ size_cm: "7", colour: "red", spots: 0 }),
          () => predict({ size_cm: 7, colour: 2, spots: 0 }),
          () => predictBatch(new Float64Array(4), new Float64Array(4)),
          () => predictBatch(new Float64Array(6), new Float64Array(3)),
        ]) try { call(); } catch (error) { console.log(error.message); }""",
    "java": """// Main.java. Run: javac Main.java Model.java && java Main
        import java.util.Map;
        class Main { public static void main(String[] arguments) {
            for (Runnable call : new Runnable[] {
                () -> Model.predict(Map.of("size_cm", 7, "colour", "red")),
                () -> Model.predict(Map.of("size_cm", "7", "colour", "red", "spots", 0)),
                () -> Model.predict(Map.of("size_cm", 7, "colour", 2, "spots", 0)),
                () -> Model.predictBatch(new double[4], new double[4]),
                () -> Model.predictBatch(new double[6], new double[3]),
            }) try { call.run(); } catch (IllegalArgumentException e) { System.out.println(e); }
        }}""",
}


@pytest.mark.parametrize("target", [pytest.param(t, marks=needs(PROGRAMS[t])) for t in BAD_CALLS])
def test_an_untyped_row_is_checked(target, tmp_path):
    write(tmp_path, tc.emit(APPLES, target))
    lines = run_program(target, tmp_path, BAD_CALLS[target]).splitlines()
    wanted = ['has no "spots"', '"size_cm" takes a number', '"colour" takes text']
    wanted += ["needs 3 numbers in rows, and 2 in out"] * 2
    assert [words in line for words, line in zip(wanted, lines, strict=True)] == [True] * 5


GO_DECODER = """package main

import (
	"fmt"
	"os"
)

func main() {
	for _, text := range os.Args[1:] {
		if row, err := ParseRow([]byte(text)); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println(Predict(row))
		}
	}
}
"""


@needs("go")
def test_go_refuses_json_that_lacks_a_feature(tmp_path):
    features = [Feature("x"), Feature("ParseRow")]
    model = model_of(Split(0, [0], 1, Split(0, [5], 2, 3)), features=features)
    files = tc.emit(model, "go", package="main")
    write(tmp_path, {**files, "main.go": GO_DECODER, "go.mod": "module shop\n\ngo 1.21\n"})
    cells = ['"x": 3, "id": 1', '"x": null', '"X": 3']
    rows = [f'{{{each}, "ParseRow": 0}}' for each in cells]
    assert run("go", "run", ".", *rows, cwd=tmp_path).splitlines() == [
        "2 <nil>",
        "1 <nil>",
        'the row has no "x"; give null for a missing value',
    ]
