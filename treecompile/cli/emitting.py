"""Generates code, verifies it, and only then puts it in place."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from treecompile.cli.console import MISMATCH, progress, result, stop
from treecompile.cli.options import target_keywords
from treecompile.cli.ownership import check_replaceable, is_ours, write_owned, write_with_model
from treecompile.errors import option, require
from treecompile.ir import Model
from treecompile.ir.arrays import Floats
from treecompile.targets import Job, default_jobs, jobs_for, verifying_keywords
from treecompile.targets.backend import Files
from treecompile.targets.options import model_file
from treecompile.verification import Verifier


@dataclass(frozen=True)
class Emission:
    jobs: list[Job]
    folder: Path
    verifies: bool
    writes_check: bool
    force: bool

    @staticmethod
    def of(options: Mapping[str, Any]) -> "Emission":
        keywords, folder = target_keywords(options), options["out"]
        jobs = jobs_for(options["targets"], keywords)
        if options["check_script"]:
            jobs_with_check_scripts(jobs)
        suffixes = {Path(name).suffix for job in default_jobs() for name in job.file_names}
        require(
            folder.is_dir() or not (folder.exists() or folder.suffix in suffixes),
            f"-o names a folder, and {folder} is a file's name. --name names the files.",
        )
        for keyword in verifying_keywords(keywords):
            require(
                not options["no_verify"],
                f"{option(keyword)} is for verifying, which --no-verify skips.",
            )
        verifies = not options["no_verify"]
        return Emission(jobs, folder, verifies, options["check_script"], options["force"])

    @property
    def _model_file(self) -> str:
        return model_file(self.jobs[0].options.name)

    def check_room(self, family: str, with_model: bool) -> None:
        """Refuse now, before the work is done, if a file may not be replaced."""
        names = [name for job in self.jobs for name in job.file_names]
        if with_model:
            names.append(self._model_file)
        if self.writes_check:
            names += [job.check_file for job in self.jobs if job.check_file]
        check_replaceable([self.folder / name for name in names], family, self.force)

    def generate(self, model: Model) -> list[Files]:
        """Generate the files of each job."""
        with progress("Generating"):
            return [job.emit(model) for job in self.jobs]

    def deliver(
        self, model: Model, generated: list[Files], encoded_data: Floats | None, with_model: bool
    ) -> None:
        """Verify the files and write them, with their check scripts and the model if asked."""
        if self.verifies:
            self._verify(model, generated, encoded_data)
        contents: dict[str, str | bytes] = {}
        for job, files in zip(self.jobs, generated, strict=True):
            for remark in job.backend.remarks(files, job.options):
                result(remark)
            contents |= files
        contents |= self._check_scripts(model, encoded_data)
        paths = {self.folder / name: content for name, content in contents.items()}
        if with_model:
            write_with_model(paths, self.folder / self._model_file, model, self.force)
        else:
            write_owned(paths, model.family, self.force)

    def _check_scripts(self, model: Model, encoded_data: Floats | None) -> dict[str, str]:
        rows = encoded_data if self.writes_check else None  # nobody's rows go in unasked
        # An earlier script holds its own copy of the code, so left alone it would go on passing.
        return {
            name: Verifier(model, rows).check_script(job)
            for job in self.jobs
            if (name := job.check_file)
            and (self.writes_check or is_ours(self.folder / name, model.family))
        }

    def _verify(self, model: Model, generated: list[Files], encoded_data: Floats | None) -> None:
        with progress("Building probe rows"):
            verifier = Verifier(model, encoded_data)
        for job, files in zip(self.jobs, generated, strict=True):
            with progress(f"Verifying {job.backend.name}"):
                check = verifier.check(job, files)
            result(str(check))
            if check.outcome == "MISMATCH":
                stop("Error: the code does not match the model, so nothing was written.", MISMATCH)
            require(
                check.outcome == "verified" or not job.backend.should_run_here(job.options),
                "The code could not be run, so nothing was written. "
                "--no-verify writes it unchecked.",
            )


def jobs_with_check_scripts(jobs: list[Job]) -> list[Job]:
    """Pick the jobs that --check-script applies to, of which there must be one."""
    homes = [job.backend.name for job in default_jobs() if job.check_file]
    chosen = [job for job in jobs if job.check_file]
    require(chosen, f"--check-script is for --target {' or '.join(homes)}.")
    return chosen
