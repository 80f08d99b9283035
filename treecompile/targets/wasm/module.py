"""Builds a model's C as a WebAssembly module that imports nothing."""

from dataclasses import dataclass
from hashlib import sha256

from treecompile.errors import option
from treecompile.ir import Model
from treecompile.lowering.layouts.ranked.slices import BLOCK_ROWS
from treecompile.stamp import BLANK_BINARY_STAMP
from treecompile.targets.c.emit import emit_c
from treecompile.targets.c.options import COptions
from treecompile.templating import render
from treecompile.toolchain.compiler import cross_compiler

_MOST_CELLS = 2**22  # of the rows and results that the module holds at once: 32 MB
_FLAGS = (
    *("-O2", "-s", "-mexec-model=reactor"),
    "-Wl,-z,stack-size=131072",  # generated C keeps within half of this
    # Only what every engine with vectors has, whatever the compiler's defaults become.
    "-mcpu=mvp+simd128+bulk_memory+nontrapping_fptoint+sign_ext",
)
_CUSTOM_SECTION = 0


@dataclass(frozen=True)
class Module:
    content: bytes
    rows_at_once: int
    fingerprint: int  # by which the loader knows its own module, and not an earlier model's


def build_module(model: Model, layout: str) -> Module:
    zig = cross_compiler("wasm32-wasi", option("target", "wasm"))
    files = emit_c(model, COptions(layout=layout))
    width = len(model.features) + max(model.output.n_outputs, model.output.n_raw)
    rows_at_once = max(min(_MOST_CELLS // width, BLOCK_ROWS), 1)
    fingerprint = int(sha256(repr((files, rows_at_once)).encode()).hexdigest()[:12], 16)
    exports = render("wasm/exports.c.j2", rows_at_once=rows_at_once, fingerprint=fingerprint)
    with zig.built({**files, "exports.c": exports}, [*_FLAGS, "-o", "module.wasm"]) as folder:
        content = (folder / "module.wasm").read_bytes()
    return Module(content + _stamp_section(), rows_at_once, fingerprint)


def _stamp_section() -> bytes:
    """Make a custom section, which engines ignore. Its lengths are below 128, so one byte each."""
    name = b"stamp"
    payload = bytes([len(name)]) + name + BLANK_BINARY_STAMP
    return bytes([_CUSTOM_SECTION, len(payload)]) + payload
