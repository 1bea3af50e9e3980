"""NumPy: one space, in which a buffer is an array like the caller's own."""

from collections.abc import Sequence

from memspace.base import COPY, Adapter, Array, Layout, Window, host_lines, strided
from memspace.base.arrays import shape_source
from memspace.base.host import Json

ASSIGNMENTS = ("copyto", "assign", "copyto_where")


class NumPy(Adapter):
    library, title, oldest = "numpy", "NumPy", (2, 0)
    imports = "import types"
    setup = '''
class Borrowed(types.SimpleNamespace):
    """Lends memory that it does not hold, through the array interface."""
'''
    types = strided.NUMPY_DTYPES
    declared = strided.declared("negative-strides", "misaligned", "huge")
    slices_by_put = copies_host_arrays = True
    retired = ("empty",)

    def start(self) -> None:
        self.takes_copy = strided.release_of("numpy") >= (2, 1)  # in reshape
        self.undeclared = strided.lacks_of_numpy_2_0() | {
            "compute": strided.not_computed(self.types)
        }

    def usual(self, op: str, request: Json) -> Sequence[str]:
        if op in ("put", "slice"):
            plain = ["array", "asarray_c", "asarray_f", "copy", "reshape"][: 4 + self.takes_copy]
            return ["empty"] if "layout" in request else plain
        return {"copy": ASSIGNMENTS, "fill": ("fill", "assign")}.get(op, ())

    def dtype_of(self, type: str) -> str:
        return f"np.{strided.NUMPY_NAMES[type]}"

    def address(self, x: Array) -> str:
        return f"{x}.ctypes.data"

    def byte_strides(self, x: Array) -> str:
        return f"{x}.strides"

    def borrowed(self, x: Array) -> str:
        return f"{x}.base"

    def read(self, x: Array) -> str:
        return f"{x}"

    def alloc(self, type: str, dims: tuple[int, ...], layout: Layout | None) -> str:
        if not layout or layout.row_major:
            return f"np.empty({shape_source(dims)}, {self.dtype_of(type)})"
        if layout.column_major:
            return f'np.empty({dims}, {self.dtype_of(type)}, order="F")'
        dense = tuple(dims[axis] for axis in layout.order)
        return f"np.empty({dense}, {self.dtype_of(type)}).transpose({layout.inverse})"

    def put_via_array(self, x: Array, mode: str, layout: Layout | None) -> str:
        if not layout:
            return f"np.array({x}, copy={COPY[mode]})"
        if layout.row_major or layout.column_major:
            return f'np.array({x}, order="{"C" if layout.row_major else "F"}", copy={COPY[mode]})'
        dense = f'np.array({x}.transpose({layout.order}), order="C", copy={COPY[mode]})'
        return f"{dense}.transpose({layout.inverse})"

    def put_via_asarray_c(self, x: Array, mode: str, layout: Layout | None) -> str | None:
        fits = not layout or layout.row_major
        return f'np.asarray({x}, order="C", copy={COPY[mode]})' if fits else None

    def put_via_asarray_f(self, x: Array, mode: str, layout: Layout | None) -> str | None:
        fits = not layout or layout.column_major
        return f'np.asarray({x}, order="F", copy={COPY[mode]})' if fits else None

    def put_via_copy(self, x: Array, mode: str) -> str:
        return f"{x}.copy()" if mode == "copy" else f"np.asarray({x}, copy={COPY[mode]})"

    def put_via_reshape(self, x: Array, mode: str) -> str | None:
        return f"np.reshape({x}, {x.dims}, copy={COPY[mode]})" if self.takes_copy else None

    def put_via_astype(self, x: Array, mode: str) -> str | None:
        return None if mode == "alias" else f"{x}.astype({x}.dtype, copy={mode == 'copy'})"

    def put_via_empty(self, x: Array, mode: str, layout: Layout) -> str | None:
        assign = getattr(self, f"copy_via_{ASSIGNMENTS[self.schedule % len(ASSIGNMENTS)]}")
        made = Array(self.result, x.type, x.dims, x.space)
        lines = f"{made} = {self.alloc(x.type, x.dims, layout)}\n{assign(x, made, None, None)}"
        return None if mode == "alias" else lines

    def copy_via_copyto(
        self, x: Array, y: Array, source_window: Window | None, target_window: Window | None
    ) -> str:
        return f"np.copyto({y[target_window]}, {x[source_window]})"

    def copy_via_assign(
        self, x: Array, y: Array, source_window: Window | None, target_window: Window | None
    ) -> str:
        return f"{y}[{target_window or '...'}] = {x[source_window]}"

    def copy_via_copyto_where(
        self, x: Array, y: Array, source_window: Window | None, target_window: Window | None
    ) -> str:
        mask = f"np.ones({tuple(target_window.size) if target_window else y.dims}, bool)"
        return f"np.copyto({y[target_window]}, {x[source_window]}, where={mask})"

    def fill_via_fill(self, x: Array, value: str, window: Window | None) -> str:
        return f"{x[window]}.fill({value})"

    def fill_via_assign(self, x: Array, value: str, window: Window | None) -> str:
        return f"{x}[{window or '...'}] = {value}"

    def select(self, x: Array, index: str) -> str:
        return f"{x}[{index}]"

    def transpose(self, x: Array, axes: tuple[int, ...]) -> str:
        return f"{x}.transpose({axes})"

    def reshape(self, x: Array, dims: tuple[int, ...]) -> str:
        return f"{x}.reshape({dims}{', copy=False' if self.takes_copy else ''})"

    def broadcast(self, x: Array, dims: tuple[int, ...]) -> str:
        return host_lines.view(x, "broadcast", {"dims": dims}, self.result)

    def retype(self, x: Array, type: str) -> str:
        return f"{x}.view({self.dtype_of(type)})"

    def wrap(self, x: Array) -> str | None:
        return f"np.asarray(Borrowed(__array_interface__={x}.__array_interface__))"

    def compute(self, x: Array, widen: str | None) -> str:
        return f"np.asarray({f'{x}.astype({self.dtype_of(widen)})' if widen else x} + 1)"

    def export(self, x: Array) -> str:
        return f"{x}"

    def from_dlpack(self, descriptor: Array, mode: str) -> str:
        return strided.numpy_from_dlpack(descriptor, mode)
