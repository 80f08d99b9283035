"""What the cells of a text file mean, to `predict` and to the generated Python script alike."""

import re
import unicodedata

# Missing in a column of any kind.
ALWAYS_MISSING = frozenset(["", "?"])
# Missing among numbers and booleans. Among text they may be categories: NA is North America.
MISSING_WORDS = frozenset(
    spelling
    for word in ("NA", "N/A", "#N/A", "NaN", "<NA>", "Null", "None", r"\N")
    for spelling in (word, word.lower(), word.upper())
)
BOOLEANS = {"true": True, "false": False}  # in any letter case
# Text to us, but how a spreadsheet may display or export its booleans.
TRUTH_PAIRS = [
    set(pair.split("/"))
    for pair in (
        "true/false", "yes/no", "wahr/falsch", "vrai/faux", "verdadero/falso", "verdadeiro/falso",
        "vero/falso", "waar/onwaar",
    )
]  # fmt: skip
# A number as a program writes it, with no unit and no thousands.
# Without (?a), a Turkish dotless i would match too.
PLAIN_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|(?a:inf(inity)?))", re.I)
PADDED_NUMBER = re.compile(r"-?0[0-9]+")


def spells_a_number(text: str) -> bool:
    """Tell whether a column of numbers would take the text, as it does true and false."""
    return bool(PLAIN_NUMBER.fullmatch(text.strip())) or text.lower() in BOOLEANS


def folded(text: str) -> str:
    """The text without its differences of letter case, Unicode form and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
