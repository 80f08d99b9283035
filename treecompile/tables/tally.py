"""A count, for each column, of the cells that were not categories just as the model knows them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from treecompile.tables.wording import count

_MOST_EXAMPLES = 3
_LONGEST_EXAMPLE = 60


@dataclass
class _Cells:
    n_cells: int = 0
    examples: dict[str, None] = field(default_factory=dict)  # in order of first use

    def add(self, n_cells: int, examples: Iterable[str]) -> None:
        self.n_cells += n_cells
        for example in islice(examples, _MOST_EXAMPLES):
            if len(self.examples) < _MOST_EXAMPLES:
                is_long = len(example) > _LONGEST_EXAMPLE
                self.examples[f"{example[:_LONGEST_EXAMPLE]}..." if is_long else example] = None


@dataclass
class Tally:
    unseen: dict[str, _Cells] = field(default_factory=dict)
    respelled: dict[str, _Cells] = field(default_factory=dict)

    def add_unseen(self, name: str, n_cells: int, examples: Iterable[str]) -> None:
        if n_cells:
            self.unseen.setdefault(name, _Cells()).add(n_cells, examples)

    def add_respelled(self, name: str, n_cells: int, examples: Iterable[str]) -> None:
        self.respelled.setdefault(name, _Cells()).add(n_cells, examples)

    def add(self, later: "Tally") -> None:
        for name, cells in later.unseen.items():
            self.add_unseen(name, cells.n_cells, cells.examples)
        for name, cells in later.respelled.items():
            self.add_respelled(name, cells.n_cells, cells.examples)

    def notes(self) -> list[str]:
        """Write a line for each column and each of the two kinds of cell."""
        kinds = [
            (self.respelled, "In {!r}, read {} as a known category: {}."),
            (self.unseen, "In {!r}, the model never saw the value of {}, such as {}."),
        ]
        return [
            sentence.format(name, count(cells.n_cells, "cell"), ", ".join(cells.examples))
            for by_name, sentence in kinds
            for name, cells in by_name.items()
        ]
