"""How the leaves of the trees add up to the raw scores, in words."""

from collections.abc import Sequence

from treecompile.formatting import legible
from treecompile.ir import Output
from treecompile.ir.program.steps import Complement, Function
from treecompile.showing.words.rounding import figure

_MOST_NUMBERS = 5


def score_names(output: Output) -> list[str]:
    """Say what each raw score is for, such as `species = Adelie`, or else number them."""
    if output.has_members:
        return [f"raw score {k:,} of {output.n_raw:,}" for k in range(1, output.n_raw + 1)]
    return [
        legible(f"{target.name} = {label}" if target.classes else target.name)
        for target in output.targets
        for label in target.classes[-target.n_raw :] or [""]
    ]


def sum_formula(output: Output, scores: slice) -> str | None:
    """Write how some raw scores come from the leaves, unless they are just their sum."""
    formula = leaves = "the leaves of all trees"
    if any(output.start[scores]):
        formula = f"{_numbers(output.start[scores])} + {formula}"
    if scaling := scaling_words(output):
        formula = f"({formula}) {scaling}"
    if any(output.bias[scores]):
        formula = f"{formula} + {_numbers(output.bias[scores])}"
    return None if formula == leaves else f"Raw score = {formula}"


def scaling_words(output: Output) -> str:
    """Write what a sum is divided and multiplied by, such as `/ 100`. It is empty for neither."""
    steps = ("/", output.divisor), ("*", output.scale)
    return " ".join(f"{operator} {figure(by)}" for operator, by in steps if by != 1)


def steps_in_words(output: Output) -> str:
    """Name what turns the raw scores into the prediction."""
    if output.has_members:
        return "the combining of the model's members"
    steps = {step for target in output.targets for step in target.steps} - {Complement()}
    if len(steps) == 1 and isinstance(step := steps.pop(), Function):
        return f"the {step.name.replace('_', ' ')} function"
    return "the model's link or calibration"


def _numbers(numbers: Sequence[float]) -> str:
    if len(numbers) == 1:
        return figure(numbers[0])
    more = ", ..." if len(numbers) > _MOST_NUMBERS else ""
    return f"({', '.join(map(figure, numbers[:_MOST_NUMBERS]))}{more})"
