"""CuPy: the memory of each GPU. In `ram`, a buffer is the NumPy array that CuPy gives back."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import cupy
import numpy as np

import host
from descriptor import GPU_DEVICE_TYPES, Descriptor
from host import NUMPY_TYPES, TYPE_OF_DTYPE, Host, Json, Unsupported
from numpy_adapter import NumpyAdapter, allow_for_numpy_2_0
from strided import machine, usual_capabilities


def on_gpu(array: Any) -> bool:
    return isinstance(array, cupy.ndarray)


def device_of(array: Any) -> AbstractContextManager[Any]:
    """CuPy works on the current device, which should be the array's."""
    return cupy.cuda.Device(array.device.id) if on_gpu(array) else nullcontext()  # type: ignore[no-any-return, unused-ignore]


def device_for(space: str) -> Any:
    return cupy.cuda.Device(int(space.removeprefix("hbm")))


class CupyAdapter(NumpyAdapter):
    def __init__(self) -> None:
        super().__init__()
        try:
            self.gpus = cupy.cuda.runtime.getDeviceCount()
        except cupy.cuda.runtime.CUDARuntimeError as error:
            raise LookupError(f"CuPy finds no GPU ({error}); install an NVIDIA driver") from error

    def greeting(self) -> Json:
        capabilities = usual_capabilities(self.types, self.gpus)
        capabilities["declared"]["*"].append("negative-strides")
        capabilities["undeclared"] |= {"raw": ["from-buffer"], "view": ["retype"]}
        allow_for_numpy_2_0(capabilities)
        # A kernel is compiled for each type and rank, and faults on a misaligned element.
        capabilities["compiled"] = ["compute"]
        properties = map(cupy.cuda.runtime.getDeviceProperties, range(self.gpus))
        return {
            "topology": machine(self.gpus) | {"name": "cupy"},
            "capabilities": capabilities,
            "remarks": [
                f"CuPy {cupy.__version__}",
                *(f"gpu{i} is {gpu['name'].decode()}" for i, gpu in enumerate(properties)),
            ],
        }

    def describe_buffer(self, buffer: Any) -> Json:
        if not on_gpu(buffer):
            return super().describe_buffer(buffer)
        strides = [stride // buffer.itemsize for stride in buffer.strides]
        seen = host.strided(TYPE_OF_DTYPE[buffer.dtype], buffer.shape, strides, buffer.data.ptr)
        return seen | {"space": f"hbm{buffer.device.id}"}

    def read_buffer(self, buffer: Any) -> bytes:
        return bytes(cupy.asnumpy(buffer).tobytes())

    def view_buffer(self, buffer: Any, how: str, fields: Json) -> Any:
        with device_of(buffer):
            if on_gpu(buffer) and how == "broadcast":
                return cupy.broadcast_to(buffer, fields["dims"])
            if on_gpu(buffer) and how == "reshape":
                # Assigning the shape never copies.
                reshaped = buffer.view()
                reshaped.shape = tuple(fields["dims"])
                return reshaped
            return super().view_buffer(buffer, how, fields)

    def fill_buffer(self, buffer: Any, value: Host, window: Json | None) -> None:
        with device_of(buffer):
            super().fill_buffer(buffer, value, window)

    def from_dlpack(self, descriptor: Descriptor, copy: bool | None) -> Any:
        if descriptor.tensor.device_type not in GPU_DEVICE_TYPES:
            return super().from_dlpack(descriptor, copy)
        with device_for(descriptor.space):
            try:
                return cupy.from_dlpack(descriptor, copy=copy)
            except TypeError as error:
                if "keyword argument" not in str(error):
                    raise
            # Before DLPack 1.0, it takes no `copy`, and always shares.
            shared = cupy.from_dlpack(descriptor)
            return shared.copy() if copy else shared

    def settle(self) -> None:
        for gpu in range(self.gpus):
            cupy.cuda.Device(gpu).synchronize()

    def empty(self, type: str, dims: list[int], order: list[int], space: str) -> Any:
        if space == "ram":
            return super().empty(type, dims, order, space)
        with device_for(space):
            dense = cupy.empty([dims[axis] for axis in order], NUMPY_TYPES[type])
            return dense.transpose(np.argsort(order).tolist())

    def convert(self, source: Any, space: str, copy: bool | None) -> Any:
        if space == "ram" and not on_gpu(source):
            return super().convert(source, space, copy)
        if copy is False and self.describe_buffer(source)["space"] != space:
            raise Unsupported("sharing between spaces")
        if space == "ram":
            return cupy.asnumpy(source)
        with device_for(space):
            return cupy.array(source) if copy else cupy.asarray(source)

    def assign(self, target: Any, source: Any) -> None:
        if not on_gpu(target):
            np.copyto(target, cupy.asnumpy(source).copy())
            return
        with device_of(target):
            cupy.copyto(target, source if on_gpu(source) else cupy.asarray(source))

    def op_wrap(self, owner: Any, space: str, device: str | None = None) -> Any:
        raise Unsupported("wrap")

    def op_export(self, source: Any, **options: bool) -> Descriptor:  # type: ignore[override]
        with device_of(source):
            return super().op_export(source, **options)

    def op_compute(self, source: Any, device: str, widen: str | None = None) -> Any:
        if not on_gpu(source):
            return super().op_compute(source, device, widen)
        with device_of(source):
            return (source.astype(NUMPY_TYPES[widen]) if widen else source) + 1


def make() -> CupyAdapter:
    return CupyAdapter()
