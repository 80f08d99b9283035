"""The instruction sets for which vector code is printed. `templates/c/common/vectors.h` picks."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class InstructionSet:
    name: str
    bytes: int | str
    condition: str = "1"  # for the preprocessor
    target: str = ""  # as gcc and clang name it
    most_compared_cuts: int | str = 0  # a batch compares with so many, and searches among more

    def needing(self, target: str) -> "InstructionSet":
        return replace(self, target=target)


SCALAR = InstructionSet("one", 8)
BASE = InstructionSet("base", "BASE_BYTES", most_compared_cuts=1)
SSSE3 = InstructionSet("ssse3", 16, "X86_BITS >= 128", "ssse3")
AVX2 = InstructionSet("avx2", 32, "X86_BITS >= 256", "avx2", most_compared_cuts=11)
AVX512 = InstructionSet("avx512", 64, "X86_BITS >= 512", "avx512dq", most_compared_cuts=31)
