"""A third party's adapter of level 1, on the base of strided libraries: `serve.py arrays`.

Frozen: it stands for released clients, so never edit it. If a test of it fails, fix memspace.
"""

import numpy as np

import host
from host import NUMPY_TYPES, TYPE_OF_DTYPE, Host
from strided import StridedAdapter, machine, usual_capabilities


class ArraysAdapter(StridedAdapter[np.ndarray]):
    types = list(NUMPY_TYPES)

    def greeting(self):
        capabilities = usual_capabilities(self.types, gpus=0)
        capabilities["declared"]["*"].append("negative-strides")
        capabilities["undeclared"]["view"] = ["retype"]
        return {"topology": machine(0) | {"name": "arrays"}, "capabilities": capabilities}

    def describe_buffer(self, buffer):
        return host.describe(buffer, TYPE_OF_DTYPE[buffer.dtype]) | {"space": self.host_space}

    def read_buffer(self, buffer):
        return buffer.tobytes()

    def view_buffer(self, buffer, how, fields):
        if how == "select":
            return buffer[host.selection(**fields)]
        if how == "retype":
            return buffer.view(NUMPY_TYPES[fields["type"]])
        return host.view(buffer, how, fields)

    def fill_buffer(self, buffer, value, window):
        self.assign(self.part(buffer, window), self.operand(value))

    def from_dlpack(self, descriptor, copy):
        return np.from_dlpack(descriptor, copy=copy)

    def operand(self, array):
        return array.array if isinstance(array, Host) else array

    def empty(self, type, dims, order, space):
        dtype = NUMPY_TYPES[type]
        strides = host.dense_strides(dims, order)
        block = np.empty(host.span(dims, strides)[1], dtype)
        return np.ndarray(dims, dtype, block, 0, [stride * dtype.itemsize for stride in strides])

    def convert(self, source, space, copy):
        return np.array(source, copy=copy)

    def assign(self, target, source):
        target[...] = source.copy()

    def op_compute(self, source, device, widen=None):
        values = self.operand(source)
        return np.asarray((values.astype(host.storage_dtype(widen)) if widen else values) + 1)


make = ArraysAdapter
