"""NumPy: one space, in which a buffer is an array like the caller's own."""

from collections.abc import Sequence

import numpy as np

from memspace.base import COPY, Array, Layout, Window, host_lines, strided
from memspace.base.arrays import shape_source
from memspace.base.greeting import joined
from memspace.base.host import NUMPY_TYPES, Json
from memspace.base.like_numpy import LikeNumPy

ASSIGNMENTS = ("copyto", "assign", "copyto_where")
UNSAFE = ', casting="unsafe"'
Part = Window | None


class NumPy(LikeNumPy):
    library, title, oldest = "numpy", "NumPy", (2, 0)
    imports = "import copy\nimport pickle\nimport types"
    setup = '''
class Borrowed(types.SimpleNamespace):
    """Lends memory that it does not hold, through the array interface."""

def through_pickle(x):
    buffers = []
    return pickle.loads(pickle.dumps(x, 5, buffer_callback=buffers.append), buffers=buffers)
'''
    declared = joined(
        strided.declared("negative-strides", "misaligned", "huge"),
        strided.at_level_2("big-endian", "byte-strides", "position-types"),
        {"*": ["refuse-readonly", "refuse-position"], "resize": ["other-holders"]},
    )
    copies_host_arrays = True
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

    def address(self, x: Array) -> str:
        return f"{x}.ctypes.data"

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

    def as_type(self, x: Array, convert: str | None) -> str:
        """An argument, where the result's dtype is not the source's."""
        return f", {self.dtype_of(convert or x.type)}" if convert or x.big_endian else ""

    def put_via_array(self, x: Array, mode: str, layout: Layout | None, convert: str | None) -> str:
        rest = f"{self.as_type(x, convert)}, copy={COPY[mode]}"
        if not layout:
            return f"np.array({x}{rest})"
        if layout.row_major or layout.column_major:
            return f'np.array({x}{rest}, order="{"C" if layout.row_major else "F"}")'
        return (
            f'np.array({x}.transpose({layout.order}){rest}, order="C").transpose({layout.inverse})'
        )

    def put_via_asarray_c(
        self, x: Array, mode: str, layout: Layout | None, convert: str | None
    ) -> str | None:
        line = f'np.asarray({x}{self.as_type(x, convert)}, order="C", copy={COPY[mode]})'
        return line if not layout or layout.row_major else None

    def put_via_asarray_f(
        self, x: Array, mode: str, layout: Layout | None, convert: str | None
    ) -> str | None:
        line = f'np.asarray({x}{self.as_type(x, convert)}, order="F", copy={COPY[mode]})'
        return line if not layout or layout.column_major else None

    def put_via_copy(self, x: Array, mode: str) -> str | None:
        line = f"{x}.copy()" if mode == "copy" else f"np.asarray({x}, copy={COPY[mode]})"
        return None if x.big_endian else line

    def put_via_reshape(self, x: Array, mode: str) -> str | None:
        fits = self.takes_copy and not x.big_endian
        return f"np.reshape({x}, {x.dims}, copy={COPY[mode]})" if fits else None

    def put_via_astype(self, x: Array, mode: str, convert: str | None) -> str | None:
        line = f"{x}.astype({self.dtype_of(convert or x.type)}, copy={mode == 'copy'})"
        return None if mode == "alias" else line

    def put_via_deepcopy(self, x: Array) -> str | None:
        return None if x.big_endian else f"copy.deepcopy({x})"

    def put_via_pickle(self, x: Array, mode: str) -> str | None:
        return f"through_pickle({x})" if mode == "may-alias" else None

    def put_via_empty(self, x: Array, mode: str, layout: Layout) -> str | None:
        assign = getattr(self, f"copy_via_{ASSIGNMENTS[self.schedule % len(ASSIGNMENTS)]}")
        made = Array(self.result, x.type, x.dims, x.space)
        lines = (
            f"{made} = {self.alloc(x.type, x.dims, layout)}\n{assign(x, made, None, None, None)}"
        )
        return None if mode == "alias" else lines

    def copy_via_copyto(
        self, x: Array, y: Array, source_window: Part, target_window: Part, convert: bool | None
    ) -> str:
        return f"np.copyto({y[target_window]}, {x[source_window]}{UNSAFE if convert else ''})"

    def copy_via_assign(
        self, x: Array, y: Array, source_window: Part, target_window: Part, convert: bool | None
    ) -> str:
        return f"{y}[{target_window or '...'}] = {x[source_window]}"

    def copy_via_copyto_where(
        self, x: Array, y: Array, source_window: Part, target_window: Part, convert: bool | None
    ) -> str:
        mask = f"np.ones({tuple(target_window.size) if target_window else y.dims}, bool)"
        line = self.copy_via_copyto(x, y, source_window, target_window, convert)
        return f"{line[:-1]}, where={mask})"

    def copy_via_out(self, x: Array, y: Array, source_window: Part, target_window: Part) -> str:
        return f"np.stack([{x[source_window]}], out={y[target_window]}[None])"

    def fill_via_fill(self, x: Array, value: str, window: Window | None) -> str:
        return f"{x[window]}.fill({value})"

    def fill_via_assign(self, x: Array, value: str, window: Window | None) -> str:
        return f"{x}[{window or '...'}] = {value}"

    def takes(self, at: Array) -> bool:
        """Whether `take` and `put` have a use for it. They cannot cast from u64."""
        return at.type not in ("pred", "u64")

    def take_via_take(self, x: Array, at: Array, axis: int) -> str | None:
        if at.type == "pred" and at.dims == x.dims[axis : axis + 1]:
            return f"np.compress({at}, {x}, axis={axis})"
        return f"np.take({x}, {at}, axis={axis})" if self.takes(at) else None

    def gather_via_out(self, x: Array, y: Array, at: Array, axis: int, convert: bool) -> str | None:
        fits = self.takes(at) and np.can_cast(NUMPY_TYPES[x.type], NUMPY_TYPES[y.type])
        return f"np.take({x}, {at}, axis={axis}, out={y})" if fits else None

    def scatter_via_copyto(self, x: Array, y: Array, at: Array, axis: int) -> str | None:
        return self.put_or_place(y, at, axis, str(x))

    def fill_at_via_fill(self, x: Array, value: str, at: Array, axis: int) -> str | None:
        if at.type == "pred" and at.dims == x.dims:
            return f"np.putmask({x}, {at}, {value})"
        return self.put_or_place(x, at, axis, value)

    def put_or_place(self, y: Array, at: Array, axis: int, values: str) -> str | None:
        if at.type == "pred":
            return f"np.place({y}, {at}, {values})" if at.dims == y.dims and at.size else None
        if len(y.dims) != 1 or not self.takes(at) or not at.size:
            return None
        # `put` is documented to leave its target changed when a position is out of range.
        in_range = self.peek(f"-{y.size} <= {at}.min() and {at}.max() < {y.size}")
        return f"np.put({y}, {at}, {values})" if in_range else None

    def resize(self, x: Array, dims: tuple[int, ...], twin: bool) -> str | None:
        # The method is for an array that owns its memory, and the function for any other.
        owns = not twin and self.peek(f"{x}.flags.owndata")
        if not self.peek(f"{x}.flags.writeable"):
            return None
        return f"{x}.resize({dims})" if owns else f"{x} = np.resize({x}, {dims})"

    def readonly(self, x: Array) -> str:
        return host_lines.view(x, "readonly", {}, self.result)

    def reshape(self, x: Array, dims: tuple[int, ...]) -> str:
        return f"{x}.reshape({dims}{', copy=False' if self.takes_copy else ''})"

    def broadcast(self, x: Array, dims: tuple[int, ...]) -> str:
        return host_lines.view(x, "broadcast", {"dims": dims}, self.result)

    def wrap(self, x: Array) -> str | None:
        return f"np.asarray(Borrowed(__array_interface__={x}.__array_interface__))"

    def compute(self, x: Array, widen: str | None) -> str:
        return f"np.asarray({f'{x}.astype({self.dtype_of(widen)})' if widen else x} + 1)"

    def from_dlpack(self, descriptor: Array, mode: str) -> str:
        return strided.numpy_from_dlpack(descriptor, mode)

    # In an exchange: the ways to take another library's array.

    def accept_dlpack_device(self, x: Array, mode: str) -> str | None:
        return f'np.from_dlpack({x}, device="cpu", copy={COPY[mode]})' if self.takes_copy else None

    def is_array_like(self, x: Array) -> bool:
        """Any other object is documented to become the one element of an array."""
        names = ("__array__", "__array_interface__", "__array_struct__", "__buffer__")
        return any(hasattr(self.peek(x.name), name) for name in names)

    def accept_object_asarray(self, x: Array, mode: str, convert: str | None) -> str | None:
        line = f"np.asarray({x}{self.as_type(x, convert)}, copy={COPY[mode]})"
        return line if self.is_array_like(x) else None

    def accept_object_array(self, x: Array, mode: str, layout: Layout | None) -> str | None:
        fits = not layout or layout.row_major or layout.column_major
        return self.put_via_array(x, mode, layout, None) if fits and self.is_array_like(x) else None

    def accept_array(self, x: Array, mode: str) -> str:
        return f"{x}.__array__({'' if mode == 'may-alias' else f'copy={COPY[mode]}'})"

    def accept_buffer(self, x: Array, mode: str) -> str:
        return f"np.asarray(memoryview({x}), copy={COPY[mode]})"

    def accept_buffer_frombuffer(self, x: Array, mode: str) -> str | None:
        line = f"np.frombuffer({x}, {self.dtype_of(x.type)}).reshape({x.dims})"
        return None if mode == "copy" else line
