"""One class for Java 11 and later."""

from __future__ import annotations

from typing import TYPE_CHECKING

from treecompile.targets.portable.backend import PortableBackend
from treecompile.targets.portable.options import PackageOptions

if TYPE_CHECKING:
    from treecompile.targets.portable.language import Language


class JavaBackend(PortableBackend[PackageOptions]):
    name = "java"
    options = PackageOptions

    def file_names(self, options: PackageOptions) -> list[str]:
        return [f"{options.class_name}.java"]

    def check_file(self, options: PackageOptions) -> str:
        return f"{options.class_name}Test.java"

    def language(self) -> Language[PackageOptions]:
        from treecompile.targets.java.language import Java

        return Java()
