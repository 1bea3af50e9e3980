"""A third party's adapter of level 1, on the base of all adapters: `serve.py boxes`.

Frozen: it stands for released clients, so never edit it. If a test of it fails, fix memspace.

Its library keeps NumPy arrays in boxes. It refuses in each way that the released base allowed.
"""

import weakref
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

import host
from adapter import ANY_STRIDES, COPY_ARGUMENT, HOST_ARRAYS, INTEGERS, VIEWS, Adapter
from descriptor import GPU_DEVICE_TYPES, Descriptor
from descriptor import TYPES as DLPACK_TYPES
from host import NUMPY_TYPES, TYPE_OF_DTYPE, Array, Host, Json, Unsupported

DTYPES = {type: NUMPY_TYPES[type] for type in (*INTEGERS, "f32", "f64")}
ONE = {np.dtype("int32"): np.int32(1), np.dtype("float32"): np.float32(1)}
VIEWS_OF_BOXES = {"select": host.view, "transpose": host.view}


class Borrowed(SimpleNamespace):
    pass


@dataclass
class Box:
    values: Array
    space: str

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)


class BoxesAdapter(Adapter[Box]):
    host_space = "ram"
    types = list(DTYPES)

    def __init__(self):
        super().__init__()
        self.programs = 0

    def greeting(self) -> Json:
        operands = ["from-host", "from-buffer", "into-host", "into-buffer", "write-shared"]
        common = [*operands, *ANY_STRIDES, "empty", "scalar", "misaligned", "refuse-dead"]
        return {
            "capabilities": {
                "types": self.types,
                "declared": {
                    "*": [*common, "same-space", "cross-space", "releases", "one-address-space"],
                    "host": HOST_ARRAYS,
                    "put": ["may-alias", "donate"],
                    "view": [view for view in VIEWS if view in VIEWS_OF_BOXES],
                    "copy": ["window", "overlap"],
                    "fill": ["window"],
                    "export": ["byte-offset", "null-pointer"],
                    "import": ["may-alias", "alias", "byte-offset", "null-pointer"],
                    **{op: [] for op in ("alloc", "wrap", "compute", "slice", "raw", "describe")},
                    **{op: [] for op in ("sync", "usage")},
                },
                "undeclared": {
                    "compute": ["from-host", *(t for t in DTYPES if DTYPES[t] not in ONE)],
                    "slice": ["from-host"],
                    "wrap": ["from-buffer"],
                    "export": ["from-buffer", *(t for t in DTYPES if t not in DLPACK_TYPES)],
                },
                "undefined": {"*": ["clamp"]},
            },
            "remarks": [f"boxes on NumPy {np.__version__}"],
        }

    def describe_buffer(self, buffer):
        values = buffer.values
        strides = [stride // values.itemsize for stride in values.strides]
        type = TYPE_OF_DTYPE[values.dtype]
        seen = host.strided(type, values.shape, strides, host.address_of(values))
        return seen | {"space": buffer.space}

    def read_buffer(self, buffer):
        return buffer.values.tobytes()

    def view_buffer(self, buffer, how, fields):
        return Box(VIEWS_OF_BOXES[how](buffer.values, how, fields), buffer.space)

    def fill_buffer(self, buffer, value, window):
        buffer.values[host.box(window)] = value.array

    def copy_buffer(self, source, target, windows):
        values = self.values_of(source)[host.box(windows[0])].copy()
        self.values_of(target)[host.box(windows[1])] = values

    def from_dlpack(self, descriptor: Descriptor, copy):
        if descriptor.tensor.device_type in GPU_DEVICE_TYPES:
            raise Unsupported("a GPU")
        return Box(np.from_dlpack(descriptor, copy=copy), descriptor.space)

    def cpu_reads(self, space):
        return True

    def settle(self):
        assert all(isinstance(name, int) for name in self.named)

    def is_out_of_memory(self, error):
        return super().is_out_of_memory(error) or "too big" in str(error)

    def values_of(self, array):
        return array.array if isinstance(array, Host) else array.values

    def op_reset(self, schedule=0):
        self.programs += 1
        super().op_reset(schedule)

    def op_alloc(self, type, dims, space, device=None, layout=None):
        if layout and "color" in layout:
            raise NotImplementedError("colors")
        order = host.major_to_minor(layout, len(dims))
        values = np.empty([dims[axis] for axis in order], DTYPES[type])
        return Box(values.transpose(np.argsort(order)), space)

    def op_put(self, source, space, device=None, mode="copy"):
        if mode == "alias":
            raise ValueError("boxes never promise to share")
        if mode == "donate":
            self.extra = {"source_kept": True}
        here = self.op_describe(source)["space"] == space
        copy = COPY_ARGUMENT.get(mode, True) if here else True
        values = self.values_of(source)
        return Box(
            self.one_of(
                lambda: np.array(values, copy=copy), lambda: np.array(values, order="C", copy=copy)
            ),
            space,
        )

    def op_wrap(self, owner, space, device=None):
        if space != self.host_space:
            raise RuntimeError("not the owner's space")
        borrowed = Borrowed(__array_interface__=owner.array.__array_interface__)
        weakref.finalize(borrowed, self.on_release())
        return Box(np.asarray(borrowed), space)

    def op_slice(self, source, window, space=None, device=None):
        return Box(source.values[host.box(window)].copy(), space or source.space)

    def op_compute(self, source, device):
        sum = source.values + ONE[source.values.dtype]
        return Box(np.asarray(sum), {"cpu": "ram", "dev": "mem"}[device])

    def op_export(self, source, **options):
        return super().op_export(source, **options)


def make():
    if not hasattr(np, "from_dlpack"):
        raise LookupError("boxes need NumPy 2.1")
    return BoxesAdapter()
