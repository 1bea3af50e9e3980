"""The lines that NumPy shares with the libraries that follow it."""

from memspace.base import strided
from memspace.base.adapter import Adapter
from memspace.base.arrays import Array, index_at


class LikeNumPy(Adapter):
    types = strided.NUMPY_DTYPES
    slices_by_put = True

    def dtype_of(self, type: str) -> str:
        return f"np.{strided.NUMPY_NAMES[type]}"

    def byte_strides(self, x: Array) -> str:
        return f"{x}.strides"

    def operand(self, x: Array, beside: Array) -> str | None:
        """As a subscript of `beside`, or as what is assigned to one."""
        return x.name

    def subscript(self, x: Array, at: Array, axis: int) -> str | None:
        return (index := self.operand(at, x)) and f"{x}[{index_at(index, axis)}]"

    def take_via_index(self, x: Array, at: Array, axis: int) -> str | None:
        return self.subscript(x, at, axis)

    def gather_via_assign(
        self, x: Array, y: Array, at: Array, axis: int, convert: bool
    ) -> str | None:
        taken = self.subscript(x, at, axis)
        values = taken and self.operand(Array(taken, x.type, y.dims, x.space, x.host), y)
        return values and f"{y}[...] = {values}"

    def scatter_via_assign(
        self, x: Array, y: Array, at: Array, axis: int, convert: bool
    ) -> str | None:
        target, values = self.subscript(y, at, axis), self.operand(x, y)
        return target and values and f"{target} = {values}"

    def fill_at_via_assign(self, x: Array, value: str, at: Array, axis: int) -> str | None:
        return (target := self.subscript(x, at, axis)) and f"{target} = {value}"

    def select(self, x: Array, index: str) -> str:
        return f"{x}[{index}]"

    def transpose(self, x: Array, axes: tuple[int, ...]) -> str:
        return f"{x}.transpose({axes})"

    def retype(self, x: Array, type: str) -> str:
        return f"{x}.view({self.dtype_of(type)})"

    def complex_part(self, x: Array, part: str) -> str:
        return f"{x}.{part}"

    def export(self, x: Array) -> str:
        return f"{x}"
