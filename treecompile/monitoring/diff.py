"""`diff`: whether a new model can take an old one's place."""

from dataclasses import replace

from treecompile.errors import TreecompileError, require
from treecompile.ir import Model
from treecompile.monitoring.disagreement import Answers, Disagreement
from treecompile.monitoring.findings import Findings, Plot, Section, percent
from treecompile.monitoring.interfaces import Change, answer_changes, input_changes
from treecompile.monitoring.reading import Data
from treecompile.showing.data.measures import importances

_MOST_CHANGES, _MOST_SHORT_CHANGES, _MOST_IMPORTANCES = 20, 4, 8


def compare_models(old: Model, new: Model, data: Data | None) -> Findings:
    inputs, answers = list(input_changes(old, new)), list(answer_changes(old, new))
    breaking = [change for change in inputs + answers if change.breaks]
    sections = [
        Section("Inputs", _sentences(inputs, _MOST_CHANGES) or ["They are the same."]),
        Section("Answers", _sentences(answers, _MOST_CHANGES)),
        Section("Size", [f"Old: {old.origin} ({old.size})", f"New: {new.origin} ({new.size})"]),
        _importances(old, new),
    ]
    reasons = ["its callers would break"] if breaking else []
    if data is not None and old.output.is_classifier == new.output.is_classifier:
        on_data, more_reasons = _on_data(old, new, data, has_broken=bool(breaking))
        sections += on_data
        reasons += more_reasons
    verdict = "The new model can take the old one's place."
    if reasons:
        verdict = f"The new model cannot take the old one's place: {', and '.join(reasons)}."
    columns = tuple(dict.fromkeys(change.column for change in breaking if change.column))
    return Findings("Can the new model replace the old?", not reasons, verdict, sections, columns)


def short_comparison(old: Model, new: Model) -> list[str]:
    """Say in a few lines how a model differs from the one that it replaces."""
    changes = [*input_changes(old, new), *answer_changes(old, new)]
    if any(change.breaks for change in changes):
        effect = "Code that calls it may break."
    else:
        effect = "It takes and gives the same columns."
    lines = [f"This replaces a {old.origin} ({old.size}). {effect}"]
    return lines + [f"  {sentence}" for sentence in _sentences(changes, _MOST_SHORT_CHANGES)]


def _sentences(changes: list[Change], most: int) -> list[str]:
    ranked = sorted(changes, key=lambda change: not change.breaks)
    rest = [f"And {len(ranked) - most:,} more changes."] if len(ranked) > most else []
    return [change.sentence for change in ranked[:most]] + rest


def _importances(old: Model, new: Model) -> Section:
    shares: dict[str, list[float]] = {}
    names: dict[str, str] = {}
    for side, model in enumerate((old, new)):
        for column, share in zip(model.columns, importances(model).tolist(), strict=True):
            name = names.setdefault(column.name.replace(" ", "_"), column.name)
            shares.setdefault(name, [0.0, 0.0])[side] += share
    ranked = sorted(shares.items(), key=lambda pair: -max(pair[1]))[:_MOST_IMPORTANCES]
    groups = [(name, both) for name, both in ranked if any(both)]
    lines = [f"{name}: from {percent(was)} to {percent(now)}" for name, (was, now) in groups]
    return Section(
        "Importances", lines, [Plot("Each column's share of the gain", ("old", "new"), groups)]
    )


def _on_data(
    old: Model, new: Model, data: Data, has_broken: bool
) -> tuple[list[Section], list[str]]:
    require(data.can_be_read_again, "Each model reads the data itself, so it must be a file.")
    # An imported model does not know the name of its label, but the other may.
    named = next((model for model in (new, old) if not model.is_imported), None)
    try:
        answers = [Answers.of(model, data) for model in (old, new)]
        if named and sum(each.actual is None for each in answers) == 1:
            data = replace(data, label_names=[target.name for target in named.output.targets])
            answers = [Answers.of(model, data) for model in (old, new)]
        disagreement = Disagreement(*answers)
    except TreecompileError as refusal:
        if not has_broken:
            raise
        return [Section("On the data", [f"The two cannot both read it. {refusal}"])], []
    scores, is_worse = disagreement.scores()
    reasons = ["it scores worse"] if is_worse else []
    if disagreement.n_newly_refused:
        reasons.append("it refuses rows that the old one answers")
    return [*disagreement.sections(), scores], reasons
