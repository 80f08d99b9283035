"""Values and names in C's spelling."""

import re
from dataclasses import dataclass

from treecompile.formatting import shown
from treecompile.ir import Label, Model
from treecompile.lowering.identifiers import Names, words

_OWN_MACROS = ("N_FEATURES", "N_OUTPUTS", "N_RAW", "N_TARGETS")


@dataclass(frozen=True)
class Enumerator:
    name: str
    comment: str


@dataclass(frozen=True)
class Enums:
    features: list[Enumerator]
    categories: dict[int, list[Enumerator]]  # for each feature with text categories
    classes: list[Enumerator]  # of every target, one after another


def name_enums(model: Model, prefix: str) -> Enums:
    names = Names(f"{prefix}_{macro}" for macro in _OWN_MACROS)

    def enumerator(group: str, label: Label, index: int) -> Enumerator:
        own = words(re.sub(r"^-(?=\d)", "minus ", str(label))) or index
        return Enumerator(names.claim(f"{prefix}_{group}_{own}".upper()), comment(shown(label)))

    features = [enumerator("feature", name, i) for i, name in enumerate(model.feature_names)]
    targets = model.output.targets
    classes = [
        enumerator(f"class_{words(target.name) or t}" if len(targets) > 1 else "class", label, i)
        for t, target in enumerate(targets)
        for i, label in enumerate(target.classes)
    ]
    categories = {
        index: [
            enumerator(words(feature.name) or f"feature_{index}", label, code)
            for code, label in enumerate(feature.categories)
        ]
        for index, feature in enumerate(model.features)
        if feature.is_text
    }
    return Enums(features, categories, classes)


def string(label: Label) -> str:
    """A literal in plain ASCII, so that it means UTF-8 under any compiler's source encoding."""
    data = str(label).encode()
    chars = (chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in data)
    return f'"{"".join(chars)}"'


def comment(text: str) -> str:
    """Text that can neither end a block comment, nor open one, nor form a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text)
