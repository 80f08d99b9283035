"""One file for Go 1.21 and later."""

from __future__ import annotations

from typing import TYPE_CHECKING

from treecompile.targets.portable.backend import PortableBackend
from treecompile.targets.portable.options import PackageOptions

if TYPE_CHECKING:
    from treecompile.targets.portable.language import Language


class GoBackend(PortableBackend[PackageOptions]):
    name = "go"
    options = PackageOptions
    has_typed_booleans = True

    def file_names(self, options: PackageOptions) -> list[str]:
        return [f"{options.name}.go"]

    def check_file(self, options: PackageOptions) -> str:
        return f"{options.name}_test.go"

    def language(self) -> Language[PackageOptions]:
        from treecompile.targets.go.language import Go

        return Go()
