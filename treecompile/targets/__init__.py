"""The languages that models compile to. Each has a folder here, and one line in BACKENDS."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from treecompile.errors import TreecompileError, listing, option, require, suggestion
from treecompile.stamp import stamped
from treecompile.targets import c, csharp, go, java, javascript, python, rust, sql, wasm, wheel
from treecompile.targets.backend import Backend, Files
from treecompile.targets.options import DEFAULT_NAME, Declaration, Options

if TYPE_CHECKING:
    from treecompile.ir import Model

BACKENDS: list[Backend[Any]] = [
    python.PythonBackend(),
    sql.SqlBackend(),
    c.CBackend(),
    javascript.JavaScriptBackend(),
    java.JavaBackend(),
    go.GoBackend(),
    csharp.CSharpBackend(),
    rust.RustBackend(),
    wasm.WasmBackend(),
    wheel.WheelBackend(),
]


@dataclass(frozen=True)
class Job:
    """One target with the options that were chosen for it."""

    backend: Backend[Any]
    options: Options

    def emit(self, model: Model) -> Files:
        """Generate the files, and stamp them."""
        import numpy as np

        with np.errstate(under="ignore"):  # the neighbours of a cut at zero are tiny on purpose
            files = self.backend.emit(model, self.options)
        return {name: stamped(content, model.family) for name, content in files.items()}

    @property
    def file_names(self) -> list[str]:
        return self.backend.file_names(self.options)

    @property
    def check_file(self) -> str | None:
        return self.backend.check_file(self.options)


def target_names() -> list[str]:
    return [backend.name for backend in BACKENDS]


def backend_of(target: str) -> Backend[Any]:
    names = target_names()
    require(target in names, f"The target {target!r} is none of {listing(names, len(names))}.")
    return BACKENDS[names.index(target)]


def declarations() -> dict[str, Declaration]:
    """Collect the options of all targets, by keyword."""
    return {
        keyword: declaration
        for backend in BACKENDS
        for keyword, declaration in backend.options.declarations().items()
    }


def targets_taking(keyword: str) -> list[str]:
    return [backend.name for backend in BACKENDS if keyword in backend.options.declarations()]


def verifying_keywords(keywords: Mapping[str, Any]) -> list[str]:
    """Pick the options given that say how to run the code, such as a database's URL."""
    return [
        keyword
        for keyword, declaration in declarations().items()
        if declaration.is_for_verifying and keywords.get(keyword) is not None
    ]


def default_targets() -> list[str]:
    """List the targets of a `verify` that names none."""
    return [backend.name for backend in BACKENDS if backend.is_verified_by_default]


def jobs_for(targets: Sequence[str], keywords: Mapping[str, Any]) -> list[Job]:
    """Give each target its own options, and refuse any option that none of them takes."""
    backends = [backend_of(target) for target in dict.fromkeys(targets)]
    _check_keywords(keywords, targets)
    jobs = []
    for backend in backends:
        jobs += [Job(backend, build) for build in backend.builds(_options(backend, keywords))]
    return jobs


def possible_jobs(keywords: Mapping[str, Any]) -> list[Job]:
    """List every job whose files a folder may hold, given some of the options that wrote them."""
    _check_keywords(keywords, target_names())
    name, jobs = Options(keywords.get("name", DEFAULT_NAME)).name, []
    for backend in BACKENDS:
        try:
            backend.options(name=name)
        except TreecompileError:  # so this target has no files of that name
            continue
        options = _options(backend, keywords)
        jobs += [Job(backend, build) for build in backend.possible_builds(options)]
    return jobs


def _options(backend: Backend[Any], keywords: Mapping[str, Any]) -> Options:
    own = [name for name in backend.options.declarations() if keywords.get(name) is not None]
    return backend.options(**{name: keywords[name] for name in own})


def job_for(target: str, **keywords: Any) -> Job:
    (job,) = jobs_for([target], keywords)
    return job


def default_jobs() -> list[Job]:
    """Give every target its default options."""
    return jobs_for(target_names(), {})


def _check_keywords(keywords: Mapping[str, Any], targets: Iterable[str]) -> None:
    known = declarations()
    for keyword, value in keywords.items():
        require(keyword in known, f"There is no option {keyword!r}. {suggestion(keyword, known)}")
        homes = targets_taking(keyword)
        require(
            value is None or set(homes) & set(targets),
            f"{option(keyword)} is for {' or '.join(option('target', home) for home in homes)}.",
        )
