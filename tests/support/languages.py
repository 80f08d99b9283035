"""Builds many models in one call of a compiler, since starting one costs more than a model."""

import shutil
from copy import copy
from dataclasses import replace
from typing import NamedTuple
from unittest.mock import patch

import pytest

from treecompile.errors import Unavailable
from treecompile.targets import backend_of, job_for
from treecompile.targets.portable.running.runner import Trial, run_trials
from treecompile.verification import Verifier

PROGRAMS = {"javascript": "node", "java": "javac", "go": "go", "csharp": "dotnet", "rust": "rustc"}
LANGUAGES = [
    pytest.param(
        target, marks=pytest.mark.skipif(not shutil.which(name), reason=f"{name} is not installed")
    )
    for target, name in PROGRAMS.items()
]
every_language = pytest.mark.parametrize("target", LANGUAGES)


class Case(NamedTuple):
    title: str
    model: object
    layout: str = "auto"
    data: object = None


def language_of(target):
    return backend_of(target).language()


def emitted(target, cases):
    """A job and its files for each case, each under a name of its own."""
    jobs = [job_for(target, name=f"m{k}", layout=case.layout) for k, case in enumerate(cases)]
    return [(job, job.emit(case.model)) for job, case in zip(jobs, cases, strict=True)]


@patch("treecompile.verification.verifier._MOST_ROWS", 3000)
def failures(target, cases, generated=None, language=None):
    """Verify all the cases in one build, and describe those that fail.

    The verifier is asked twice: first for the rows that it would run, and then to judge the run.
    """
    generated, trials, verifiers = generated or emitted(target, cases), [], []

    def note_rows(files, options, model, columns):
        trials.append(Trial(dict(files), options, model, columns))
        raise Unavailable("not yet")

    for case, (job, files) in zip(cases, generated, strict=True):
        encoded = None if case.data is None else case.model.encode(case.data)
        verifiers.append(Verifier(case.model, encoded))
        verifiers[-1].check(_running(job, note_rows), files)
    runs = run_trials(language or language_of(target), trials)
    checks = [
        verifier.check(_running(job, lambda *_, run=run: run), files)
        for verifier, run, (job, files) in zip(verifiers, runs, generated, strict=True)
    ]
    pairs = zip(cases, checks, strict=True)
    return [f"{c.title}, {c.layout}: {check}" for c, check in pairs if check.outcome != "verified"]


def _running(job, run):
    backend = copy(job.backend)
    backend.run = run
    return replace(job, backend=backend)
