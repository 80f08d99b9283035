"""`verify`: checks fresh code, or the files in a folder as they are."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from treecompile.cli.console import BAD_INPUT, MISMATCH, note, progress, result, stop, write_output
from treecompile.cli.emitting import jobs_with_check_scripts
from treecompile.cli.opening import open_data, open_model
from treecompile.cli.options import target_keywords
from treecompile.errors import option, require
from treecompile.targets import (
    Job,
    default_targets,
    jobs_for,
    possible_jobs,
    targets_taking,
    verifying_keywords,
)
from treecompile.targets.backend import Files
from treecompile.verification import Report, Verifier


def verify_command(path: Path, folder: Path | None, options: Mapping[str, Any]) -> None:
    jobs = _jobs(path, folder, options)
    model = open_model(path, options)
    encoded = None if options["data"] is None else model.encode(open_data(model, options))
    if options["check_script"]:
        write_output(Verifier(model, encoded).check_script(jobs[0]))
        note("Nothing was run. Run this script where the code will run: it must find no wrong row.")
        return
    with progress("Verifying"):
        verifier = Verifier(model, encoded)
        if folder is None:
            checks = [verifier.check_fresh(job) for job in jobs]
        else:
            checks = [verifier.check(job, _files_in(folder, job)) for job in jobs]
    report = Report(tuple(checks))
    result(str(report))
    if report.mismatched:
        if folder is not None and model.is_imported:
            note("Any model options that emit was given, such as --classes, are needed here too.")
        raise SystemExit(MISMATCH)
    if report.skipped:
        remedy = " To leave it out, name the rest with --target." if len(checks) > 1 else ""
        stop(f"Error: some code was not run.{remedy}", BAD_INPUT)


def _jobs(path: Path, folder: Path | None, options: Mapping[str, Any]) -> list[Job]:
    keywords, targets = target_keywords(options), options["targets"]
    ways_to_run = verifying_keywords(keywords)
    if options["check_script"]:
        others = ["--dir"] if folder else [option(keyword) for keyword in ways_to_run]
        require(
            not others,
            f"--check-script writes a script for you to run, so it takes no {', '.join(others)}.",
        )
        jobs = jobs_with_check_scripts(jobs_for(targets or default_targets(), keywords))
        require(len(jobs) == 1, "--check-script prints one script, so name one --target.")
        return jobs
    if ways_to_run and not targets:
        targets = targets_taking(ways_to_run[0])
    if folder is None:
        return jobs_for(targets or default_targets(), keywords)
    if path.name.endswith(".model.json"):
        keywords.setdefault("name", path.name.removesuffix(".model.json"))
    return jobs_for(targets, keywords) if targets else _jobs_found_in(folder, keywords)


def _jobs_found_in(folder: Path, keywords: Mapping[str, Any]) -> list[Job]:
    jobs = possible_jobs(keywords)
    found = [job for job in jobs if any((folder / name).exists() for name in job.file_names)]
    main_files = {job.backend.name: job.file_names[0] for job in reversed(jobs)}
    require(
        found,
        f"{folder} has none of {', '.join(reversed(main_files.values()))}. "
        "If the files have another name, give it with --name.",
    )
    return found


def _files_in(folder: Path, job: Job) -> Files:
    files: dict[str, str | bytes] = {}
    for name in job.file_names:
        if name.endswith(job.backend.binary_suffixes):
            files[name] = (folder / name).read_bytes()
        else:
            files[name] = (folder / name).read_text(encoding="utf-8-sig", errors="replace")
    return files
