"""tinygrad: tensors on two CPU devices. Each line realizes its result, since the rest is lazy."""

from memspace.base import Adapter, Array, Window, index_at, strided
from memspace.base.greeting import ON_HOST
from memspace.base.host import NUMPY_TYPES

NAMES = {type: dtype.name for type, dtype in NUMPY_TYPES.items() if dtype.kind != "c"}
DEVICES = {"ram": '"CPU"', "ram1": '"CPU:1"'}


def placed(type: str, space: str) -> str:
    return f"dtype=dtypes.{NAMES[type]}, device={DEVICES[space]}"


class Tinygrad(Adapter):
    library = "tinygrad"
    imports = "from tinygrad import Tensor, dtypes"
    types = {type: f"dtypes.{name}" for type, name in NAMES.items()}  # noqa: RUF012
    topology = {  # noqa: RUF012
        "devices": [{"name": f"cpu{n}", "kind": "cpu", "default": f"ram{n}"} for n in ("", 1)],
        "spaces": [
            {"name": f"ram{n}", "kind": "unpinned_host", "devices": [f"cpu{n}"]} for n in ("", 1)
        ],
    }
    declared = {  # noqa: RUF012
        "*": [*ON_HOST, "empty", "scalar", "write-shared"],
        "wrap": ["from-host", "from-buffer", "same-space"],
        "host": ["readonly", "true-bytes"],
        "put": ["may-alias", "readonly", "true-bytes", *strided.CONVERSIONS],
        "slice": ["negative-positions", "repeated-positions"],
        "copy": ["window", "overlap"],
        "fill": ["window"],
        "compute": ["widen"],
    }
    undeclared = {  # noqa: RUF012
        "*": ["big-endian"],
        "compute": strided.not_computed(NAMES),
        "alloc": ["permuted"],
        # With no memory to realize they stay lazy, and a tensor that others use is not assigned to.
        "copy": ["empty", "scalar", "into-host", "cross-space"],
        "fill": ["empty", "scalar"],
    }
    # from_blob takes no strides.
    undefined = {"wrap": [*ON_HOST, "empty", "scalar"]}  # noqa: RUF012
    compiled = ("copy", "fill", "slice", "compute")

    def address(self, x: Array) -> str | None:
        # An empty tensor has no memory, and one without axes may be a constant.
        memory = f"{x}.uop.buffer.ensure_allocated().as_memoryview(force_zero_copy=True)"
        return f"np.asarray({memory}).ctypes.data" if x.size and x.dims else None

    def order(self, x: Array) -> str:
        return f"range({x}.ndim)"

    def space(self, x: Array) -> str | None:
        return f'{x}.device.replace("CPU", "ram").replace(":", "")' if x.dims else None

    def read(self, x: Array) -> str:
        return f"{x}.numpy()"

    def alloc(self, type: str, dims: tuple[int, ...], space: str) -> str:
        return f"Tensor.empty({dims}, {placed(type, space)})"

    def put_via_tensor(self, x: Array, space: str, mode: str) -> str | None:
        fits = x.host and mode != "alias"
        return f"Tensor({x}, device={DEVICES[space]}).realize()" if fits else None

    def put_via_clone(self, x: Array, space: str, mode: str) -> str | None:
        return None if x.host or mode == "alias" else f"{x}.clone({DEVICES[space]}).realize()"

    def put_via_to(self, x: Array, space: str, mode: str) -> str | None:
        fits = not x.host and mode != "alias" and space != x.space
        return f"{x}.to({DEVICES[space]}).realize()" if fits else None

    def put_via_cast(self, x: Array, space: str, mode: str, convert: str | None) -> str | None:
        source = (
            f"Tensor({x}, device={DEVICES[space]})" if x.host else f"{x}.clone({DEVICES[space]})"
        )
        return (
            f"{source}.cast(dtypes.{NAMES[convert]}).contiguous().realize()"
            if convert and mode != "alias"
            else None
        )

    def wrap(self, x: Array, space: str) -> str:
        address = f"{x}.ctypes.data" if x.host else self.address(x)
        return f"Tensor.from_blob({address}, {x.dims}, {placed(x.type, space)})"

    def copy_via_assign(
        self, x: Array, y: Array, source_window: Window | None, target_window: Window | None
    ) -> str | None:
        return None if y.host else f"{y[target_window]}.assign({x[source_window]}).realize()"

    def copy_via_setitem(
        self, x: Array, y: Array, source_window: Window | None, target_window: Window | None
    ) -> str | None:
        line = f"{y}[{target_window or '...'}] = {x[source_window]}\n{y}.realize()"
        return None if y.host else line

    def fill_via_assign(self, x: Array, value: str, window: Window | None) -> str:
        return f"{x[window]}.assign({value}.item()).realize()"

    def fill_via_setitem(self, x: Array, value: str, window: Window | None) -> str:
        return f"{x}[{window or '...'}] = {value}.item()\n{x}.realize()"

    def slice(self, x: Array, window: Window, space: str) -> str | None:
        return None if x.host else f"{x[window]}.clone({DEVICES[space]}).realize()"

    def take(self, x: Array, at: Array, axis: int) -> str | None:
        return None if x.host or at.host else f"{x}[{index_at(at, axis)}].contiguous().realize()"

    def compute(self, x: Array, widen: str | None) -> str | None:
        wide = f"{x}.cast(dtypes.{NAMES[widen]})" if widen else x
        return None if x.host else f"({wide} + 1).realize()"
