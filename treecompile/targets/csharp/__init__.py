"""One class for C# 10 and .NET 6, and later."""

from __future__ import annotations

from typing import TYPE_CHECKING

from treecompile.targets.portable.backend import PortableBackend
from treecompile.targets.portable.options import PackageOptions

if TYPE_CHECKING:
    from treecompile.targets.portable.language import Language


class CSharpBackend(PortableBackend[PackageOptions]):
    name = "csharp"
    options = PackageOptions
    has_typed_booleans = True

    def file_names(self, options: PackageOptions) -> list[str]:
        return [f"{options.class_name}.cs"]

    def check_file(self, options: PackageOptions) -> str:
        return f"{options.class_name}Tests.cs"

    def language(self) -> Language[PackageOptions]:
        from treecompile.targets.csharp.language import CSharp

        return CSharp()
