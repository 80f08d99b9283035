"""The commands. Each imports its work when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Any

import click

from treecompile.cli import options as shared
from treecompile.cli.console import BAD_INPUT, stop
from treecompile.cli.monitoring import check, diff
from treecompile.cli.options import PATH
from treecompile.cli.show_command import show
from treecompile.cli.training_options import training
from treecompile.errors import TreecompileError, command_line


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with command_line():
                return super().invoke(ctx)
        except BrokenPipeError:
            return None  # the reader has all the data that it wants
        except TreecompileError as error:
            stop(f"Error: {error}", BAD_INPUT)
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            stop(f"Error: {where}{error.strerror or error}.", BAD_INPUT)
        except MemoryError:
            pass  # the message waits until what filled the memory has been let go
        except KeyboardInterrupt:
            raise SystemExit from None  # `main` knows the signal, and says so
        stop(
            "Error: out of memory. Use fewer rows, a smaller model or a larger machine.", BAD_INPUT
        )


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="treecompile")
def treecompile() -> None:
    """Compile decision trees and forests to exact, standalone Python, SQL and fast C.

    To see it work: treecompile train-and-emit --target c
    """


@treecompile.command("train-and-emit")
@click.argument("data", type=PATH, required=False)
@shared.emitting
@training
@shared.deciding
@shared.reading
def train_and_emit(data: Path | None, **options: Any) -> None:
    """Train on a table, and write verified code and model.json.

    Without DATA, trains on a small built-in table of penguins.
    """
    from treecompile.cli.emitting import Emission
    from treecompile.cli.training import read_for_training, trained

    is_by_bytes = options["max_bytes"] is not None
    if is_by_bytes and "c" in options["targets"]:
        options["optimize"] = options["optimize"] or "size"
    emission = Emission.of(options)
    run = read_for_training(data, options if is_by_bytes else options | {"precision": None})
    emission.check_room(run.family, with_model=True)
    model = trained(run)
    files = emission.generate(model)
    emission.deliver(model, files, model.encode(run.table.features), with_model=True)


@treecompile.command()
@click.argument("data", type=PATH)
@click.option("-o", "--out", type=PATH, default="model.json", help="[default: model.json]")
@shared.force
@training
@click.option(
    "--precision",
    type=click.Choice(["float64", "float32"]),
    help="Of the C that --max-bytes measures. [default: float64]",
)
@shared.deciding
@shared.reading
def train(data: Path, out: Path, force: bool, **options: Any) -> None:
    """Train on a table, and save the model."""
    from treecompile.cli.ownership import check_replaceable, write_with_model
    from treecompile.cli.training import read_for_training, trained

    run = read_for_training(data, options)
    check_replaceable([out], run.family, force)
    model = trained(run)
    write_with_model({}, out, model, force)


@treecompile.command()
@click.argument("model", type=PATH)
@shared.emitting
@click.option(
    "--save-model", is_flag=True, help="Also write the model, with its options, as model.json."
)
@shared.loading
@shared.reading
def emit(model: Path, save_model: bool, **options: Any) -> None:
    """Write verified code for a model of ours, or of XGBoost, LightGBM or CatBoost."""
    from treecompile.cli.emitting import Emission
    from treecompile.cli.opening import open_model

    emission, loaded = Emission.of(options), open_model(model, options)
    emission.check_room(loaded.family, with_model=save_model)
    emission.deliver(loaded, emission.generate(loaded), None, with_model=save_model)


@treecompile.command()
@click.argument("model", type=PATH)
@click.argument("data", type=PATH)
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@click.option("--raw", is_flag=True, help="Add the scores before the link.")
@click.option(
    "--reasons",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Add the N columns that moved each prediction most.",
)
@click.option(
    "--toward", metavar="CLASS", help="Only the reasons for this class, or for higher or lower."
)
@click.option("--keep", multiple=True, metavar="COLUMN", help="Copy a column of DATA. May repeat.")
@click.option(
    "-o", "--out", type=PATH, help="A .csv, .csv.gz, .parquet or .xlsx. [default: standard output]"
)
@click.option(
    "--jobs", "n_jobs", type=int, default=1, metavar="N", help="Threads; -1 is all. [default: 1]"
)
@shared.force
@shared.loading
@shared.reading
def predict(model: Path, data: Path, out: Path | None, force: bool, **options: Any) -> None:
    """Write a prediction for each row of a table."""
    from treecompile.cli.opening import open_model
    from treecompile.cli.predicting import Prediction, write_predictions
    from treecompile.tables import ReadOptions

    asked, reading = shared.pick(Prediction, options), shared.pick(ReadOptions, options)
    write_predictions(open_model(model, options), data, reading, asked, out, force)


@treecompile.command()
@click.argument("model", type=PATH)
@click.option("--data", type=PATH, help="A table to check on, beside the probe rows.")
@click.option(
    "--dir", "folder", type=PATH, metavar="DIR", help="Check the files in this folder as they are."
)
@shared.targets(required=False)
@shared.shaping
@shared.loading
@shared.reading
def verify(model: Path, folder: Path | None, **options: Any) -> None:
    """Run a model's code and compare it with the model.

    Exits 1 on a mismatch, and 2 if some code could not be run.
    """
    from treecompile.cli.verifying import verify_command

    verify_command(model, folder, options)


treecompile.add_command(show)
treecompile.add_command(check)
treecompile.add_command(diff)
