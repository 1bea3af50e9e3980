"""An array library for the tests of adapters, with the bugs that $BUGS names."""

import collections
import ctypes
import math
import os
import time
import types

import numpy as np

__version__ = os.environ.get("TOY_VERSION", "1.2.3+toy")
BUGS = os.environ.get("BUGS", "").split()
kept, streams = [], []


class Tensor:
    def __init__(self, data, space="ram"):
        self.data, self.space = data, space
        self.shape, self.dtype = data.shape, data.dtype

    def numpy(self):
        return self.data[::-1] if "reads-backwards" in BUGS else self.data

    @property
    def address(self):
        if "look-crashes" in BUGS:
            ctypes.string_at(0)
        if "look-raises" in BUGS:
            raise OSError("no address")
        return self.data.ctypes.data

    @property
    def strides(self):
        return self.data.strides[::-1] if "lies-of-strides" in BUGS else self.data.strides

    # As before DLPack 1.0.
    def __dlpack__(self, stream=None):
        if "export-crashes" in BUGS:
            ctypes.string_at(0)
        if "export-leaks" in BUGS:
            kept.append(self.data)
        return (self.data[::-1] if "exports-backwards" in BUGS else self.data).__dlpack__()

    def __dlpack_device__(self):
        return self.data.__dlpack_device__()


def array(source, space="ram", copy=True, order="K"):
    data = source.data if isinstance(source, Tensor) else source
    if "crashes" in BUGS:
        ctypes.string_at(0)
    if "hangs" in BUGS:
        time.sleep(1000)
    if "refuses" in BUGS or ("refuses-f32" in BUGS and data.dtype == np.float32):
        raise ValueError(f"not today, with {data.size} elements")
    if "rejects-s32" in BUGS and data.dtype == np.int32:
        raise ValueError("integers are out of stock")
    if "refuses-to-share" in BUGS and copy is False:
        raise ValueError("it would have to copy")
    if "leaks" in BUGS:
        kept.append(data)
    if "aliases" in BUGS or ("aliases-if-aligned" in BUGS and data.ctypes.data % 64 == 0):
        copy = None
    if "copies" in BUGS:
        copy = True
    data = np.array(data, copy=copy, order="K" if "ignores-order" in BUGS else order)
    if "flattens" in BUGS:
        data = data.reshape(-1)
    if "quiets-nans" in BUGS:
        data[np.isnan(data)] = np.nan
    if "loses-the-last" in BUGS:
        data.flat[-1] = 0
    return Tensor(data, "ram" if "stays-in-ram" in BUGS else space)


def clone(source):
    return array(source, copy=None if "clone-aliases" in BUGS else True)


def from_dlpack(producer):
    data = np.from_dlpack(producer)
    if "import-crashes" in BUGS:
        ctypes.string_at(0)
    if "import-refuses" in BUGS:
        raise BufferError("no imports today")
    if "imports-backwards" in BUGS:
        data = data[::-1]
    if "import-leaks" in BUGS:
        kept.append(data)
    if "import-lets-go" in BUGS:
        memory = (ctypes.c_char * data.nbytes).from_address(data.ctypes.data)
        data = np.frombuffer(memory, data.dtype).reshape(data.shape)
    return Tensor(data)


def assign(target, source):
    if target.shape != source.shape and "broadcasts" not in BUGS:
        raise ValueError("the shapes differ")
    target.data[...] = source.data


class Stream:
    """Does its work in order, as late as it may. Inside `with`, `later` queues on it."""

    current = None

    def __init__(self):
        self.work = collections.deque()
        self.done = 0
        streams.append(self)

    def __enter__(self):
        Stream.current = self

    def __exit__(self, *error):
        Stream.current = None

    def record(self):
        count = self.done + len(self.work)
        return types.SimpleNamespace(wait=lambda: self.wait(count))

    def wait_for(self, event):
        if "ignores-waits" not in BUGS:
            self.work.append(event.wait)

    def wait(self, count=math.inf):
        while self.work and self.done < count:
            self.done += 1
            self.work.popleft()()


def wait_for_all():
    for stream in streams:
        stream.wait()


def later(work, value):
    Stream.current.work.append(lambda: work(value)) if Stream.current else work(value)


def astype(source, dtype):
    data = source.data if isinstance(source, Tensor) else source
    if "converts-bytes" in BUGS and data.dtype == np.bool_:
        data = data.view(np.uint8)
    return Tensor(np.asarray(data.astype(dtype)))


def take(source, positions, axis):
    return Tensor(
        source.data.take(positions.data, axis, mode="clip" if "clips" in BUGS else "raise")
    )


def compress(source, mask, axis):
    selected = mask.data[::-1] if "masks-backwards" in BUGS else mask.data
    return Tensor(source.data.compress(selected, axis))


def resize(tensor, dims):
    if tensor.data.base is not None:
        if "resizes-first" in BUGS:
            tensor.shape = dims
        raise ValueError("it does not own its memory")
    tensor.__init__(np.resize(tensor.data, dims), tensor.space)


def compile(function):
    def call(*inputs):
        if "compile-crashes" in BUGS:
            ctypes.string_at(0)
        if "compile-refuses" in BUGS:
            raise ValueError("no compiler today")
        if "compile-drops-writes" in BUGS:
            inputs = [Tensor(x.data.copy()) for x in inputs]
        return function(*inputs)

    return call
