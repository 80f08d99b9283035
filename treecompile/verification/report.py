"""What verification found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    target: str
    outcome: Literal["verified", "MISMATCH", "NOT RUN"]
    detail: str

    def __str__(self) -> str:
        return f"{self.target}: {self.outcome}. {self.detail}"


@dataclass(frozen=True)
class Report:
    checks: tuple[Check, ...]

    @property
    def ok(self) -> bool:
        """Whether all of the code ran and agreed with the model."""
        return not self.mismatched and not self.skipped

    @property
    def mismatched(self) -> list[str]:
        return [check.target for check in self.checks if check.outcome == "MISMATCH"]

    @property
    def skipped(self) -> list[str]:
        """The targets that could not be run here."""
        return [check.target for check in self.checks if check.outcome == "NOT RUN"]

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n".join(map(str, self.checks))
