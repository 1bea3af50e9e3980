"""JAX: every memory of every local device, with two CPU devices unless XLA_FLAGS says otherwise."""

import gc
import itertools
import os
from typing import Any

if "xla_force_host_platform_device_count" not in os.environ.setdefault("XLA_FLAGS", ""):
    os.environ["XLA_FLAGS"] += " --xla_force_host_platform_device_count=2"
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax

import host

# Before the imports that an older JAX may lack.
host.require(jax, 0, 4, 38)

import jax.numpy as jnp
import ml_dtypes
import numpy as np
from jax.experimental import layout as layouts
from jax.sharding import SingleDeviceSharding

from adapter import ANY_STRIDES, HOST_ARRAYS, INTEGERS, VIEWS, Adapter
from descriptor import TYPES as DLPACK_TYPES
from descriptor import Descriptor
from host import NUMPY_TYPES, Host, Json, Unsupported

DTYPES = NUMPY_TYPES | {
    type: np.dtype(getattr(ml_dtypes, name))
    for type, name in {
        "bf16": "bfloat16",
        "s4": "int4",
        "u4": "uint4",
        "f8e4m3fn": "float8_e4m3fn",
        "f8e4m3fnuz": "float8_e4m3fnuz",
        "f8e4m3b11fnuz": "float8_e4m3b11fnuz",
        "f8e5m2": "float8_e5m2",
        "f8e5m2fnuz": "float8_e5m2fnuz",
    }.items()
}
TYPES = {dtype: type for type, dtype in DTYPES.items()}
PACKED = ["s4", "u4"]
HOST_KINDS = ("pinned_host", "unpinned_host")
# Each compiled shape keeps about a megabyte.
SHAPES_KEPT = 1000
LARGEST_LAID_OUT = 6

# JAX 0.6 renamed both, and the attributes that hold them.
Format: Any = getattr(layouts, "Format", None) or layouts.Layout
Layout: Any = vars(layouts).get("DeviceLocalLayout") or layouts.Layout

update_in_place = jax.jit(jax.lax.dynamic_update_slice, donate_argnums=0)


def device_name(device: Any) -> str:
    return f"{device.platform}{device.id}"


def space_name(device: Any, kind: str | None) -> str:
    return f"{device_name(device)}_{kind or device.default_memory().kind}"


def space_of(array: Any) -> str:
    (device,) = array.devices()
    return space_name(device, array.sharding.memory_kind)


def indices(start: list[int], dims: tuple[int, ...]) -> list[int]:
    """JAX counts a negative index from the end, so its name for position -1 is -1 - extent.

    The position stays out of range, for JAX to clamp. With allow_negative_indices=False it would
    need no other name, but the result would be implementation-defined.
    """
    extents = itertools.chain(dims, itertools.repeat(0))  # a wrong rank is JAX's to refuse
    return [s if s >= 0 else max(s - extent, -(2**63)) for s, extent in zip(start, extents)]


class JaxAdapter(Adapter[jax.Array]):
    types = list(DTYPES)  # noqa: RUF012

    def __init__(self) -> None:
        super().__init__()
        jax.config.update("jax_enable_x64", True)
        # The CPU comes first: it is where host arrays are, and where DLPack puts them.
        devices = dict.fromkeys([*jax.local_devices(backend="cpu"), *jax.local_devices()])
        self.devices = {device_name(device): device for device in devices}
        self.shardings = {
            space_name(device, memory.kind): SingleDeviceSharding(device, memory_kind=memory.kind)
            for device in devices
            for memory in device.addressable_memories()
        }
        self.cpu_spaces = [space for space in self.shardings if space.startswith("cpu")]
        self.host_space = space_name(next(iter(devices)), "unpinned_host")
        self.compiled: set[object] = set()
        self.twins: set[int] = set()  # ids of arrays that may share one buffer

    def greeting(self) -> Json:
        return {
            "topology": self.topology(),
            "capabilities": self.capabilities(),
            "remarks": [
                f"JAX {jax.__version__}",
                *(
                    f"{name} is {device.device_kind}"
                    for name, device in self.devices.items()
                    if device.platform != "cpu"
                ),
            ],
        }

    def topology(self) -> Json:
        return {
            "name": "jax",
            "devices": [
                {"name": name, "kind": device.platform, "default": space_name(device, None)}
                for name, device in self.devices.items()
            ],
            "spaces": [
                {
                    "name": name,
                    "kind": sharding.memory_kind
                    if sharding.memory_kind in HOST_KINDS
                    else "device",
                    "devices": [device_name(device) for device in sharding.device_set],
                }
                for name, sharding in self.shardings.items()
            ],
        }

    def capabilities(self) -> Json:
        on_cpu = len(self.cpu_spaces) == len(self.shardings)
        writes = ["from-host", "into-host", "window", *ANY_STRIDES, "misaligned"]
        reads = ["from-host", "from-buffer", *ANY_STRIDES, "misaligned"]
        windows = ["from-buffer", "permuted", "clamp", "refuse-window", "refuse-shape"]
        imports = ["from-buffer", "permuted", "byte-offset", "null-pointer"]
        no_dlpack = [t for t in DTYPES if t not in DLPACK_TYPES or t.startswith("f8")]
        # Compiled code may rewrite the NaNs of these, outside the window too.
        rewritten = [t for t in DTYPES if t == "bf16" or t.startswith("f8")]
        return {
            "types": self.types,
            "declared": {
                "*": ["empty", "scalar", "packed", "same-space", "releases", "one-address-space"],
                "host": HOST_ARRAYS,
                "view": ["from-host", *VIEWS, *ANY_STRIDES, "misaligned"],
                "fill": writes,
                "copy": writes,
                "alloc": [],
                "put": [*reads, "may-alias", "alias", "donate", "cross-space"],
                "slice": [*windows, "cross-space"],
                "update": [*windows, "donate", "refuse-type"],
                "compute": ["from-buffer", "widen", "cross-space", "permuted"],
                "export": [*reads, "byte-offset", "null-pointer"],
                "import": [*imports, "may-alias", "alias"],
                "read": reads,
                "describe": reads,
                "raw": reads if on_cpu else [],
                "sync": [],
                "usage": [],
            },
            "undeclared": {
                "alloc": ["packed"],
                "compute": [t for t in DTYPES if t not in (*INTEGERS, "f32", "f64")],
                "export": no_dlpack,
                "import": no_dlpack,
            },
            "undefined": {
                # Arrays are immutable.
                "*": ["write-shared"],
                # NumPy does these, and cuts a window short where it should be moved.
                "fill": ["clamp"],
                "copy": ["clamp"],
                "update": rewritten,
                # Nothing can ask for these unpacked, or packed.
                "alloc": PACKED,
                # Which half of a byte comes first has changed between versions.
                "raw": ["packed"],
            },
            "sharing": [[a, b] for a in self.cpu_spaces for b in self.cpu_spaces if a != b],
            "compiled": ["alloc", "slice", "update", "compute"],
        }

    def describe_buffer(self, buffer: Any) -> Json:
        format = buffer.format if hasattr(buffer, "format") else buffer.layout
        layout = format.layout if hasattr(format, "layout") else format.device_local_layout
        type = TYPES[buffer.dtype]
        return {
            "type": type,
            "dims": buffer.shape,
            # XLA packs these, though JAX's layouts do not say so.
            "layout": {"minor_to_major": layout.major_to_minor[::-1]}
            | ({"element_bits": 4} if type in PACKED else {}),
            "space": space_of(buffer),
            "address": buffer.unsafe_buffer_pointer(),
        }

    def read_buffer(self, buffer: jax.Array) -> bytes:
        return np.asarray(buffer).tobytes()

    def from_dlpack(self, descriptor: Descriptor, copy: bool | None) -> jax.Array:
        if copy:
            self.will_compile(descriptor.describe()["dims"])
        return jnp.from_dlpack(descriptor, copy=copy).block_until_ready()

    def gpu_space(self, number: int) -> str:
        return space_name(jax.local_devices()[number], None)

    def cpu_reads(self, space: str) -> bool:
        return space in self.cpu_spaces

    def settle(self) -> None:
        # JAX lets go of borrowed memory when Python collects, one link of a chain at a time.
        count = None
        while count != len(self.released):
            count = len(self.released)
            gc.collect(0)

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error)

    def target(self, space: str, device: str | None) -> Any:
        return self.devices[device] if device else self.shardings[space]

    def placed(self, array: jax.Array, space: str) -> jax.Array:
        moved: jax.Array = jax.device_put(array, self.shardings[space])
        return moved.block_until_ready()

    def will_compile(self, *key: object) -> None:
        self.compiled.add(repr(key))
        if len(self.compiled) > SHAPES_KEPT:
            self.compiled.clear()
            jax.clear_caches()

    def operand(self, array: Host | jax.Array) -> jax.Array:
        """JAX computes only on what is in a device's default memory."""
        if isinstance(array, Host):
            raise Unsupported("computing on a host array")
        (device,) = array.devices()
        home = space_name(device, None)
        return array if space_of(array) == home else self.placed(array, home)

    def can_donate(self, array: Host | jax.Array) -> bool:
        """A donation is meant to kill the array's may-alias twins too, so a user would not."""
        return id(array) not in self.twins

    def note_twins(self, source: jax.Array, result: jax.Array) -> None:
        if source.size == 0 or source.unsafe_buffer_pointer() == result.unsafe_buffer_pointer():
            self.twins |= {id(source), id(result)}

    def op_reset(self, schedule: int = 0) -> None:
        self.twins.clear()
        super().op_reset(schedule)

    def op_alloc(
        self, type: str, dims: list[int], space: str, device: str | None = None
    ) -> jax.Array:
        self.will_compile(type, dims)
        return jnp.empty(dims, DTYPES[type], device=self.target(space, device)).block_until_ready()

    def op_put(
        self,
        source: Host | jax.Array,
        space: str,
        device: str | None = None,
        mode: str = "copy",
        layout: Json | None = None,
    ) -> jax.Array:
        values = source.array.view(DTYPES[source.type]) if isinstance(source, Host) else source
        if mode == "alias":
            result = self.without_a_copy(values, space, layout)
        else:
            target = self.target(space, device)
            if layout is not None:
                target = self.format(values, space, layout)
            donate = mode == "donate" and self.can_donate(source)
            may_alias = mode != "copy" and not donate
            result = jax.device_put(values, target, donate=donate, may_alias=may_alias)
        # Until then, device_put may still read the host array.
        result.block_until_ready()
        if not isinstance(source, Host) and mode != "copy":
            kept = not source.is_deleted()
            if kept:
                self.note_twins(source, result)
            if mode == "donate":
                self.extra = {"source_kept": kept}
        return result

    def without_a_copy(self, values: Any, space: str, layout: Json | None) -> jax.Array:
        (device,) = self.shardings[space].device_set
        here = space_name(device, None) if isinstance(values, np.ndarray) else space_of(values)
        if layout is not None or space != here:
            raise Unsupported("sharing in another layout or memory")
        with jax.default_device(device):
            return jnp.asarray(values, copy=False)

    def format(self, values: Any, space: str, layout: Json) -> Any:
        if values.ndim != 2 or values.size > LARGEST_LAID_OUT:
            raise Unsupported("a layout for other than a small matrix, since each one is compiled")
        if TYPES[values.dtype] in PACKED:
            raise Unsupported("a layout cannot say whether elements are packed")
        order = tuple(host.major_to_minor(layout, values.ndim))
        self.will_compile(values.dtype, values.shape, space, order)
        return Format(Layout(order), self.shardings[space])

    def op_slice(
        self,
        source: Host | jax.Array,
        window: Json,
        space: str | None = None,
        device: str | None = None,
    ) -> jax.Array:
        array = self.operand(source)
        self.will_compile(array.aval, array.sharding, window["size"])
        part = jax.lax.dynamic_slice(array, indices(window["start"], array.shape), window["size"])
        return self.placed(part, space or space_of(source))

    def op_update(
        self,
        base: Host | jax.Array,
        patch: Host | jax.Array,
        start: list[int],
        space: str | None = None,
        device: str | None = None,
        donate: bool = False,
    ) -> jax.Array:
        old, new = self.operand(base), self.operand(patch)
        space = space or space_of(base)
        in_place = donate and self.can_donate(base) and patch is not base
        self.will_compile(old.aval, old.sharding, new.aval, in_place)
        update = update_in_place if in_place else jax.lax.dynamic_update_slice
        result = update(old, new, indices(start, old.shape))
        if donate:
            self.extra = {"source_kept": not old.is_deleted() or old is not base}
        return self.placed(result, space)

    def op_compute(
        self, source: Host | jax.Array, device: str, widen: str | None = None
    ) -> jax.Array:
        array = self.operand(source)
        self.will_compile(array.aval, array.sharding, widen)
        # An array that asarray made is committed to no device.
        with jax.default_device(self.devices[device]):
            return ((array.astype(DTYPES[widen]) if widen else array) + 1).block_until_ready()


def make() -> JaxAdapter:
    return JaxAdapter()
