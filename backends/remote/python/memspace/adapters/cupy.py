"""CuPy: the memory of each GPU. In `ram`, a buffer is the NumPy array that CuPy gives back."""

import sys

from memspace.base import COPY, Array, Layout, Window, host_lines, strided
from memspace.base.arrays import shape_source
from memspace.base.greeting import joined
from memspace.base.like_numpy import LikeNumPy
from memspace.base.streams import OnStreams

STREAMS = """\
held = []
spin = cupy.RawKernel(
    'extern "C" __global__ void spin(long long cycles) {'
    " for (long long end = clock64() + cycles; clock64() < end;) {} }",
    "spin",
)
def null_stream_after(gpu, event=None):
    with cupy.cuda.Device(gpu):
        if event:
            cupy.cuda.Stream.null.wait_event(event)
        return cupy.cuda.Stream.null.record()
@contextlib.contextmanager
def on_cupy_stream(stream, gpus, *arrays):
    # The pool knows only the stream that a block was allocated on.
    held.append((stream, arrays))
    others = [gpu for gpu in gpus if gpu != stream.device_id]
    with cupy.cuda.Device(stream.device_id), stream:
        # Work with no stream is on a null one, for which no other waits by itself.
        for gpu in range(cupy.cuda.runtime.getDeviceCount()):
            stream.wait_event(null_stream_after(gpu))
        for gpu in others:
            null_stream_after(gpu, stream.record())
        yield
        for gpu in others:
            stream.wait_event(null_stream_after(gpu))
"""
Part = Window | None


def module_of(space: str) -> str:
    return "np" if space == "ram" else "cupy"


class CuPy(LikeNumPy, OnStreams):
    library, title, package = "cupy", "CuPy", "cupy-cuda12x"
    imports = "import contextlib\nimport cupy"
    setup = STREAMS
    # A kernel faults on a misaligned element, and is compiled for each type and rank.
    declared = joined(strided.declared("negative-strides"), strided.at_level_2())
    compiled = ("compute",)

    def start(self) -> None:
        from cupy.cuda import runtime

        try:
            self.gpus = runtime.getDeviceCount()
        except runtime.CUDARuntimeError as error:
            raise LookupError(f"CuPy finds no GPU ({error}); install an NVIDIA driver") from error
        self.topology = strided.machine(self.gpus)
        names = (runtime.getDeviceProperties(gpu)["name"].decode() for gpu in range(self.gpus))
        self.remarks = [f"gpu{i} is {name}" for i, name in enumerate(names)]
        self.undeclared = {"compute": strided.not_computed(self.types), "view": ["retype"]}
        self.undeclared |= strided.lacks_of_numpy_2_0()
        self.undeclared = joined(self.undeclared, {"*": ["big-endian"]})
        if self.gpus > 1:
            self.undeclared = joined(self.undeclared, {"*": ["positions", "mask"]})
        # Before DLPack 1.0, it takes no `copy`, and always shares. Since then it passes `copy` to
        # the producer, and its own arrays refuse copy=True unless the copy goes to the CPU.
        self.takes_copy = "copy (" in (sys.modules["cupy"].from_dlpack.__doc__ or "")
        self.declare_streams()

    def on_device(self, space: str, line: str, binds: bool = True) -> str:
        """CuPy works on the current device, which should be the array's."""
        if space == "ram" or self.gpus == 1:
            return line
        bound = f"{self.result} = {line}" if binds else line
        return f"with cupy.cuda.Device({space.removeprefix('hbm')}):\n    {bound}"

    def address(self, x: Array) -> str:
        return f"{x}.ctypes.data" if x.space == "ram" else f"{x}.data.ptr"

    def space(self, x: Array) -> str:
        return f'(f"hbm{{{x}.device.id}}" if isinstance({x}, cupy.ndarray) else "ram")'

    def settle(self) -> str:
        lines = (f"cupy.cuda.Device({gpu}).synchronize()" for gpu in range(self.gpus))
        return "\n".join([*lines, "held.clear()"])

    def make_queue(self, device: str) -> str:
        return self.on_device(f"hbm{self.gpu_of(device)}", "cupy.cuda.Stream(non_blocking=True)")

    def record(self, queue: str) -> str:
        # An event belongs to the device that is current when it is made.
        return f"with cupy.cuda.Device({queue}.device_id):\n    {self.result} = {queue}.record()"

    def spin(self, cycles: int) -> str:
        return f"spin((1,), (1,), (np.int64({cycles}),))"

    def read(self, x: Array) -> str:
        return f"cupy.asnumpy({x})"

    def alloc(self, type: str, dims: tuple[int, ...], space: str, layout: Layout | None) -> str:
        dense = [dims[axis] for axis in layout.order] if layout else dims
        line = f"{module_of(space)}.empty({shape_source(dense)}, {self.dtype_of(type)})"
        return self.on_device(space, line + (f".transpose({layout.inverse})" if layout else ""))

    def put(
        self, x: Array, space: str, mode: str, layout: Layout | None, convert: str | None
    ) -> str | None:
        if mode == "alias" and (space != x.space or layout or convert not in (None, x.type)):
            return None
        source, order = (f"{x}.transpose({layout.order})", ', order="C"') if layout else (x, "")
        dtype = f", {self.dtype_of(convert or x.type)}" if convert or x.big_endian else ""
        if space != "ram":
            line = f"cupy.{'array' if mode == 'copy' else 'asarray'}({source}{dtype}{order})"
        elif x.space == "ram":
            line = f"np.array({source}{dtype}{order}, copy={COPY[mode]})"
        else:
            line = f"np.asarray(cupy.asnumpy({source}{order}){dtype})"
        return self.on_device(space, line + (f".transpose({layout.inverse})" if layout else ""))

    def operand(self, x: Array, beside: Array) -> str | None:
        if beside.space == "ram":
            return x.name if x.space == "ram" else f"cupy.asnumpy({x})"
        # A subscript runs on the current device.
        return f"cupy.asarray({x})" if self.gpus == 1 else None

    def copy(
        self, x: Array, y: Array, source_window: Part, target_window: Part, convert: bool | None
    ) -> str:
        source, rest = x[source_window], ', casting="unsafe"' if convert else ""
        if y.space == "ram":
            return f"np.copyto({y[target_window]}, cupy.asnumpy({source}).copy(){rest})"
        source = f"cupy.asarray({source})" if x.space == "ram" else source
        line = f"cupy.copyto({y[target_window]}, {source}{rest})"
        return self.on_device(y.space, line, binds=False)

    def fill(self, x: Array, value: str, window: Window | None) -> str:
        return self.on_device(x.space, f"{x[window]}.fill({value})", binds=False)

    def reshape(self, x: Array, dims: tuple[int, ...]) -> str:
        return self.on_device(x.space, f"{x}.reshape({dims})")

    def broadcast(self, x: Array, dims: tuple[int, ...]) -> str:
        if x.space == "ram":
            return host_lines.view(x, "broadcast", {"dims": dims}, self.result)
        return f"cupy.broadcast_to({x}, {dims})"

    def compute(self, x: Array, widen: str | None) -> str:
        wide = f"{x}.astype({self.dtype_of(widen)})" if widen else x
        return self.on_device(x.space, f"{module_of(x.space)}.asarray({wide} + 1)")

    def export(self, x: Array) -> str:
        current = "" if x.space == "ram" else f"{x}.device.use()\n"
        return f"{current}{self.result} = {x}"

    def from_dlpack(self, descriptor: Array, mode: str) -> str:
        if descriptor.space == "ram":
            return strided.numpy_from_dlpack(descriptor, mode)
        line = f"cupy.from_dlpack({descriptor}, copy={COPY[mode]})"
        if not self.takes_copy:
            line = f"cupy.from_dlpack({descriptor}){'.copy()' if mode == 'copy' else ''}"
        return self.on_device(descriptor.space, line)
