"""PyTorch: tensors on the CPU and on each CUDA device."""

import contextlib
import functools
import inspect
import os
import re
import shutil
from collections.abc import Sequence

import numpy as np

from memspace.base import COPY, Array, Layout, Window, index_at, strided
from memspace.base.greeting import joined
from memspace.base.host import NUMPY_TYPES, Json
from memspace.base.streams import OnStreams

NAMES = {type: dtype.name for type, dtype in NUMPY_TYPES.items()} | {
    "bf16": "bfloat16",
    "f8e4m3fn": "float8_e4m3fn",
    "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e5m2": "float8_e5m2",
    "f8e5m2fnuz": "float8_e5m2fnuz",
}
FORMATS = {(0, 2, 3, 1): "torch.channels_last", (0, 2, 3, 4, 1): "torch.channels_last_3d"}
ASSIGNMENTS = ("copy_", "assign")
# The documentation calls these shell types, with few operators.
SHELLS = ["u16", "u32", "u64"]
STREAMS = """\
held = []
@contextlib.contextmanager
def on_torch_stream(stream, gpus, *tensors):
    # Work with no stream is on a default one, for which no other waits by itself.
    for gpu in range(torch.cuda.device_count()):
        stream.wait_stream(torch.cuda.default_stream(gpu))
    others = [torch.cuda.default_stream(gpu) for gpu in gpus if gpu != stream.device.index]
    for other in others:
        other.wait_stream(stream)
    with torch.cuda.stream(stream):
        yield
    for other in others:
        stream.wait_stream(other)
    for tensor in tensors:
        if tensor.device == stream.device:
            tensor.record_stream(stream)
        # That does nothing for imported memory, which is not the allocator's.
        if not getattr(storage := tensor.untyped_storage(), "resizable", bool)():
            held.append(storage)
"""
Part = Window | None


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


def bits(x: Array, source: str = "") -> str:
    """For indexing, which the shell types lack."""
    source = source or tensor(x)
    if x.type not in SHELLS and not x.type.startswith("f8"):
        return source
    return f"{source}.view(torch.int{x.type[1:] if x.type in SHELLS else 8})"


def alone(x: Array, twin: bool) -> str:
    """A line after which the name has an object of its own."""
    return f"{x} = {x}.detach()\n" if twin else ""


def in_layout(x: Array, layout: Layout | None, call: str) -> str:
    """`call` is a method up to its last argument. An order with no format is asked for by axes."""
    if not layout:
        return f"{tensor(x)}{call.removesuffix(', ')})"
    if layout.row_major or layout.order in FORMATS:
        format = FORMATS.get(layout.order, "torch.contiguous_format")
        return f"{tensor(x)}{call}memory_format={format})"
    dense = f"{tensor(x)}.permute({layout.order}){call}memory_format=torch.contiguous_format)"
    return f"{dense}.permute({layout.inverse})"


class PyTorch(OnStreams):
    library, title, package, oldest = "torch", "PyTorch", "torch numpy", (2, 0)
    slices_by_put = True
    imports = "import contextlib\nimport copy\nimport torch"
    retired = ("empty", "numpy")
    # A function costs 0.2 ms to functionalize, 60 ms with aot_eager, and seconds with Inductor.
    weights = {"functionalize": 1000, "aot_eager": 200}  # noqa: RUF012
    loses_views = ("functionalize",)

    def start(self) -> None:
        import torch

        self.torch = torch
        self.gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        self.takes_copy = "copy" in inspect.signature(torch.from_dlpack).parameters
        self.types = {t: f"torch.{name}" for t, name in NAMES.items() if hasattr(torch, name)}
        self.topology = strided.machine(self.gpus)
        self.remarks = [f"gpu{i} is {torch.cuda.get_device_name(i)}" for i in range(self.gpus)]
        # Only the CPU's memory costs nothing until it is touched.
        self.declared = joined(
            strided.declared(*(() if self.gpus else ("huge",))),
            strided.at_level_2("lazy-conj", "lazy-neg"),
            {op: ["other-holders"] for op in ("move", "resize")},
        )
        # A u8 index is a mask.
        self.undefined = {"*": ["position-types"]}
        self.remarks += self.remark_on_read_only_memory()
        self.undeclared = {
            "*": ["big-endian"],
            "compute": [*strided.not_computed(self.types), *SHELLS],
            # Tensor.view(dtype) asks more of the strides and the offset than the bytes need. No
            # tensor can be made read-only, and no host array lazy.
            "view": ["retype", "readonly", "from-host", *SHELLS],
        }
        if strided.release_of("torch") < (2, 10):
            # Older releases have types that are newer than their DLPack.
            lacking = [type for type in self.types if not self.has_dlpack_code(type)]
            self.undeclared |= {"export": lacking, "import": lacking}
        self.setup = STREAMS if self.gpus else ""
        self.declare_streams()

    def remark_on_read_only_memory(self) -> list[str]:
        """The array API lets a library with no read-only arrays ignore the flag."""
        guarded = np.zeros(1, np.uint8)
        guarded.flags.writeable = False
        with contextlib.suppress(Exception):
            self.torch.from_numpy(guarded).fill_(1)
        words = "access.readonly is not kept: a fill of a tensor changed a read-only NumPy array"
        return [words] if guarded[0] else []

    def has_dlpack_code(self, type: str) -> bool:
        try:
            self.torch.empty(1, dtype=getattr(self.torch, NAMES[type])).__dlpack__()
        except (RuntimeError, BufferError):
            return False
        return True

    def usual(self, op: str, request: Json) -> Sequence[str]:
        if op not in ("put", "slice"):
            return {"copy": ASSIGNMENTS, "fill": ("fill_", "copy_"), "read": ("numpy",)}.get(op, ())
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
        lines = [f"torch.cuda.synchronize({gpu})" for gpu in range(self.gpus)]
        return "\n".join([*lines, "held.clear()"]) if lines else ""

    def make_queue(self, device: str) -> str:
        return f"torch.cuda.Stream({self.gpu_of(device)})"

    def record(self, queue: str) -> str:
        return f"{queue}.record_event()"

    def spin(self, cycles: int) -> str:
        return f"torch.cuda._sleep({cycles})"

    def is_out_of_memory(self, error: BaseException) -> bool:
        return isinstance(error, MemoryError | self.torch.cuda.OutOfMemoryError)

    def read_via_numpy(self, x: Array, first: str = "") -> str:
        bits = "" if x.type in NUMPY_TYPES else "int16" if x.type == "bf16" else "uint8"
        first = first or (".resolve_conj().resolve_neg()" if self.is_lazy(x) else "")
        on_cpu = f"{x}{first}{'' if x.space == 'ram' else '.cpu()'}"
        return f"{on_cpu}{f'.view(torch.{bits})' if bits else ''}.numpy()"

    def read_via_clone(self, x: Array) -> str:
        # A tensor that has been given to NumPy can never be resized.
        return self.read_via_numpy(x, ".clone()")

    def is_lazy(self, x: Array) -> bool:
        return bool(self.peek(f"{x}.is_conj() or {x}.is_neg()"))

    def alloc(self, type: str, dims: tuple[int, ...], space: str, layout: Layout | None) -> str:
        rest = f"dtype=torch.{NAMES[type]}" + (f", device={device_of(space)}" if self.gpus else "")
        if not layout or layout.row_major:
            return f"torch.empty({dims}, {rest})"
        if hasattr(self.torch, "empty_permuted"):
            return f"torch.empty_permuted({dims}, {layout.order}, {rest})"
        dense = tuple(dims[axis] for axis in layout.order)
        return f"torch.empty({dense}, {rest}).permute({layout.inverse})"

    def put_via_to(
        self, x: Array, space: str, mode: str, layout: Layout | None, convert: str | None
    ) -> str | None:
        dtype = f"torch.{NAMES[convert]}, " if convert else ""
        call = f".to({device_of(space)}, {dtype}{'copy=True, ' if mode == 'copy' else ''}"
        return None if mode == "alias" else in_layout(x, layout, call)

    def put_via_asarray(self, x: Array, space: str, mode: str, convert: str | None) -> str:
        dtype = f", dtype=torch.{NAMES[convert]}" if convert else ""
        return f"torch.asarray({tensor(x)}{dtype}, device={device_of(space)}, copy={COPY[mode]})"

    def put_via_deepcopy(self, x: Array) -> str | None:
        # It copies the whole storage, and keeps the strides.
        whole = f"{x}.untyped_storage().nbytes() == {x}.numel() * {x}.element_size()"
        fits = x.name.isidentifier() and not (x.host or self.tracing) and x.size > 0
        return (
            f"copy.deepcopy({x})"
            if fits and self.peek(f"{x}.is_contiguous() and {whole}")
            else None
        )

    def put_via_clone(self, x: Array, space: str, mode: str, layout: Layout | None) -> str | None:
        call = ".clone(" if mode == "copy" else ".contiguous("
        moved = "" if space == x.space else f".to({device_of(space)})"
        return None if mode == "alias" else in_layout(x, layout, moved + call)

    def put_via_empty(self, x: Array, space: str, mode: str, layout: Layout) -> str | None:
        assign = getattr(self, f"copy_via_{ASSIGNMENTS[self.schedule % len(ASSIGNMENTS)]}")
        made = Array(self.result, x.type, x.dims, space)
        lines = f"{self.alloc(x.type, x.dims, space, layout)}\n{assign(x, made, None, None, None)}"
        return None if mode == "alias" else f"{made} = {lines}"

    def source(self, x: Array, y: Array, window: Part) -> str:
        # Two negations cancel in a copy, which is wrong only if it converts to or from a negated
        # view of integers. No public call makes one.
        integers = x.type != y.type and any(z.type[0] in "su" for z in (x, y))
        negated = integers and not (x.host or y.host) and self.is_lazy(x) and self.is_lazy(y)
        return part(x, window) + (".resolve_neg()" if negated else "")

    def copy_via_copy_(
        self, x: Array, y: Array, source_window: Part, target_window: Part, convert: bool | None
    ) -> str:
        return f"{part(y, target_window)}.copy_({self.source(x, y, source_window)})"

    def copy_via_assign(
        self, x: Array, y: Array, source_window: Part, target_window: Part, convert: bool | None
    ) -> str:
        return f"{tensor(y)}[{target_window or '...'}] = {self.source(x, y, source_window)}"

    def copy_via_out(
        self, x: Array, y: Array, source_window: Part, target_window: Part
    ) -> str | None:
        # It is documented to refuse any overlap, and to resize an `out` that has no elements.
        line = f"torch.cat([{part(x, source_window)}], out={part(y, target_window)})"
        return line if x.space == y.space and x.dims and x.size and y.size else None

    def element(self, value: str, type: str) -> str | None:
        if not self.tracing:
            return tensor(Array(f"np.array({value})", type, (), "ram", host=True))
        number = re.fullmatch(r"np\.\w+\(([^\"]*)\)", value)
        fits = number and type in NUMPY_TYPES and type != "u64"
        return f"torch.tensor({number[1]}, dtype=torch.{NAMES[type]})" if number and fits else None

    def fill_via_fill_(self, x: Array, value: str, window: Part) -> str | None:
        element = self.element(value, x.type)
        return element and f"{part(x, window)}.fill_({element})"

    def fill_via_copy_(self, x: Array, value: str, window: Part) -> str | None:
        element = self.element(value, x.type)
        return element and f"{part(x, window)}.copy_({element})"

    def fill_via_assign(self, x: Array, value: str, window: Part) -> str | None:
        element = self.element(value, x.type)
        return element and f"{tensor(x)}[{window or '...'}] = {element}"

    def is_plain(self, at: Array) -> bool:
        """Whether the index_ methods take it."""
        # A stream may still be writing it.
        ready = "" if at.space == "ram" else f"torch.cuda.synchronize({at}.device) or "
        plain = f"{ready}bool(({at} >= 0).all())"
        return at.type == "s64" and not self.tracing and self.peek(plain)

    def index(self, at: Array, axis: int) -> str | None:
        # The shape of a function's result may not depend on its values.
        return None if self.tracing and at.type == "pred" else index_at(tensor(at), axis)

    def take_via_index(self, x: Array, at: Array, axis: int) -> str | None:
        return (index := self.index(at, axis)) and f"{tensor(x)}[{index}]"

    def take_via_index_select(self, x: Array, at: Array, axis: int) -> str | None:
        if bits(x) != tensor(x):
            return None
        if at.type == "pred" and at.dims == x.dims and not self.tracing:
            return f"{tensor(x)}.masked_select({tensor(at)})"
        return f"{tensor(x)}.index_select({axis}, {tensor(at)})" if self.is_plain(at) else None

    def gather_via_assign(
        self, x: Array, y: Array, at: Array, axis: int, convert: bool | None
    ) -> str | None:
        return (taken := self.take_via_index(x, at, axis)) and f"{tensor(y)}[...] = {taken}"

    def gather_via_out(self, x: Array, y: Array, at: Array, axis: int) -> str | None:
        line = f"torch.index_select({tensor(x)}, {axis}, {tensor(at)}, out={tensor(y)})"
        fits = y.size and x.space == y.space and bits(x) == tensor(x)
        return line if fits and self.is_plain(at) else None

    def scatter_via_assign(
        self, x: Array, y: Array, at: Array, axis: int, convert: bool | None
    ) -> str | None:
        # It is documented to need equal types.
        values = tensor(x) + (f".to({tensor(y)})" if (x.type, x.space) != (y.type, y.space) else "")
        return (index := self.index(at, axis)) and f"{bits(y)}[{index}] = {bits(y, values)}"

    def scatter_via_copy_(self, x: Array, y: Array, at: Array, axis: int) -> str | None:
        if x.space != y.space:
            return None
        if at.type == "pred" and at.dims == y.dims and not self.tracing:
            return f"{bits(y)}.masked_scatter_({tensor(at)}, {bits(x)})"
        return (
            f"{bits(y)}.index_copy_({axis}, {tensor(at)}, {bits(x)})" if self.is_plain(at) else None
        )

    def fill_at_via_assign(self, x: Array, value: str, at: Array, axis: int) -> str | None:
        element, index = self.element(value, x.type), self.index(at, axis)
        return element and index and f"{bits(x)}[{index}] = {bits(x, element)}"

    def fill_at_via_fill_(self, x: Array, value: str, at: Array, axis: int) -> str | None:
        if not (element := self.element(value, x.type)):
            return None
        if at.type == "pred" and at.dims == x.dims:
            return f"{bits(x)}.masked_fill_({tensor(at)}, {bits(x, element)})"
        line = f"{bits(x)}.index_fill_({axis}, {tensor(at)}, {bits(x, element)})"
        return line if at.type == "s64" else None

    def move_via_share_memory_(self, x: Array, twin: bool) -> str | None:
        # Sharing the whole storage of a huge buffer would touch all of it.
        small = x.space == "ram" and self.peek(f"{x}.untyped_storage().nbytes() < 1 << 24")
        return f"{alone(x, twin)}{x}.share_memory_()" if small else None

    def move_via_data(self, x: Array, space: str, twin: bool) -> str:
        return f"{alone(x, twin)}{x}.data = {x}.to({device_of(space)}, copy=True)"

    def resize(self, x: Array, dims: tuple[int, ...], twin: bool) -> str:
        if strided.release_of("torch") < (2, 1) and self.peek(f"{x}.is_shared()"):
            # It refuses, as it is documented to.
            return f"{x} = {x}.clone().resize_({dims})"
        if (x.made_by, x.mode) == ("import", "copy") or (x.crossed and x.mode in ("", "copy")):
            # It shares nothing, yet its storage may be a producer's.
            return f"{x} = {x}.clone().resize_({dims})"
        return f"{alone(x, twin)}{x}.resize_({dims})"

    def compile_via_functionalize(self, function: str, inputs: list[Array]) -> str:
        return f"torch.func.functionalize({function})({', '.join(map(str, inputs))})"

    @functools.cached_property
    def compiles(self) -> bool:
        """It refuses a Python that is newer than itself."""
        with contextlib.suppress(RuntimeError):
            return callable(self.torch.compile(lambda: None, backend="aot_eager"))
        return False

    def compile_via_aot_eager(
        self, function: str, inputs: list[Array], backend: str = "aot_eager"
    ) -> str | None:
        if not self.compiles:
            return None
        # Otherwise an earlier program's function may stand in for this one, and no replay shows it.
        self.torch._dynamo.reset()
        compiled = f'torch.compile({function}, backend="{backend}", dynamic=False)'
        return f"{compiled}({', '.join(map(str, inputs))})"

    def compile_via_inductor(self, function: str, inputs: list[Array]) -> str | None:
        has_compiler = shutil.which(os.environ.get("CXX", "g++"))
        return self.compile_via_aot_eager(function, inputs, "inductor") if has_compiler else None

    def complex_part(self, x: Array, part: str) -> str:
        return f"{x}.{part}"

    def lazy(self, x: Array, lazy: str) -> str | None:
        if x.type in SHELLS:
            return None
        return f"{x}.conj()" if lazy == "conj" else f"torch._neg_view({x})"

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

    # In an exchange: the ways to take another library's array.

    def accept_dlpack_device(self, x: Array, space: str, mode: str) -> str | None:
        line = f"torch.from_dlpack({x}, device={device_of(space)}, copy={COPY[mode]})"
        return line if self.takes_copy else None

    def accept_capsule(self, x: Array, mode: str) -> str | None:
        return None if mode == "copy" else f"torch.from_dlpack({x}.__dlpack__())"

    def accept_capsule_versioned(self, x: Array, mode: str) -> str | None:
        line = f"torch.from_dlpack({x}.__dlpack__(max_version=(1, 0), copy={COPY[mode]}))"
        return line if self.takes_copy else None

    def accept_object_asarray(self, x: Array, space: str, mode: str) -> str:
        return f"torch.asarray({x}, device={device_of(space)}, copy={COPY[mode]})"

    def accept_object_tensor(self, x: Array, mode: str, convert: str | None) -> str | None:
        rest = f", dtype=torch.{NAMES[convert]}" if convert else ""
        call = {"copy": "tensor", "may-alias": "as_tensor"}.get(mode)
        return call and f"torch.{call}({x}{rest})"

    def accept_object_from_numpy(self, x: Array, mode: str, producer: str) -> str | None:
        return f"torch.from_numpy({x})" if mode != "copy" and producer == "numpy" else None

    def accept_buffer_frombuffer(self, x: Array, mode: str) -> str | None:
        line = f"torch.frombuffer({x}, dtype=torch.{NAMES[x.type]}).view({x.dims})"
        return None if mode == "copy" else line
