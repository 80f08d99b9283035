"""Long names, categories and classes cut down to fit a picture, so that no two look alike."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import cast

from treecompile.ir import Label, Model

_LONGEST_NAME, _LONGEST_LABEL = 60, 30
_CONTEXT = 5  # characters to keep before the first that tells two texts apart


def abridged_model(model: Model) -> Model:
    """Give the same model with short texts. It must have no derived columns."""
    names = abridged(model.feature_names, _LONGEST_NAME)
    features = tuple(
        replace(feature, name=name, categories=abridged_labels(feature.categories))
        for feature, name in zip(model.features, names, strict=True)
    )
    names = abridged([target.name for target in model.output.targets], _LONGEST_NAME)
    targets = tuple(
        replace(target, name=name, classes=abridged_labels(target.classes))
        for target, name in zip(model.output.targets, names, strict=True)
    )
    return replace(model, features=features, output=replace(model.output, targets=targets))


def abridged(texts: Sequence[str], most: int) -> list[str]:
    """Cut distinct texts to `most` characters. Any that would then look alike stay whole."""
    if max(map(len, texts), default=0) <= most:
        return list(texts)
    n_shared = dict.fromkeys(texts, 0)  # of its first characters, with some other text
    for first, second in pairwise(sorted(texts)):
        differences = (at for at, char in enumerate(first) if char != second[at])
        length = next(differences, len(first))
        for text in first, second:
            n_shared[text] = max(n_shared[text], length)
    short = [_cut(text, n_shared[text], most) for text in texts]
    n_uses = Counter(short)
    return [each if n_uses[each] == 1 else text for each, text in zip(short, texts, strict=True)]


def abridged_labels(labels: tuple[Label, ...]) -> tuple[Label, ...]:
    """Shorten categories or classes, if they are text."""
    if not labels or not isinstance(labels[0], str):
        return labels
    return tuple(abridged(cast(Sequence[str], labels), _LONGEST_LABEL))


def _cut(text: str, n_shared: int, most: int) -> str:
    """Keep the start of a text, and either its end or the part where it differs from the others."""
    if len(text) <= most:
        return text
    third = most // 3
    if n_shared + _CONTEXT < 2 * third:
        return f"{text[: 2 * third - 1]}…{text[-third:]}"
    start = max(n_shared - _CONTEXT, third)
    if len(text) - start < 2 * third:
        return f"{text[:third]}…{text[1 - 2 * third :]}"
    return f"{text[:third]}…{text[start : start + 2 * third - 2]}…"
