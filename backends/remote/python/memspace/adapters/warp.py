"""NVIDIA Warp: arrays on its CPU device."""

from dataclasses import replace

from memspace.base import Adapter, Array, Layout, Window, host, index_at
from memspace.base.greeting import ON_HOST

NAMES = {type: dtype.name for type, dtype in host.NUMPY_TYPES.items() if dtype.kind != "c"}
TYPES = {type: f"wp.{name}" for type, name in (NAMES | {"bf16": "bfloat16"}).items()}


def part(x: Array, window: Window | None = None) -> str:
    """A host array is wrapped as `assign` itself does it."""
    return f"wp.array({x[window]}, {TYPES[x.type]}, copy=False)" if x.host else x[window]


class Warp(Adapter):
    library, title, package, oldest = "warp", "Warp", "warp-lang", (1, 20)
    imports = "import warp as wp"
    settings = {"": 'wp.config.log_level = wp.LOG_ERROR\nwp.set_device("cpu")'}  # noqa: RUF012
    types = TYPES
    limits = {"*": {"rank": 4, "extent": 2**31 - 1}}  # noqa: RUF012
    declared = {  # noqa: RUF012
        "*": [*ON_HOST, "empty", "huge", "write-shared", "readonly", "true-bytes"],
        "put": ["may-alias", "alias"],
        "copy": ["window"],
        "fill": ["window"],
        "import": ["may-alias", "alias"],
    }
    # Nothing promises a slice that is empty or runs backwards, a reshape of what is not dense, or a
    # view of another width.
    undeclared = {  # noqa: RUF012
        # Positions are s32, on the device, and a conversion is of a host array or into a buffer.
        "*": ["positions", "gather", "big-endian"],
        "view": ["empty", "negative-strides", "reshape", "retype", "broadcast", "readonly"],
        **{op: ["empty"] for op in ("slice", "copy", "fill")},
    }
    # A scalar is given one axis.
    undefined = {"*": ["scalar", "negative-positions"]}  # noqa: RUF012
    slices_by_put = True

    def address(self, x: Array) -> str:
        return f"{x}.ptr"

    def byte_strides(self, x: Array) -> str:
        return f"{x}.strides"

    def read(self, x: Array) -> str:
        return f"{x}.numpy()"

    def alloc(self, type: str, dims: tuple[int, ...], layout: Layout | None) -> str:
        if not layout or layout.row_major:
            return f"wp.empty({dims}, {TYPES[type]})"
        steps = host.dense_strides(dims, layout.order)
        strides = tuple(step * host.storage_dtype(type).itemsize for step in steps)
        return f"wp.array(dtype={TYPES[type]}, shape={dims}, strides={strides})"

    def put_via_array(self, x: Array, mode: str, convert: str | None) -> str | None:
        if not x.host or (convert and (mode != "copy" or "bf16" in (convert, x.type))):
            return None
        return (
            f"wp.array({x}, {TYPES[convert or x.type]}{'' if mode == 'copy' else ', copy=False'})"
        )

    def put_via_from_numpy(self, x: Array, mode: str) -> str | None:
        return f"wp.from_numpy({x}, {TYPES[x.type]})" if x.host and mode != "alias" else None

    def put_via_clone(self, x: Array, mode: str) -> str | None:
        return None if x.host or mode == "alias" else f"wp.clone({x})"

    def put_via_to(self, x: Array, mode: str) -> str | None:
        return None if x.host or mode == "copy" else f'{x}.to("cpu")'

    def put_via_contiguous(self, x: Array, mode: str) -> str | None:
        return f"{x}.contiguous()" if mode == "may-alias" and not x.host else None

    def copy_via_assign(
        self, x: Array, y: Array, source_window: Window | None, target_window: Window | None
    ) -> str:
        return f"{part(y, target_window)}.assign({x[source_window]})"

    def copy_via_copy(
        self, x: Array, y: Array, source_window: Window | None, target_window: Window | None
    ) -> str:
        return f"wp.copy({part(y, target_window)}, {part(x, source_window)})"

    def copy_via_offsets(
        self, x: Array, y: Array, source_window: Window | None, target_window: Window | None
    ) -> str | None:
        # A count of 0 stands for everything.
        if x.host or y.host or not (source_window and target_window and len(x.dims) == 1):
            return None
        numbers = (*target_window.start, *source_window.start, *source_window.size)
        return f"wp.copy({y}, {x}, {str(numbers)[1:-1]})" if numbers[-1] else None

    def fill(self, x: Array, value: str, window: Window | None) -> str:
        widened = f"(np.uint32({value}) << 16).view(np.float32)"
        return f"{x[window]}.fill_({widened if x.type == 'bf16' else value})"

    def copy_via_array_cast(self, x: Array, y: Array, convert: bool | None) -> str | None:
        # Its kernel does not compile for bf16, and the error that Warp keeps holds later operands.
        fits = convert and "bf16" not in (x.type, y.type)
        return f"wp.utils.array_cast({part(x)}, {part(y)})" if fits else None

    def take(self, x: Array, at: Array, axis: int) -> str | None:
        return (taken := self.indexed(x, at, axis)) and f"{taken}.contiguous()"

    def gather(self, x: Array, y: Array, at: Array, axis: int) -> str | None:
        return (taken := self.indexed(x, at, axis)) and f"wp.copy({part(y)}, {taken})"

    def scatter(self, x: Array, y: Array, at: Array, axis: int) -> str | None:
        return (target := self.indexed(y, at, axis)) and f"wp.copy({target}, {part(x)})"

    def fill_at(self, x: Array, value: str, at: Array, axis: int) -> str | None:
        return (target := self.indexed(x, at, axis)) and self.fill(
            replace(x, name=target), value, None
        )

    def indexed(self, x: Array, at: Array, axis: int) -> str | None:
        fits = at.type == "s32" and not (x.host or at.host)
        return f"{x}[{index_at(at, axis)}]" if fits else None

    def select(self, x: Array, index: str) -> str:
        return f"{x}[{index}]"

    def transpose(self, x: Array, axes: tuple[int, ...]) -> str:
        return f"{x}.transpose({axes})"

    def reshape(self, x: Array, dims: tuple[int, ...]) -> str:
        return f"{x}.reshape({dims})"

    def retype(self, x: Array, type: str) -> str:
        return f"{x}.view({TYPES[type]})"

    def export(self, x: Array) -> str:
        return f"{x}"

    def from_dlpack(self, descriptor: Array, mode: str) -> str:
        shared = f"wp.from_dlpack({descriptor})"
        return f"wp.clone({shared})" if mode == "copy" else shared
