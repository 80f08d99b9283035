"""Tables that stay in flash on an AVR, whose code and data are in separate memories."""

from collections.abc import Sequence
from dataclasses import dataclass

from treecompile.targets.c.constants import Constant

_LARGEST_AVR_TABLE = 2**15 - 1
_MOST_AVR_TABLE_BYTES = 60_000  # pointers reach 64 KB, and the program has tables of its own


@dataclass(frozen=True)
class Flash:
    """Spells the reads of the tables, through the macros of `templates/c/common/flash.h`."""

    is_used: bool

    def integer(self, item: str) -> str:
        return f"READ({item})" if self.is_used else item

    def real(self, item: str) -> str:
        return f"READ_FLOAT({item})" if self.is_used else item

    @property
    def mark(self) -> str:
        return " IN_FLASH" if self.is_used else ""


def avr_can_address(constants: Sequence[Constant]) -> bool:
    sizes = [constant.items.nbytes for constant in constants]
    return max(sizes, default=0) < _LARGEST_AVR_TABLE and sum(sizes) <= _MOST_AVR_TABLE_BYTES
