"""Generate code, verify it, and only then put it in place."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from treecompile.cli.console import MISMATCH, progress, result, stop
from treecompile.cli.options import pick
from treecompile.cli.ownership import check_replaceable, is_ours, write_owned
from treecompile.emit_options import EmitOptions
from treecompile.errors import Unavailable, require
from treecompile.ir import Model
from treecompile.ir.arrays import Floats
from treecompile.ir.stamp import family_of
from treecompile.ir.storage import to_json
from treecompile.targets import emit_files
from treecompile.targets.c import footprint
from treecompile.toolchain.compiler import find_compiler
from treecompile.verification import Verifier

FilesByTarget: TypeAlias = dict[str, dict[str, str]]

_OPTIONS_OF_TARGET = {
    "sql": ("dialect", "table", "form", "columns", "probability", "db", "check_script"),
    "c": ("optimize", "precision"),
}
_FLAGS = {"columns": "column", "check_script": "check-script"}


@dataclass(frozen=True)
class Emission:
    targets: tuple[str, ...]
    options: EmitOptions
    folder: Path
    verifies: bool
    writes_check: bool
    force: bool

    @staticmethod
    def of(options: Mapping[str, Any]) -> "Emission":
        targets, folder = tuple(dict.fromkeys(options["targets"])), options["out"]
        for target, names in _OPTIONS_OF_TARGET.items():
            for name in names:
                require(
                    not options[name] or target in targets,
                    f"--{_FLAGS.get(name, name)} is for --target {target}.",
                )
        require(
            folder.is_dir() or not (folder.exists() or folder.suffix in (".py", ".sql", ".c")),
            f"-o names a folder, and {folder} is a file's name. --name names the files.",
        )
        chosen = pick(EmitOptions, options)
        verifies, writes_check = not options["no_verify"], options["check_script"]
        require(verifies or chosen.db is None, "--db is for verifying, which --no-verify skips.")
        return Emission(targets, chosen, folder, verifies, writes_check, options["force"])

    def check_room(self, family: str, with_model: bool) -> None:
        names = [name for target in self.targets for name in self.options.file_names(target)]
        names += [self.options.model_file] * with_model
        names += [self.options.check_file] * self.writes_check
        check_replaceable([self.folder / name for name in names], family, self.force)

    def generate(self, model: Model) -> FilesByTarget:
        with progress("Generating"):
            return {target: emit_files(model, target, self.options) for target in self.targets}

    def deliver(
        self, model: Model, files: FilesByTarget, encoded_data: Floats | None, with_model: bool
    ) -> None:
        if self.verifies:
            self._verify(model, files, encoded_data)
        if self.options.optimize == "size":
            _report_footprint(files["c"])
        texts = {self.folder / name: text for each in files.values() for name, text in each.items()}
        family, check_file = family_of(model), self.folder / self.options.check_file
        # An earlier script holds its own copy of the SQL, and left alone it would go on passing.
        if self.writes_check or ("sql" in self.targets and is_ours(check_file, family)):
            rows = encoded_data if self.writes_check else None  # nobody's rows go in unasked
            texts[check_file] = Verifier(model, rows).check_script(self.options)
        if with_model:
            texts[self.folder / self.options.model_file] = to_json(model)
        dialect = f" (SQL for {self.options.dialect})" * ("sql" in self.targets)
        write_owned(texts, family, self.force, dialect)

    def _verify(self, model: Model, files: FilesByTarget, encoded_data: Floats | None) -> None:
        with progress("Building probe rows"):
            verifier = Verifier(model, encoded_data)
        for target in self.targets:
            with progress(f"Verifying {target}"):
                check = verifier.check(target, files[target], self.options)
            result(str(check))
            if check.outcome == "MISMATCH":
                stop("Error: the code does not match the model, so nothing was written.", MISMATCH)
            require(
                check.outcome == "verified" or target != "sql" or self.options.db is None,
                "The SQL was not run in the database that --db names, so nothing was written.",
            )
            require(
                check.outcome == "verified" or target != "c" or not _has_compiler(),
                "The C could not be run, so nothing was written. --no-verify writes it unchecked.",
            )


def _has_compiler() -> bool:
    try:
        return bool(find_compiler())
    except Unavailable:
        return False


def _report_footprint(files: Mapping[str, str]) -> None:
    try:
        result(f"Size: {footprint.measure(files)}.")
    except Unavailable as reason:
        result(f"Size: not measured. {reason}")
