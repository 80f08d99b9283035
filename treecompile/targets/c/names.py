"""The user's names and text, as C's enums, strings and comments."""

import re
from dataclasses import dataclass
from functools import cached_property

from treecompile.errors import require
from treecompile.formatting import shown
from treecompile.ir import Label, Model
from treecompile.lowering.identifiers import Names, words

_OWN_MACROS = ("N_FEATURES", "N_COLUMNS", "N_OUTPUTS", "N_RAW", "N_TARGETS")
_LONGEST_C99_STRING = 4095
_MOST_COMPARED_TEXTS = 32  # one by one; more are searched
_MOST_COMPARED_OF_A_FEATURE = 8


@dataclass(frozen=True)
class Enumerator:
    name: str
    comment: str


@dataclass(frozen=True)
class Enums:
    features: list[Enumerator]
    derived: list[Enumerator]
    categories: dict[int, list[Enumerator]]  # for each feature with text categories
    classes: list[Enumerator]  # of every target, one after another

    @cached_property
    def columns(self) -> list[Enumerator]:
        return self.features + self.derived


@dataclass(frozen=True)
class TextFeature:
    name: str  # of its enumerator
    trims: bool
    codes: list[tuple[str, str]]  # each text and its enumerator, in the order of their UTF-8 bytes


@dataclass(frozen=True)
class Texts:
    """What `model_category` looks text up in."""

    features: list[TextFeature]
    has_long_ones: bool  # among the categories or the classes, past what C99 promises

    @property
    def are_few(self) -> bool:
        counts = [len(feature.codes) for feature in self.features]
        return (
            0 < sum(counts) <= _MOST_COMPARED_TEXTS and max(counts) <= _MOST_COMPARED_OF_A_FEATURE
        )

    @property
    def trimmed(self) -> list[TextFeature]:
        return [feature for feature in self.features if feature.trims]

    @property
    def any_exact(self) -> bool:
        return len(self.trimmed) < len(self.features)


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
    derived = [enumerator("column", c.name, i) for i, c in enumerate(model.derived.columns)]
    return Enums(features, derived, categories, classes)


def name_texts(model: Model, enums: Enums) -> Texts:
    features = []
    for index, members in enums.categories.items():
        feature = model.features[index]
        # Code points sort as their UTF-8 bytes do.
        codes = sorted(zip(map(str, feature.categories), (m.name for m in members), strict=True))
        features.append(TextFeature(enums.features[index].name, feature.trims, codes))
    texts = [text for feature in features for text, _ in feature.codes]
    texts += [str(label) for target in model.output.targets for label in target.classes]
    for text in texts:
        require("\0" not in text, f"{text!r} holds a null character, which ends a string in C.")
    return Texts(features, any(len(text.encode()) > _LONGEST_C99_STRING for text in texts))


def string(label: Label) -> str:
    """Spell a literal in ASCII, so that it means UTF-8 under any compiler's source encoding."""
    data = str(label).encode()
    chars = (chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in data)
    return f'"{"".join(chars)}"'


def comment(text: str) -> str:
    """Break up whatever could end a block comment, open one, or form a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text)
