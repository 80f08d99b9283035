"""The options of a wheel."""

import keyword
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from treecompile.errors import option, require
from treecompile.targets.options import Options, declared, explain_option, layout_option
from treecompile.targets.wheel.platforms import (
    PLATFORMS,
    PYTHON_TAGS,
    Platform,
    platform_named,
    this_machine,
)

# The normal form of PEP 440, which is the only one that a wheel's name may have.
_NUMBER = "(0|[1-9][0-9]*)"
_LOCAL_PART = rf"({_NUMBER}|[a-z0-9]*[a-z][a-z0-9]*)"
_VERSION = re.compile(
    rf"{_NUMBER}(\.{_NUMBER})*((a|b|rc){_NUMBER})?(\.post{_NUMBER})?(\.dev{_NUMBER})?"
    rf"(\+{_LOCAL_PART}(\.{_LOCAL_PART})*)?"
)


@dataclass(frozen=True)
class WheelOptions(Options):
    # Python would import its own module, and never one that is installed under the same name.
    TAKEN_NAMES = sys.stdlib_module_names

    layout: str = layout_option()
    explain: bool = explain_option()
    platform: str | Sequence[str] = declared(
        (),
        f"What to build for: {', '.join(PLATFORMS)}. May repeat. [default: this machine]",
        metavar="NAME",
        repeats=True,
    )
    wheel_version: str = declared("1.0", "Its version for pip. [default: 1.0]", metavar="VERSION")

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            not keyword.iskeyword(self.name),
            f"The name {self.name!r} is a keyword, which Python cannot import. Choose another.",
        )
        require(
            isinstance(self.wheel_version, str) and _VERSION.fullmatch(self.wheel_version),
            f"{option('wheel_version', self.wheel_version)} is no version in pip's own spelling. "
            "Write it as '2', '1.4.1', '2025.3.7' or '1.0+run42', with no leading zeros.",
        )

    @property
    def platform_names(self) -> list[str]:
        """The usual name of each platform that was asked for."""
        given = self.platform if isinstance(self.platform, list | tuple) else [self.platform]
        return list(dict.fromkeys(platform_named(name).name for name in given))

    @property
    def built_for(self) -> Platform:
        """The platform of one build, which has at most one name."""
        return PLATFORMS[self.platform_names[0]] if self.platform_names else this_machine()

    @property
    def distribution(self) -> str:
        """The name as pip normalises it."""
        return re.sub("_+", "_", self.name.lower()).rstrip("_")

    @property
    def file_name(self) -> str:
        tags = ".".join(sorted(self.built_for.tags))
        return f"{self.distribution}-{self.wheel_version}-{PYTHON_TAGS}-{tags}.whl"
