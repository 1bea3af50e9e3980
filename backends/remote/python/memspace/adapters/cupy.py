"""CuPy: the memory of each GPU. In `ram`, a buffer is the NumPy array that CuPy gives back."""

import sys

from memspace.base import COPY, Adapter, Array, Layout, Window, host_lines, strided
from memspace.base.arrays import shape_source


def dtype_of(type: str) -> str:
    return f"np.{strided.NUMPY_NAMES[type]}"


def module_of(space: str) -> str:
    return "np" if space == "ram" else "cupy"


class CuPy(Adapter):
    library, title, package = "cupy", "CuPy", "cupy-cuda12x"
    types = strided.NUMPY_DTYPES
    # A kernel faults on a misaligned element, and is compiled for each type and rank.
    declared = strided.declared("negative-strides")
    compiled = ("compute",)
    slices_by_put = True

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
        # Before DLPack 1.0, it takes no `copy`, and always shares.
        self.takes_copy = "copy (" in (sys.modules["cupy"].from_dlpack.__doc__ or "")

    def on_device(self, space: str, line: str, binds: bool = True) -> str:
        """CuPy works on the current device, which should be the array's."""
        if space == "ram" or self.gpus == 1:
            return line
        bound = f"{self.result} = {line}" if binds else line
        return f"with cupy.cuda.Device({space.removeprefix('hbm')}):\n    {bound}"

    def address(self, x: Array) -> str:
        return f"{x}.ctypes.data" if x.space == "ram" else f"{x}.data.ptr"

    def byte_strides(self, x: Array) -> str:
        return f"{x}.strides"

    def space(self, x: Array) -> str:
        return f'(f"hbm{{{x}.device.id}}" if isinstance({x}, cupy.ndarray) else "ram")'

    def settle(self) -> str:
        return "\n".join(f"cupy.cuda.Device({gpu}).synchronize()" for gpu in range(self.gpus))

    def read(self, x: Array) -> str:
        return f"cupy.asnumpy({x})"

    def alloc(self, type: str, dims: tuple[int, ...], space: str, layout: Layout | None) -> str:
        dense = [dims[axis] for axis in layout.order] if layout else dims
        line = f"{module_of(space)}.empty({shape_source(dense)}, {dtype_of(type)})"
        return self.on_device(space, line + (f".transpose({layout.inverse})" if layout else ""))

    def put(self, x: Array, space: str, mode: str, layout: Layout | None) -> str | None:
        if mode == "alias" and (space != x.space or layout):
            return None
        source, order = (f"{x}.transpose({layout.order})", ', order="C"') if layout else (x, "")
        if space != "ram":
            line = f"cupy.{'array' if mode == 'copy' else 'asarray'}({source}{order})"
        elif x.space == "ram":
            line = f"np.array({source}{order}, copy={COPY[mode]})"
        else:
            line = f"cupy.asnumpy({source}{order})"
        return self.on_device(space, line + (f".transpose({layout.inverse})" if layout else ""))

    def copy(
        self, x: Array, y: Array, source_window: Window | None, target_window: Window | None
    ) -> str:
        source = x[source_window]
        if y.space == "ram":
            return f"np.copyto({y[target_window]}, cupy.asnumpy({source}).copy())"
        source = f"cupy.asarray({source})" if x.space == "ram" else source
        return self.on_device(y.space, f"cupy.copyto({y[target_window]}, {source})", binds=False)

    def fill(self, x: Array, value: str, window: Window | None) -> str:
        return self.on_device(x.space, f"{x[window]}.fill({value})", binds=False)

    def select(self, x: Array, index: str) -> str:
        return f"{x}[{index}]"

    def transpose(self, x: Array, axes: tuple[int, ...]) -> str:
        return f"{x}.transpose({axes})"

    def reshape(self, x: Array, dims: tuple[int, ...]) -> str:
        return self.on_device(x.space, f"{x}.reshape({dims})")

    def broadcast(self, x: Array, dims: tuple[int, ...]) -> str:
        if x.space == "ram":
            return host_lines.view(x, "broadcast", {"dims": dims}, self.result)
        return f"cupy.broadcast_to({x}, {dims})"

    def retype(self, x: Array, type: str) -> str:
        return f"{x}.view({dtype_of(type)})"

    def compute(self, x: Array, widen: str | None) -> str:
        wide = f"{x}.astype({dtype_of(widen)})" if widen else x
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
