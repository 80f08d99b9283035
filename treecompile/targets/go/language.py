"""Go's syntax, and how the go command builds it."""

from collections.abc import Sequence

from treecompile.errors import Unavailable, option, require
from treecompile.ir import Model
from treecompile.lowering.formulas import Binding, Spelling, call
from treecompile.targets.go.spacing import spaced
from treecompile.targets.portable.interface import Field
from treecompile.targets.portable.language import Language, Unit, check_package
from treecompile.targets.portable.options import PackageOptions
from treecompile.targets.portable.running.tools import Workshop
from treecompile.targets.portable.writing.syntax import (
    BRACE_SPELLINGS,
    SIGNED_EXCESS,
    BitmapSyntax,
    Kind,
    Syntax,
    calls,
    camel_case,
    escaped,
    number_literal,
    pascal_case,
    word_set,
)

_KEYWORDS = word_set("""
    break case chan const continue default defer else fallthrough for func go goto if import
    interface map package range return select struct switch type var
""")
# Go builds a file whose name ends in one of these only for that system, or only in tests.
_FILE_ENDINGS = word_set("""
    test aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9
    solaris wasip1 windows zos 386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle
    mips64 mips64le mips64p32 mips64p32le ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64
    wasm
""")
_NAMES = word_set("""
    Row Features Classes Predict PredictProba PredictRaw PredictBatch Category Ptr ErrRefused
    ParseRow CallEverything TestGeneratedCode
""")
_IN_JSON_NAMES = "!#$%&()*+-./:;<=>?@[]^_{|}~ "
_TYPES: dict[Kind, str] = {"number": "float64", "index": "int", "word": "uint64", "boolean": "bool"}
# The go command must fetch nothing, and heed no workspace of the user's.
_VARIABLES = {"GOTOOLCHAIN": "local", "GOWORK": "off", "GOFLAGS": "-buildvcs=false"}


def _rounded(sign: str) -> Spelling:
    """Without the conversion, Go may fuse a product with a sum, and round only once."""
    return Spelling(f"float64({{0}} {sign} {{1}})", Binding.ATOM, (Binding.PRODUCT, Binding.SIGN))


SYNTAX = Syntax(
    title="Go",
    spellings={
        **BRACE_SPELLINGS,
        **calls(
            "math.%s({0})", "Sqrt Floor Ceil Trunc Exp2 Expm1 Cbrt Log1p Sin Cos Tan Tanh IsNaN"
        ),
        **calls("math.%s({0})", "", rint="RoundToEven", absolute="Abs"),
        **calls("math.%s({0})", "", arctan="Atan", arcsinh="Asinh"),
        "fmod": call("math.Mod({0}, {1})"),
        # The library's own are wrong at the ends of their ranges, on amd64.
        "exp": call("exponential({0})", "exponential"),
        "log": call("logarithm({0})", "logarithm"),
        "power": call("raisedTo({0}, {1})", "raisedTo"),
        **calls("%s({0}, {1})", "", minimum="min", maximum="max"),
        "multiply": _rounded("*"),
        "divide": _rounded("/"),  # which becomes a product if it is by a power of two
        "float32": call("float64(float32({0}))"),
        "where": call("choose({0}, {1}, {2})", "choose"),
        "if_below": Spelling("int(int64(math.Float64bits({0} - {1})) >> 63) & {2}", Binding.CHOICE),
        "top_bits": call("int(int64(math.Float64bits({0} - {1})) >> 33)"),
        "excess": SIGNED_EXCESS,
        "trailing_zeros": call("bits.TrailingZeros64({0})", "math/bits"),
        **calls("%s({0})", "", word_to_index="int", number_to_index="int", load_index="int"),
        **calls("%s({0})", "", index_to_number="float64", load_byte="int", store_index="int32"),
    },
    number=number_literal("math.NaN()", "math.Inf(1)", "math.Copysign(0, -1)"),
    string=lambda text: escaped(text, lambda char: f"\\U{ord(char):08x}"),
    word=lambda value: f"uint64({hex(value) if value > 255 else value})",
    types=_TYPES,
    element_types=_TYPES | {"index": "int32", "byte": "byte", "bitmap": "[8]uint64"},
    label_types={"text": "string", "integer": "int64", "number": "float64", "boolean": "bool"},
    list_brackets=("[]{type}{{", "}"),
    public_case=pascal_case,
    public_function_case=pascal_case,
    constant_case=camel_case,
    function_case=camel_case,
    reserved=_NAMES,
    indent="\t",
    terminator="",
    has_one_line_ifs=False,
    tidied=spaced,
    function="func {name}({parameters}) {type}",
    procedure="func {name}({parameters})",
    parameter="{name} {type}",
    readable_array="{name} []{type}",
    writable_array="{name} []{type}",
    let="{name} := {value}",
    variable="{name} := {value}",
    condition="if {test}",
    repeat="for {test}",
    counted_loop="for step := 0; step < {count}; step++",
    loop="for {name} := {start}; {name} < {stop}; {name}++",
    stepped_loop="for {name} := {start}; {name} < {stop}; {name} += {step}",
    small_scratch="{name} := make([]{type}, {length})",
    large_scratch="{name} := make([]{type}, {length})",
    bitmaps=BitmapSyntax(
        space="{name} := make([][8]uint64, {count})", bitmap="{name} := &{element}"
    ),
    store_word="binary.LittleEndian.PutUint64({array}[{start}:], {word})",
    # With its capacity fixed too, a slice costs Go fewer instructions.
    readable_window="{name} := {array}[{start} : {stop} : {stop}]",
    writable_window="{name} := {array}[{start} : {stop} : {stop}]",
)


class Go(Language[PackageOptions]):
    name = "go"
    suffix = "go"
    syntax = SYNTAX
    program = "go"
    remedy = "Install Go 1.21 or later (from go.dev/dl)."
    engine = "built with go"

    def check(self, model: Model, options: PackageOptions) -> None:
        check_package(self.package(options), _KEYWORDS, "Go", dotted=False)
        _, mark, ending = options.name.rpartition("_")
        require(
            not (mark and ending in _FILE_ENDINGS),
            f"Go would leave {options.name}.go out of most builds, because it ends in _{ending}. "
            f"Choose another {option('name')}.",
        )

    @staticmethod
    def package(options: PackageOptions) -> str:
        return options.name.lower() if options.package is None else options.package

    @staticmethod
    def json_name(field: Field) -> str:
        """Give the feature's own name if encoding/json allows it in a tag, or else the field's."""
        name = field.feature.name
        is_allowed = all(c.isalpha() or c.isdecimal() or c in _IN_JSON_NAMES for c in name)
        return name if is_allowed and name not in ("", "-") else field.member

    def build(self, workshop: Workshop, units: Sequence[Unit[PackageOptions]]) -> list[str]:
        go, folders = workshop.find("go"), []
        for k, unit in enumerate(units):
            package = unit.declared("package") or "missing"
            calls_file = self.render_for("calls", unit.model, unit.options, package=package)
            # A main package cannot be imported, so it shares the driver's folder.
            folders.append("" if package == "main" else f"model{k}")
            files = {**unit.files, "treecompile-calls.go": calls_file}
            workshop.write({f"./{folders[k]}/{name}": text for name, text in files.items()})
        driver = self.render("driver", folders=folders)
        workshop.write({"go.mod": "module driver\n\ngo 1.21\n", "treecompile-driver.go": driver})
        host = workshop.run(go, "env", "GOHOSTOS", "GOHOSTARCH", **_VARIABLES).split()
        if len(host) != 2:
            raise Unavailable(f"go does not say what machine this is. {workshop.remedy}")
        machine = {"GOOS": host[0], "GOARCH": host[1], "CGO_ENABLED": "0"}
        workshop.run(go, "build", "-o", "driver.exe", ".", **_VARIABLES, **machine)
        return [str(workshop.folder / "driver.exe")]
