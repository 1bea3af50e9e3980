"""dpnp: the three kinds of USM on the default SYCL device. In `ram`, a buffer is in host USM."""

from memspace.adapters.dpctl import FIND_THE_RUNTIME, NO_DEVICE
from memspace.base import COPY, Array, Layout, Window, strided
from memspace.base.greeting import joined
from memspace.base.like_numpy import LikeNumPy

SPACES = {"ram": "unpinned_host", "device": "device", "shared": "managed"}
Part = Window | None


def placed(space: str, layout: Layout | None, type: str | None = None) -> str | None:
    """The last arguments of a call that makes an array. It has only two orders."""
    where = f'usm_type="{"host" if space == "ram" else space}"'
    where += f", dtype=np.{strided.NUMPY_NAMES[type]}" if type else ""
    if layout and (layout.row_major or layout.column_major):
        return f'order="{"C" if layout.row_major else "F"}", {where}'
    return None if layout else where


class Dpnp(LikeNumPy):
    library, package, oldest = "dpnp", "dpnp intel-opencl-rt", (0, 20)
    imports = FIND_THE_RUNTIME + "import dpctl\nimport dpctl.memory\nimport dpnp"
    topology = {  # noqa: RUF012
        "devices": [{"name": "sycl", "kind": "cpu", "default": "device"}],
        "spaces": [{"name": s, "kind": kind, "devices": ["sycl"]} for s, kind in SPACES.items()],
    }
    declared = joined(
        strided.declared("negative-strides", "misaligned"),
        strided.at_level_2(),
        {"*": ["refuse-readonly"]},
    )
    undeclared = {  # noqa: RUF012
        "*": ["big-endian"],
        "compute": [*strided.not_computed(strided.NUMPY_NAMES), "from-host", "cross-space"],
        "put": ["layout"],
        "alloc": ["layout", "permuted"],
        "raw": ["empty"],
        # The boundary that memspace points at may lie before the USM allocation.
        "import": ["byte-offset"],
        "slice": ["layout", "foreign-positions"],
        "copy": ["into-host"],
    }
    undefined = {"export": ["from-host"]}  # noqa: RUF012

    def start(self) -> None:
        import dpctl

        if not dpctl.get_devices():
            raise LookupError(f"dpnp finds no SYCL device; {NO_DEVICE}")
        self.remarks = [f"sycl is {dpctl.select_default_device().name.strip()}"]

    def address(self, x: Array) -> str:
        return f"{x}.data.ptr"

    def space(self, x: Array) -> str:
        return f'{x}.usm_type.replace("host", "ram")'

    def settle(self) -> str:
        return "dpnp.synchronize_array_data(dpnp.empty(0))"

    def raw(self, x: Array) -> str | None:
        memory = f"dpctl.memory.as_usm_memory({x})"
        return f"{x}.sycl_queue.wait() or {memory}.copy_to_host()" if x.size else None

    def read(self, x: Array) -> str:
        return f"dpnp.asnumpy({x})"

    def alloc(
        self, type: str, dims: tuple[int, ...], space: str, layout: Layout | None
    ) -> str | None:
        return (rest := placed(space, layout, type)) and f"dpnp.empty({dims}, {rest})"

    def put_via_asarray(
        self, x: Array, space: str, mode: str, layout: Layout | None, convert: str | None
    ) -> str | None:
        rest = placed(space, layout, convert)
        return rest and f"dpnp.asarray({x}, copy={COPY[mode]}, {rest})"

    def put_via_array(self, x: Array, space: str, mode: str, layout: Layout | None) -> str | None:
        return (rest := placed(space, layout)) and f"dpnp.array({x}, copy={COPY[mode]}, {rest})"

    def put_via_copy(self, x: Array, space: str, mode: str, layout: Layout | None) -> str | None:
        rest = placed(space, layout)
        return f"{x}.copy({rest})" if rest and mode == "copy" and not x.host else None

    def operand(self, x: Array, beside: Array) -> str | None:
        return x.name if x.host or not beside.host else f"dpnp.asnumpy({x})"

    def take_via_index(self, x: Array, at: Array, axis: int) -> str | None:
        # The result is documented to go to the kind of USM that both operands coerce to.
        return super().take_via_index(x, at, axis) if at.host or at.space == x.space else None

    def copy_via_assign(
        self, x: Array, y: Array, source_window: Part, target_window: Part, convert: bool | None
    ) -> str | None:
        return None if y.host else f"{y}[{target_window or '...'}] = {x[source_window]}"

    def copy_via_copyto(
        self, x: Array, y: Array, source_window: Part, target_window: Part
    ) -> str | None:
        return None if y.host else f"dpnp.copyto({y[target_window]}, {x[source_window]})"

    def fill_via_fill(self, x: Array, value: str, window: Window | None) -> str:
        return f"{x[window]}.fill({value})"

    def fill_via_assign(self, x: Array, value: str, window: Window | None) -> str:
        return f"{x}[{window or '...'}] = {value}"

    def reshape(self, x: Array, dims: tuple[int, ...]) -> str:
        return f"dpnp.reshape({x}, {dims}, copy=False)"

    def broadcast(self, x: Array, dims: tuple[int, ...]) -> str:
        return f"dpnp.broadcast_to({x}, {dims})"

    def readonly(self, x: Array) -> str:
        return f"{self.result} = {x}[...]\n{self.result}.flags.writable = False"

    def compute(self, x: Array, widen: str | None) -> str | None:
        wide = f"{x}.astype({self.dtype_of(widen)})" if widen else x
        return f"{wide} + 1" if x.space == "device" else None

    def from_dlpack(self, descriptor: Array, mode: str) -> str:
        return f"dpnp.from_dlpack({descriptor}, copy={COPY[mode]})"
