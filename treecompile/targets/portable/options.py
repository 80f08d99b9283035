"""The options of the five languages."""

from dataclasses import dataclass
from typing import TypeVar

from treecompile.targets.options import DEFAULT_NAME, Options, declared, layout_option


@dataclass(frozen=True)
class PortableOptions(Options):
    layout: str = layout_option()

    @property
    def class_name(self) -> str:
        """The name of the class, in a language that needs one: `churn_v2` gives `ChurnV2`."""
        if self.name == DEFAULT_NAME:
            return "Model"
        return "".join(word[:1].upper() + word[1:] for word in self.name.split("_"))


@dataclass(frozen=True)
class PackageOptions(PortableOptions):
    package: str | None = declared(
        None, "The Go or Java package, or the C# namespace.", metavar="NAME"
    )


OwnOptions = TypeVar("OwnOptions", bound=PortableOptions)
