"""Gathers the files of a wheel."""

from treecompile.ir import Model
from treecompile.stamp import stamped_text
from treecompile.targets.wheel.archive import wheel_bytes
from treecompile.targets.wheel.extension import build_extension
from treecompile.targets.wheel.options import WheelOptions
from treecompile.targets.wheel.package import package_source
from treecompile.targets.wheel.platforms import PYTHON_TAGS
from treecompile.templating import render


def emit_wheel(model: Model, options: WheelOptions) -> bytes:
    name, platform = options.name, options.built_for
    dist_info = f"{options.distribution}-{options.wheel_version}.dist-info"
    values = {"options": options, "platform": platform, "python_tags": PYTHON_TAGS}
    files: dict[str, str | bytes] = {
        f"{name}/__init__.py": stamped_text(package_source(model, options), model.family),
        f"{name}/__main__.py": "from . import _main\n\n_main()\n",
        f"{name}/_native{platform.extension_suffix}": build_extension(model, options),
        f"{name}/py.typed": "",
        f"{dist_info}/METADATA": render("wheel/METADATA.j2", **values),
        f"{dist_info}/WHEEL": render("wheel/WHEEL.j2", **values),
    }
    return wheel_bytes(files, f"{dist_info}/RECORD")
