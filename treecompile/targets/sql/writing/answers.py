"""Labels, probabilities and predicted numbers, as formulas over the raw scores."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from treecompile.ir import Model, Target
from treecompile.ir.program import Builder, Value
from treecompile.ir.program.steps import Function, apply_steps
from treecompile.lowering.identifiers import Names
from treecompile.lowering.programs import unrolled
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.formulas.printing import Formula, printed
from treecompile.targets.sql.formulas.spellings import first_highest
from treecompile.targets.sql.writing.lines import (
    Lines,
    between,
    count_placeholders,
    filled,
    indented,
    placeholder,
)
from treecompile.targets.sql.writing.stages import Column, Stages
from treecompile.targets.sql.writing.sums import raw_score_bounds

_SAFE_EXPONENT = 700.0  # past it, a probability is within 1e-304 of 0 or 1


@dataclass(frozen=True)
class Answers:
    formulas: list[Formula]
    names: list[str]  # of the formulas that are the answers, in the order of their columns
    comment: str


def answer_formulas(
    model: Model,
    raw: Sequence[str],
    dialect: Dialect,
    names: Names,
    is_query: bool,
    only_class: int | None = None,
) -> Answers:
    """Write each target's prediction, and for a query each class's probability after those.

    With `only_class`, the one answer is that class's probability.
    """
    output, builder = model.output, Builder([model.output.n_raw])
    scores = [builder.inputs[0].pick(span.start, span.stop) for span in output.raw_spans]
    pairs = list(zip(output.targets, scores, strict=True))
    deciding, numbers = [], []
    if only_class is not None:
        numbers = [_one_probability(*pairs[0], only_class)]
    elif is_query or not output.is_classifier:
        numbers = [target.output_value(own) for target, own in pairs]
    if output.is_classifier and only_class is None:
        deciding = [apply_steps(t.steps[: t.decided_after], own) for t, own in pairs]
    kind = "probability" if output.is_classifier else "number"
    number_names = [names.claim(f"{kind}_{k}") for k in range(sum(v.width for v in numbers))]
    score_names = [[names.claim(f"score_{k}") for k in range(value.width)] for value in deciding]
    results = [*number_names, *(name for own in score_names for name in own)]
    inputs = list(zip(raw, raw_score_bounds(model, dialect), strict=True))
    program = unrolled(builder.finish([*numbers, *deciding]))
    steps = printed(program, inputs, results, dialect, names, n_answers=len(number_names))
    bounds = dict(zip(results, steps.result_bounds, strict=True))
    # A label mostly reads the raw scores themselves, which need no second name.
    sources = {each.name: each.copies for each in steps.formulas if each.copies}
    labels = []
    for target, own in zip(output.targets, score_names, strict=False):
        read = [sources.get(name, name) for name in own]
        may_be_missing = any(bounds[name].may_be_missing for name in own)
        lines = _label(target, list(map(placeholder, read)), dialect, may_be_missing)
        is_case = target.decision is not None
        labels.append(Formula(names.claim("label"), lines, frozenset(read), is_case=is_case))
    needed = {*number_names, *(name for each in [*steps.formulas, *labels] for name in each.reads)}
    formulas = [each for each in steps.formulas if each.name in needed]
    answers = [*(label.name for label in labels), *number_names]
    return Answers([*formulas, *labels], answers, steps.comment)


def add_answers(
    model: Model,
    raw: list[str],
    stages: Stages,
    dialect: Dialect,
    is_query: bool,
    only_class: int | None = None,
) -> list[Column]:
    """Append the stages that the answers need, and give them as the final SELECT reads them."""
    answers = answer_formulas(model, raw, dialect, stages.names, is_query, only_class)
    values = stages.add_formulas("answers", answers.formulas, answers.comment, leaves_last=True)
    return [values[name] for name in answers.names]


def _one_probability(target: Target, raw: Value, index: int) -> Value:
    """Give one class's probability. After softmax it takes a form that needs no highest score."""
    if target.steps[-1:] != (Function("softmax"),):
        return target.output_value(raw).pick(index)
    scores = apply_steps(target.steps[:-1], raw)
    others = (scores.pick(k) for k in range(scores.width) if k != index)
    leads: Iterator[Any] = (other - scores.pick(index) for other in others)
    odds = [np.exp(np.minimum(np.maximum(lead, -_SAFE_EXPONENT), _SAFE_EXPONENT)) for lead in leads]
    terms = raw.builder.join([raw.builder.constant(1), *odds])
    return 1 / terms.sum(axis=1, keepdims=True)


def _label(target: Target, scores: list[str], dialect: Dialect, may_be_missing: bool) -> Lines:
    """Write the choice that `choose_class` makes, giving the class itself and not its position."""
    labels, decision = list(map(dialect.label, target.classes)), target.decision
    if decision is None:
        return first_highest(scores, labels, dialect, may_be_missing)
    if len(scores) == 1:  # two classes share it
        scores = scores * 2
    score, winner = scores.pop(decision.winner), labels.pop(decision.winner)
    is_from_zero = decision.cut == -math.ulp(0)
    test = f">= {dialect.bound(0.0)}" if is_from_zero else f"> {dialect.bound(decision.cut)}"
    otherwise = between("ELSE ", first_highest(scores, labels, dialect, may_be_missing), "")
    return ["CASE", *indented([f"WHEN {score} {test} THEN {winner}", *otherwise]), "END"]


def count_copies(formulas: Sequence[Formula]) -> Counter[str]:
    """Count how often each name would be written out, if all were written into the last formula."""
    copies = Counter([formulas[-1].name])
    for formula in reversed(formulas):
        for name, count in count_placeholders(formula.lines).items():
            copies[name] += count * copies[formula.name]
    return copies


def written_out(formulas: Sequence[Formula]) -> Lines:
    """Write all the formulas into the last, which then needs no variables."""
    blocks: dict[str, Lines] = {}
    for formula in formulas:
        lines = filled(formula.lines, blocks)
        blocks[formula.name] = between("(", lines, ")") if len(lines) == 1 else lines
        if formula.is_boolean:
            blocks[formula.name] = between("(", lines, " = 1)")
    return lines
