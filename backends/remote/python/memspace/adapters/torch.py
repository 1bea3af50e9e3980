"""PyTorch: tensors on the CPU and on each CUDA device."""

import inspect
from collections.abc import Sequence

from memspace.base import COPY, Adapter, Array, Layout, Window, strided
from memspace.base.host import NUMPY_TYPES, Json

NAMES = {type: dtype.name for type, dtype in NUMPY_TYPES.items()} | {
    "bf16": "bfloat16",
    "f8e4m3fn": "float8_e4m3fn",
    "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e5m2": "float8_e5m2",
    "f8e5m2fnuz": "float8_e5m2fnuz",
}
FORMATS = {(0, 2, 3, 1): "torch.channels_last", (0, 2, 3, 4, 1): "torch.channels_last_3d"}
ASSIGNMENTS = ("copy_", "assign")


def device_of(space: str) -> str:
    return '"cpu"' if space == "ram" else f'"cuda:{space.removeprefix("hbm")}"'


def tensor(x: Array) -> str:
    """As PyTorch takes it, without a copy. A type that NumPy lacks comes as its bits."""
    if not x.host:
        return x.name
    if x.type in NUMPY_TYPES:
        return f"torch.from_numpy({x})"
    bits = f"{x}.view(np.int16)" if x.type == "bf16" else x
    return f"torch.from_numpy({bits}).view(torch.{NAMES[x.type]})"


def part(x: Array, window: Window | None) -> str:
    return tensor(x) + (f"[{window}]" if window else "")


def in_layout(x: Array, layout: Layout | None, call: str) -> str:
    """`call` is a method up to its last argument. An order with no format is asked for by axes."""
    if not layout:
        return f"{tensor(x)}{call.removesuffix(', ')})"
    if layout.row_major or layout.order in FORMATS:
        format = FORMATS.get(layout.order, "torch.contiguous_format")
        return f"{tensor(x)}{call}memory_format={format})"
    dense = f"{tensor(x)}.permute({layout.order}){call}memory_format=torch.contiguous_format)"
    return f"{dense}.permute({layout.inverse})"


class PyTorch(Adapter):
    library, title, package, oldest = "torch", "PyTorch", "torch numpy", (2, 0)
    slices_by_put = True
    retired = ("empty",)

    def start(self) -> None:
        import torch

        self.torch = torch
        self.gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        self.takes_copy = "copy" in inspect.signature(torch.from_dlpack).parameters
        self.types = {t: f"torch.{name}" for t, name in NAMES.items() if hasattr(torch, name)}
        self.topology = strided.machine(self.gpus)
        self.remarks = [f"gpu{i} is {torch.cuda.get_device_name(i)}" for i in range(self.gpus)]
        # Only the CPU's memory costs nothing until it is touched.
        self.declared = strided.declared(*(() if self.gpus else ("huge",)))
        self.undeclared = {
            # The documentation calls the wide unsigned types shells, with few operators.
            "compute": [*strided.not_computed(self.types), "u16", "u32", "u64"],
            # Tensor.view(dtype) asks more of the strides and the offset than the bytes need.
            "view": ["retype"],
        }
        if strided.release_of("torch") < (2, 10):
            # Older releases have types that are newer than their DLPack.
            lacking = [type for type in self.types if not self.has_dlpack_code(type)]
            self.undeclared |= {"export": lacking, "import": lacking}

    def has_dlpack_code(self, type: str) -> bool:
        try:
            self.torch.empty(1, dtype=getattr(self.torch, NAMES[type])).__dlpack__()
        except (RuntimeError, BufferError):
            return False
        return True

    def usual(self, op: str, request: Json) -> Sequence[str]:
        if op not in ("put", "slice"):
            return {"copy": ASSIGNMENTS, "fill": ("fill_", "copy_")}.get(op, ())
        if "layout" in request:
            return ["empty"]
        return ["asarray"] if request.get("mode") == "alias" else ["to", "asarray", "clone"]

    def address(self, x: Array) -> str:
        return f"{x}.data_ptr()"

    def strides(self, x: Array) -> str:
        return f"{x}.stride()"

    def space(self, x: Array) -> str | None:
        return f'(f"hbm{{{x}.device.index}}" if {x}.is_cuda else "ram")' if self.gpus else None

    def settle(self) -> str:
        return "\n".join(f"torch.cuda.synchronize({gpu})" for gpu in range(self.gpus))

    def is_out_of_memory(self, error: BaseException) -> bool:
        return isinstance(error, MemoryError | self.torch.cuda.OutOfMemoryError)

    def read(self, x: Array) -> str:
        bits = "" if x.type in NUMPY_TYPES else "int16" if x.type == "bf16" else "uint8"
        on_cpu = x.name if x.space == "ram" else f"{x}.cpu()"
        return f"{on_cpu}{f'.view(torch.{bits})' if bits else ''}.numpy()"

    def alloc(self, type: str, dims: tuple[int, ...], space: str, layout: Layout | None) -> str:
        rest = f"dtype=torch.{NAMES[type]}" + (f", device={device_of(space)}" if self.gpus else "")
        if not layout or layout.row_major:
            return f"torch.empty({dims}, {rest})"
        if hasattr(self.torch, "empty_permuted"):
            return f"torch.empty_permuted({dims}, {layout.order}, {rest})"
        dense = tuple(dims[axis] for axis in layout.order)
        return f"torch.empty({dense}, {rest}).permute({layout.inverse})"

    def put_via_to(self, x: Array, space: str, mode: str, layout: Layout | None) -> str | None:
        call = f".to({device_of(space)}, {'copy=True, ' if mode == 'copy' else ''}"
        return None if mode == "alias" else in_layout(x, layout, call)

    def put_via_asarray(self, x: Array, space: str, mode: str) -> str:
        return f"torch.asarray({tensor(x)}, device={device_of(space)}, copy={COPY[mode]})"

    def put_via_clone(self, x: Array, space: str, mode: str, layout: Layout | None) -> str | None:
        call = ".clone(" if mode == "copy" else ".contiguous("
        moved = "" if space == x.space else f".to({device_of(space)})"
        return None if mode == "alias" else in_layout(x, layout, moved + call)

    def put_via_empty(self, x: Array, space: str, mode: str, layout: Layout) -> str | None:
        assign = getattr(self, f"copy_via_{ASSIGNMENTS[self.schedule % len(ASSIGNMENTS)]}")
        made = Array(self.result, x.type, x.dims, space)
        lines = f"{self.alloc(x.type, x.dims, space, layout)}\n{assign(x, made, None, None)}"
        return None if mode == "alias" else f"{made} = {lines}"

    def copy_via_copy_(
        self, x: Array, y: Array, source_window: Window | None, target_window: Window | None
    ) -> str:
        return f"{part(y, target_window)}.copy_({part(x, source_window)})"

    def copy_via_assign(
        self, x: Array, y: Array, source_window: Window | None, target_window: Window | None
    ) -> str:
        return f"{tensor(y)}[{target_window or '...'}] = {part(x, source_window)}"

    def element(self, value: str, type: str) -> str:
        return tensor(Array(f"np.array({value})", type, (), "ram", host=True))

    def fill_via_fill_(self, x: Array, value: str, window: Window | None) -> str:
        return f"{x[window]}.fill_({self.element(value, x.type)})"

    def fill_via_copy_(self, x: Array, value: str, window: Window | None) -> str:
        return f"{x[window]}.copy_({self.element(value, x.type)})"

    def select(self, x: Array, index: str) -> str:
        return f"{x}[{index}]"

    def transpose(self, x: Array, axes: tuple[int, ...]) -> str:
        return f"{x}.permute({axes})"

    def reshape(self, x: Array, dims: tuple[int, ...]) -> str:
        return f"{x}.view({dims})"

    def broadcast(self, x: Array, dims: tuple[int, ...]) -> str:
        return f"{x}.expand({dims})"

    def retype(self, x: Array, type: str) -> str:
        return f"{x}.view(torch.{NAMES[type]})"

    def compute(self, x: Array, widen: str | None) -> str:
        return f"{tensor(x)}{f'.to(torch.{NAMES[widen]})' if widen else ''} + 1"

    def export(self, x: Array) -> str:
        # A tensor can be exported only while its device is the current one.
        current = "" if x.space == "ram" else f"torch.cuda.set_device({x}.device)\n"
        return f"{current}{self.result} = {x}"

    def from_dlpack(self, descriptor: Array, mode: str) -> str:
        if mode != "may-alias" and self.takes_copy:
            return f"torch.from_dlpack({descriptor}, copy={COPY[mode]})"
        return f"torch.from_dlpack({descriptor}){'.clone()' if mode == 'copy' else ''}"
