"""Adds the values of a leaf to the sums."""

from dataclasses import dataclass

from treecompile.lowering.layouts.leaves import Leaves
from treecompile.targets.portable.writing.code import Code
from treecompile.targets.portable.writing.expressions import Array, Expression


@dataclass(frozen=True)
class Place:
    """Where something starts in an array."""

    array: Array
    start: Expression | int = 0

    @property
    def parts(self) -> list[Expression | Array]:
        """The variables to pass to a function that takes this place."""
        return [self.array, self.start] if isinstance(self.start, Expression) else [self.array]


class LeafAdder:
    def __init__(self, code: Code, leaves: Leaves, is_packed: bool) -> None:
        self._code = code
        self._leaves = leaves
        self._is_packed = is_packed  # or else the values are listed for people to read
        self._is_defined = False
        # Whether each leaf is one number, which stands at the leaf's own position in `values`.
        self.is_plain = leaves.kind == "dense" and leaves.stride == 1 and not leaves.is_shared
        self.reads_row = leaves.kind == "linear"

    @property
    def values(self) -> Array:
        return self._array("leaf_values")

    def add(self, leaf: Expression, row: Place | None, sums: Place) -> None:
        """Add a leaf, which is given by its position among all leaves. Linear ones read the row."""
        code = self._code
        if self.is_plain:
            sums.array[sums.start] += self.values[leaf]
            return
        inputs: list[Expression | Array] = [leaf, code.literal(sums.start, "index")]
        if self.reads_row:
            assert row is not None
            inputs += [row.array, code.literal(row.start, "index")]
        code.run("add_leaf", *inputs, sums.array)
        if not self._is_defined:
            self._is_defined = True
            self._define()

    def _array(self, name: str) -> Array:
        numbers = self._leaves.arrays[name]
        if numbers.dtype.kind != "f":
            return self._code.table(name, numbers, "index")
        if self._is_packed:
            return self._code.table(name, numbers, "number")
        return self._code.listed(name, numbers)

    def _define(self) -> None:
        code, kind = self._code, self._leaves.kind
        leaf, first, start = (code.value(name, "index") for name in ("leaf", "first", "start"))
        cells, sums = code.array("cells"), code.array("sums")
        reads: list[Expression | Array] = [leaf, first]
        doc = "Adds the values of a leaf to the sums from `first` on."
        if self.reads_row:
            reads += [cells, start]
            doc = "Adds a leaf's linear model of the row at `start`, or with a gap its plain value."
        with code.function("add_leaf", doc, reads, [sums]):
            own = (
                code.let("own", self._array("row_of_leaf")[leaf])
                if self._leaves.is_shared
                else leaf
            )
            if kind == "linear":
                sums[first] += self._linear_value(own, cells, start)
            elif kind == "sparse":
                starts = self._array("cell_starts")
                with code.loop("cell", starts[own], starts[own + 1]) as cell:
                    score = code.let("score", first + self._array("cell_scores")[cell])
                    sums[score] += self._array("cell_values")[cell]
            elif not self._is_packed:
                with code.loop("k", 0, self._leaves.stride) as k:
                    sums[first + k] += self.values[own * self._leaves.stride + k]
            else:
                width = self._leaves.stride
                source = code.window("source", self.values, own * width, width)
                target = code.window("target", sums, first, width, writes=True)
                with code.loop("k", 0, width) as k:
                    target[k] += source[k]

    def _linear_value(self, own: Expression, cells: Array, start: Expression) -> Expression:
        code, starts = self._code, self._array("linear_starts")
        total = code.variable("total", self._array("linear_constants")[own])
        n_gaps = code.variable("n_gaps", 0)
        with code.loop("term", starts[own], starts[own + 1]) as term:
            x = code.let("x", cells[start + self._array("linear_features")[term]])
            code.assign(total, total + self._array("linear_coefficients")[term] * x)
            code.assign(n_gaps, code.choice(code.is_missing(x), n_gaps + 1, n_gaps))
        return code.choice(n_gaps > 0, self.values[own], total)
