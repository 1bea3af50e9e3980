"""dpctl.memory: the three kinds of USM, in two contexts for each device.

USM is untyped, so a buffer's shape is the one that the program gave it. In `ram`, which SYCL does
not allocate, a buffer is a NumPy array of bytes.

A queue is an in-order one in its device's context; the host's is in the first context.
"""

import sys
from collections.abc import Sequence

import numpy as np

from memspace.base import Adapter, Array
from memspace.base.arrays import dtype_source
from memspace.base.greeting import ON_HOST
from memspace.base.host import NUMPY_TYPES, Json

CONTEXTS = 2
KINDS = {"device": "device", "shared": "managed", "host": "pinned_host"}
FIND_THE_RUNTIME = """\
import os
import sys
# pip installs Intel's CPU runtime without telling the OpenCL loader where it is.
if os.path.exists(runtime := f"{sys.prefix}/lib/libintelocl.so"):
    os.environ.setdefault("OCL_ICD_FILENAMES", runtime)
"""
CLASSES = """\
class Borrowed(types.SimpleNamespace):
    \"""Lends what it does not hold.\"""
class Stall(types.SimpleNamespace):
    \"""Occupies the host task that lets go of it.\"""
    def __del__(self):
        time.sleep(self.seconds)
"""
LONGEST_STALL = 1.0
NO_DEVICE = f"for a CPU one, run `{sys.executable} -m pip install intel-opencl-rt`"


def bytes_of(x: Array) -> str:
    # Unlike reshape, frombuffer refuses an array that is not dense and row-major.
    return f"np.frombuffer({x}, np.uint8)" if x.host else x.name


class Dpctl(Adapter):
    library, package = "dpctl", "dpctl intel-opencl-rt intel-sycl-rt"
    imports = (
        FIND_THE_RUNTIME + "import time\nimport types\nimport dpctl\nimport dpctl.memory as usm"
    )
    types = tuple(NUMPY_TYPES)
    declared = {  # noqa: RUF012
        "*": ["scalar", "misaligned", "write-shared"],
        "put": ["cross-context", "queued", "host-until-done"],
        "copy": ["cross-context", "queued", "host-until-done"],
        "fill": ["window", *ON_HOST],
        "read": ON_HOST,
    }
    # It has only memset, and SYCL's memcpy is like C's.
    undeclared = {"fill": ["into-buffer"], "wrap": ["basic"]}  # noqa: RUF012
    undefined = {"copy": ["overlap"]}  # noqa: RUF012

    def start(self) -> None:
        import dpctl

        self.usm = sys.modules["dpctl.memory"]
        self.topology = {
            "devices": [{"name": "host", "kind": "cpu", "default": "ram"}],
            "spaces": [{"name": "ram", "kind": "unpinned_host", "devices": ["host"]}],
        }
        self.setup = CLASSES
        self.queues: list[str] = []
        for number, device in enumerate(dpctl.get_devices()):
            kind = device.device_type.name
            self.setup += f"{kind}{number} = dpctl.get_devices()[{number}]\n"
            for context in range(CONTEXTS if device.has_aspect_usm_shared_allocations else 0):
                self.add(f"{kind}{number}", f"{kind}{number}c{context}", kind)
                self.remarks = [*self.remarks, f"{self.queues[-1]} is {device.name.strip()}"]
        if not self.queues:
            raise LookupError(f"dpctl finds no SYCL device; {NO_DEVICE}")

    def add(self, device: str, queue: str, kind: str) -> None:
        self.queues.append(queue)
        # Given a device, and not a list, dpctl returns the one context that it has cached.
        self.setup += f"{queue} = dpctl.SyclQueue(dpctl.SyclContext([{device}]), {device})\n"
        self.topology["devices"].append(
            {"name": queue, "kind": kind, "default": f"{queue}_device", "context": queue}
        )
        self.topology["spaces"] += [
            {"name": f"{queue}_{usm}", "kind": of, "devices": [queue]} for usm, of in KINDS.items()
        ]

    def usual(self, op: str, request: Json) -> Sequence[str]:
        return ("method", "memcpy") if op in ("put", "copy") else ()

    def is_out_of_memory(self, error: BaseException) -> bool:
        return isinstance(error, MemoryError | self.usm.USMAllocationError)

    def shape(self, x: Array) -> None:
        return None

    def order(self, x: Array) -> str:
        return f"range({len(x.dims)})"

    def address(self, x: Array) -> str:
        if x.space == "ram":
            return f"{x}.ctypes.data"
        return f'{x}.__sycl_usm_array_interface__["data"][0]'

    def space(self, x: Array) -> str:
        if x.space == "ram":
            return '"ram"'
        contexts = ", ".join(f"{queue}.sycl_context" for queue in self.queues)
        return f'{self.queues}[[{contexts}].index({x}.sycl_context)] + "_" + {x}.get_usm_type()'

    def borrowed(self, x: Array) -> str:
        return f"{x}.reference_obj"

    def settle(self) -> str:
        return f"{self.queues[0]}.wait()"

    def keep(self, objects: Sequence[object], event: str) -> str:
        """Until the event, as its documentation asks. `settle` waits for this task."""
        listed = ", ".join(map(str, objects))
        return f"{self.queues[0]}._submit_keep_args_alive([{listed}], [{event}])"

    def make_queue(self, device: str) -> str:
        like = device if device in self.queues else self.queues[0]
        return f'dpctl.SyclQueue({like}.sycl_context, {like}.sycl_device, property="in_order")'

    def record(self, queue: str) -> str:
        return f"{queue}.submit_barrier()"

    def wait(self, event: str, queue: str) -> str:
        return f"{queue}.submit_barrier([{event}])"

    def sync(self, queue_or_event: str) -> str:
        return f"{queue_or_event}.wait()"

    def busy(self, queue: str, seconds: float, holds: Sequence[Array] | None) -> str:
        stall = f"Stall(seconds={min(seconds, LONGEST_STALL)})"
        return self.keep([queue, *(holds or ())], f"{queue}._submit_keep_args_alive({stall}, [])")

    def raw(self, x: Array) -> str:
        return f"np.frombuffer({x}.tobytes(), np.uint8)"

    def read(self, x: Array) -> str:
        dtype = dtype_source(NUMPY_TYPES[x.type])
        return f"np.frombuffer({x}.tobytes(), {dtype}).reshape({x.dims})"

    def alloc(self, type: str, dims: tuple[int, ...], space: str) -> str:
        size = Array("", type, dims, space).size * NUMPY_TYPES[type].itemsize
        if space == "ram":
            return f"np.empty({size}, np.uint8)"
        queue, kind = space.split("_")
        return f"usm.MemoryUSM{kind.title()}({size}, queue={queue})"

    def copy_via_method(self, x: Array, y: Array) -> str:
        if x.space == y.space == "ram":
            return f"{bytes_of(y)}[:] = {bytes_of(x)}"
        if "ram" in (x.space, y.space):
            block, call, other = (y, "from", x) if x.space == "ram" else (x, "to", y)
            return f"{block}.copy_{call}_host({bytes_of(other)})"
        return f"{y}.copy_from_device({x})"

    def copy_via_memcpy(self, x: Array, y: Array) -> str | None:
        queues = {end.space.partition("_")[0] for end in (x, y)} - {"ram"}
        if len(queues) != 1:
            return None
        size = x.size * NUMPY_TYPES[x.type].itemsize
        return f"{queues.pop()}.memcpy({bytes_of(y)}, {bytes_of(x)}, {size})"

    def copy_via_memcpy_async(
        self, x: Array, y: Array, queue: str | None, host_until: str | None
    ) -> str | None:
        if not queue:
            return None
        contexts = {end.space.partition("_")[0] for end in (x, y)} - {"ram"}
        if any(self.peek(f"{other}.sycl_context != {queue}.sycl_context") for other in contexts):
            # A queue may not be given the memory of another context.
            return f"{queue}.wait()\n{self.copy_via_method(x, y)}"
        operands = f"{bytes_of(y)}, {bytes_of(x)}, {x.size * NUMPY_TYPES[x.type].itemsize}"
        if x.host and host_until != "done":
            return f"{queue}.memcpy({operands})"
        return self.keep([queue, x, y], f"{queue}.memcpy_async({operands})")

    # Its documentation has no other way to make a block with contents.
    def put_via_method(self, x: Array, space: str) -> str:
        made = Array(self.result, x.type, x.dims, space)
        return f"{made} = {self.alloc(x.type, x.dims, space)}\n{self.copy_via_method(x, made)}"

    def put_via_memcpy(self, x: Array, space: str) -> str | None:
        made = Array(self.result, x.type, x.dims, space)
        copy = self.copy_via_memcpy(x, made)
        return copy and f"{made} = {self.alloc(x.type, x.dims, space)}\n{copy}"

    def put_via_memcpy_async(
        self, x: Array, space: str, queue: str | None, host_until: str | None
    ) -> str | None:
        made = Array(self.result, x.type, x.dims, space)
        copy = self.copy_via_memcpy_async(x, made, queue, host_until)
        return copy and f"{made} = {self.alloc(x.type, x.dims, space)}\n{copy}"

    def fill(self, x: Array, value: str) -> str | None:
        pattern = set(eval(value, {"np": np}).tobytes())
        return f"{x}.memset({pattern.pop()})" if len(pattern) == 1 and x.space != "ram" else None

    def wrap(self, x: Array) -> str | None:
        interface = f"__sycl_usm_array_interface__={x}.__sycl_usm_array_interface__"
        return None if x.space == "ram" else f"usm.as_usm_memory(Borrowed({interface}))"
