"""As much of PyTorch as whole copies of bytes on streams need."""

from types import SimpleNamespace

import lazy_gpus
import numpy as np

__version__ = "2.16"
uint8 = np.dtype(np.uint8)


class Stream(lazy_gpus.Stream):
    def __init__(self, gpu):
        super().__init__(gpu)
        self.device = SimpleNamespace(index=gpu)

    def record_event(self):
        return lazy_gpus.Event(self)

    def wait_stream(self, other):
        self.wait_event(other.record_event())


default_streams = {gpu: Stream(gpu) for gpu in range(lazy_gpus.COUNT)}
lazy_gpus.current.update(default_streams)


class Tensor:
    def __init__(self, values, gpu=None):
        self.values, self.device, self.is_cuda = values, SimpleNamespace(index=gpu), gpu is not None
        self.shape, self.dtype, self.recorded = values.shape, values.dtype, False

    def __del__(self):
        # The allocator gives the block to another.
        if self.is_cuda and not self.recorded:
            self.values[...] = 99

    def record_stream(self, stream):
        self.recorded = True

    def untyped_storage(self):
        return SimpleNamespace(resizable=lambda: True)

    def data_ptr(self):
        return self.values.ctypes.data

    def stride(self):
        return self.values.strides

    def is_conj(self):
        return False

    is_neg = is_conj

    def to(self, device, copy):
        made = Tensor(np.zeros_like(self.values), int(device.removeprefix("cuda:")))
        return made.copy_(self)

    def copy_(self, source):
        gpu = self.device.index
        if not source.is_cuda:
            lazy_gpus.copy(self.values, source.values.copy(), gpu)
            return self
        # Between GPUs it runs on the source's current stream, fenced with the target's.
        ours, theirs = lazy_gpus.current[gpu], lazy_gpus.current[source.device.index]
        theirs.wait_stream(ours)
        lazy_gpus.copy(self.values, source.values, theirs.gpu)
        ours.wait_stream(theirs)
        return self

    def cpu(self):
        return Tensor(lazy_gpus.download(self.values, self.device.index))

    def numpy(self):
        return self.values


def from_dlpack(source): ...


from_numpy = Tensor
cuda = SimpleNamespace(
    is_available=lambda: True,
    device_count=lambda: lazy_gpus.COUNT,
    get_device_name=lambda gpu: "stand-in",
    Stream=Stream,
    stream=lazy_gpus.using,
    default_stream=default_streams.get,
    synchronize=lazy_gpus.synchronize,
    _sleep=lambda cycles: None,
    OutOfMemoryError=MemoryError,
)
