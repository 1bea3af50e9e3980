"""As much of CuPy as whole copies on streams need."""

import contextlib
import sys
from types import SimpleNamespace

import lazy_gpus
import numpy as np

__version__ = "14.0"
gpus = [0]  # the last is the current one


class Device:
    def __init__(self, gpu):
        self.id = gpu

    def __enter__(self):
        gpus.append(self.id)

    def __exit__(self, *error):
        gpus.pop()

    def synchronize(self):
        lazy_gpus.synchronize(self.id)


class Stream(lazy_gpus.Stream):
    def __init__(self, non_blocking):
        super().__init__(gpus[-1])
        self.device_id, self.entered = self.gpu, contextlib.ExitStack()

    def __enter__(self):
        assert self.gpu == gpus[-1], "a stream is used on its own device"
        self.entered.enter_context(lazy_gpus.using(self))

    def __exit__(self, *error):
        self.entered.close()

    def record(self):
        assert self.gpu == gpus[-1], "an event is recorded on its own device"
        return lazy_gpus.Event(self)


class Null:
    def __getattr__(self, name):
        return getattr(null_streams[gpus[-1]], name)


Stream.null = Null()
for gpu in range(lazy_gpus.COUNT):
    with Device(gpu):
        lazy_gpus.current[gpu] = Stream(non_blocking=False)
null_streams = dict(lazy_gpus.current)


class ndarray:
    def __init__(self, like):
        self.values, self.device = np.zeros_like(like), Device(gpus[-1])
        self.shape, self.dtype, self.strides = like.shape, like.dtype, self.values.strides
        self.data = SimpleNamespace(ptr=self.values.ctypes.data)

    def __del__(self):
        # The pool gives the block to another.
        self.values[...] = 99


def array(source):
    values = source.values if isinstance(source, ndarray) else source.copy()
    made = ndarray(values)
    lazy_gpus.copy(made.values, values, gpus[-1])
    return made


def copyto(target, source):
    lazy_gpus.copy(target.values, source.values, gpus[-1])


def asnumpy(source):
    on_gpu = isinstance(source, ndarray)
    return lazy_gpus.download(source.values, source.device.id) if on_gpu else source


def RawKernel(source, name):
    return lambda grid, block, arguments: None


from_dlpack = None
runtime = SimpleNamespace(
    getDeviceCount=lambda: lazy_gpus.COUNT, getDeviceProperties=lambda gpu: {"name": b"stand-in"}
)
cuda = sys.modules["cupy.cuda"] = SimpleNamespace(Device=Device, Stream=Stream, runtime=runtime)
