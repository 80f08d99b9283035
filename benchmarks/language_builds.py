"""Builds our code, the peers and the harness in each language. The peers' builds are cached."""

import os
import resource
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

import m2cgen
from jinja2 import Template
from models import CACHE, Case

from treecompile import TreecompileError
from treecompile.targets.csharp.language import CSharp
from treecompile.targets.portable.running.tools import Workshop

_HARNESSES = Path(__file__).parent / "harnesses"
_JARS = [
    ("com.microsoft.onnxruntime", "onnxruntime", "1.29.0"),
    ("ml.dmlc", "xgboost4j_2.12", "2.1.4"),
]
_SECONDS_FOR_M2CGEN = 120  # rustc takes far longer on its code for a large model


class BuildFailed(Exception):
    pass


def run(folder: Path, *command: object, **variables: str) -> str:
    arguments, environment = list(map(str, command)), os.environ | variables
    done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise BuildFailed(
            f"{arguments[0]} failed in {folder}:\n{(done.stdout + done.stderr)[:3000]}"
        )
    return done.stdout


def seconds_of_children(work: Callable[[], object]) -> float:
    """Measure the processor time of the programs that some work runs."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


class Build(ABC):
    """The folder of one model in one language, which holds our generated files."""

    harness: str
    libraries: tuple[str, ...] = ()  # the peers that load a model file

    def __init__(self, case: Case, target: str) -> None:
        self.case = case
        self.folder = case.folder / target
        self.folder.mkdir(exist_ok=True)

    @abstractmethod
    def build_ours(self) -> None: ...

    @abstractmethod
    def build_m2cgen(self) -> None: ...

    @abstractmethod
    def build_harness(self, peers: list[str]) -> list[object]:
        """Build it, and give the command that runs it."""

    def peers(self) -> list[str]:
        # m2cgen's code for millions of nodes would be hundreds of megabytes.
        is_too_large = self.case.recipe.group == "unlimited forests"
        is_xgboost = self.case.recipe.library == "xgboost"
        libraries = [name for name in self.libraries if name != "XGBoost4J" or is_xgboost]
        return libraries if is_too_large or not self._has_m2cgen() else ["m2cgen", *libraries]

    def _has_m2cgen(self) -> bool:
        """Build m2cgen's code, once, and tell whether the language's compiler took it."""
        built, failed = self.folder / "m2cgen.built", self.folder / "m2cgen.failed"
        if not (built.exists() or failed.exists()):
            try:
                self.build_m2cgen()
                built.touch()
            except (BuildFailed, TreecompileError) as error:
                failed.write_text(str(error))
        return built.exists()

    def prepare(self, peers: list[str], seconds: float) -> list[object]:
        text = (_HARNESSES / f"{self.harness}.j2").read_text()
        self.write(self.harness, Template(text).render(peers=peers, seconds=seconds))
        return self.build_harness(peers)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def run(self, *command: object, **variables: str) -> str:
        return run(self.folder, *command, **variables)


class JavaScriptBuild(Build):
    harness, libraries = "harness.mjs", ("ONNX Runtime",)

    def build_ours(self) -> None:
        self.run("node", "--check", "predict.mjs")

    def build_m2cgen(self) -> None:
        self.write("m2cgen.mjs", "export " + m2cgen.export_to_javascript(self.case.estimator))

    def build_harness(self, peers: list[str]) -> list[object]:
        if "ONNX Runtime" in peers and not (CACHE / "node_modules").exists():
            run(CACHE, "npm", "install", "--ignore-scripts", "--prefix", ".", "onnxruntime-node")
        return ["node", self.harness]


class JavaBuild(Build):
    harness, libraries = "Harness.java", ("ONNX Runtime", "XGBoost4J")

    def build_ours(self) -> None:
        self.run("javac", "Model.java")

    def build_m2cgen(self) -> None:
        self.write("M2cgen.java", m2cgen.export_to_java(self.case.estimator, class_name="M2cgen"))
        self.run("javac", "-J-Xss64m", "M2cgen.java")

    def build_harness(self, peers: list[str]) -> list[object]:
        if peers and not (CACHE / "jars").exists():
            tags = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
            needs = "".join(f"<dependency>{tags.format(*jar)}</dependency>" for jar in _JARS)
            (CACHE / "pom.xml").write_text(
                f"<project><modelVersion>4.0.0</modelVersion>{tags.format('peers', 'peers', 1)}"
                f"<dependencies>{needs}</dependencies></project>"
            )
            run(CACHE, "mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars")
        path = f".{os.pathsep}{CACHE / 'jars' / '*'}"
        self.run("javac", "-cp", path, self.harness)
        return ["java", "-cp", path, "Harness"]


class GoBuild(Build):
    harness, libraries = "harness.go", ("leaves",)

    def build_ours(self) -> None:
        (self.folder / "predict").mkdir(exist_ok=True)
        (self.folder / "predict.go").replace(self.folder / "predict" / "predict.go")
        self.write("go.mod", "module harness\n\ngo 1.21\n")
        # A flag that changes nothing else keeps Go from using an earlier build.
        self.run("go", "build", f"-gcflags=-D={os.urandom(8).hex()}", "./predict")

    def build_m2cgen(self) -> None:
        code = m2cgen.export_to_go(self.case.estimator, function_name="Score")
        self.write("m2cgen/m2cgen.go", f"package m2cgen\n\n{code}")

    def build_harness(self, peers: list[str]) -> list[object]:
        self.run("go", "build", "-mod=mod", "-buildvcs=false", "-o", "harness", ".")
        return ["./harness"]


class CSharpBuild(Build):
    harness = "Harness.cs"

    def _compile(self, name: str, *arguments: str) -> None:
        CSharp().compile(Workshop(self.folder, ""), name, arguments)

    def build_ours(self) -> None:
        self._compile("Model", "-target:library", "Model.cs")

    def build_m2cgen(self) -> None:
        self.write("M2cgen.cs", m2cgen.export_to_c_sharp(self.case.estimator, class_name="M2cgen"))
        self._compile("M2cgen", "-target:library", "M2cgen.cs")

    def build_harness(self, peers: list[str]) -> list[object]:
        libraries = ["Model", "M2cgen"] if peers else ["Model"]
        self._compile("Harness", *(f"-r:{name}.dll" for name in libraries), self.harness)
        return ["dotnet", "Harness.dll"]


class RustBuild(Build):
    harness, libraries = "harness.rs", ("bosk",)
    _rustc = ("rustc", "--edition=2021", "-Copt-level=3")

    def build_ours(self) -> None:
        self.run(*self._rustc, "--crate-type=lib", "predict.rs")

    def build_m2cgen(self) -> None:
        # As it stands, it takes a vector of its own for each row, which would slow it.
        code = m2cgen.export_to_rust(self.case.estimator).replace(
            "input: Vec<f64>", "input: &[f64]"
        )
        self.write("m2cgen.rs", f"pub {code}")
        command = "timeout", _SECONDS_FOR_M2CGEN, *self._rustc, "--crate-type=lib", "m2cgen.rs"
        self.run(*command, RUST_MIN_STACK=str(2**30))

    def build_harness(self, peers: list[str]) -> list[object]:
        crates = ["predict", "m2cgen"] if "m2cgen" in peers else ["predict"]
        flags = [f"--extern={name}=lib{name}.rlib" for name in crates]
        if "bosk" in peers:
            flags.append(f"--extern=bosk={_bosk()}")
        self.run(*self._rustc, *flags, self.harness)
        return ["./harness"]


def _bosk() -> Path:
    folder = CACHE / "bosk"
    if not folder.exists():
        run(CACHE, "cargo", "new", "--lib", "--vcs=none", "--name=peers", folder)
        run(folder, "cargo", "add", "bosk@0.1", "--no-default-features")
        run(folder, "cargo", "build", "--release")
    return next(folder.glob("target/release/deps/libbosk-*.rlib"))


BUILDS: dict[str, type[Build]] = {
    "javascript": JavaScriptBuild,
    "java": JavaBuild,
    "go": GoBuild,
    "csharp": CSharpBuild,
    "rust": RustBuild,
}
