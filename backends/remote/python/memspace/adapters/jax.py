"""JAX: every memory of every local device, with two CPU devices, or as `--devices` says."""

import itertools
import os
from collections.abc import Sequence
from typing import Any

from memspace.base import COPY, Adapter, Array, Layout, Sharding, Window, index_at, strided
from memspace.base.descriptor import TYPES as DLPACK_TYPES
from memspace.base.greeting import ON_HOST
from memspace.base.host import NUMPY_TYPES, Json

NAMES = strided.NUMPY_NAMES | {
    "bf16": "bfloat16",
    "s4": "int4",
    "u4": "uint4",
    "f8e4m3fn": "float8_e4m3fn",
    "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e4m3b11fnuz": "float8_e4m3b11fnuz",
    "f8e5m2": "float8_e5m2",
    "f8e5m2fnuz": "float8_e5m2fnuz",
}
PACKED = ["s4", "u4"]
# Each compiled shape keeps about a megabyte.
SHAPES_KEPT = 1000
LARGEST_LAID_OUT = 6
WAIT = ".block_until_ready()"  # until then, JAX may still read a host array

CPU_COUNT = os.environ.get("MEMSPACE_DEVICES", "2")
MORE_CPUS = f"""\
if "device_count" not in os.environ.setdefault("XLA_FLAGS", ""):
    os.environ["XLA_FLAGS"] += " --xla_force_host_platform_device_count={CPU_COUNT}\""""
X64 = 'jax.config.update("jax_enable_x64", True)'
FOR_SHARDS = """
def sharded(devices, tiles, memory_kind=None):
    axes = [f"axis{i}" for i in range(len(tiles))]
    mesh = jax.sharding.Mesh(np.array(devices).reshape(*tiles, -1), (*axes, "replicas"))
    spec = jax.sharding.PartitionSpec(*axes)
    return jax.sharding.NamedSharding(mesh, spec, memory_kind=memory_kind)
def shard(x, device):
    return next(each.data for each in x.addressable_shards if each.device == device)
def holders(x):
    return {
        f"{each.device.platform}{each.device.id}": [axis.start or 0 for axis in each.index]
        for each in x.addressable_shards
    }
def unchanged(x):
    return x
def plus_one(x, dtype):
    return x.astype(dtype) + 1
"""
ANYWHERE = ["other-devices", "other-kinds"]
WINDOWS = ["permuted", "clamp", "refuse-window", "refuse-shape"]
CONVERSIONS = [*strided.CONVERSIONS, "true-bytes"]
NO_DLPACK = [type for type in NAMES if type not in DLPACK_TYPES or type.startswith("f8")]


def indices(start: Sequence[int], dims: Sequence[int]) -> list[int]:
    """JAX counts a negative index from the end, so its name for position -1 is -1 - extent.

    The position stays out of range, for JAX to clamp. With allow_negative_indices=False it would
    need no other name, but the result would be implementation-defined.
    """
    extents = itertools.chain(dims, itertools.repeat(0))  # a wrong rank is JAX's to refuse
    return [s if s >= 0 else max(s - extent, -(2**63)) for s, extent in zip(start, extents)]


def values(x: Array) -> str:
    return f"{x}.view(jnp.{NAMES[x.type]})" if x.host and x.type not in NUMPY_TYPES else x.name


def addresses(x: Array) -> frozenset[int | None]:
    return x.addresses if x.sharding else frozenset([x.address])


def named(sharding: Sharding) -> str:
    kind = "" if sharding.kind == "device" else f', "{sharding.kind}"'
    return f"sharded([{', '.join(sharding.devices)}], {list(sharding.tiles)}{kind})"


def meet(sharding: Sharding | None, *operands: Array) -> bool:
    """Whether one compiled call can take the operands, and give a result of that sharding."""
    return all(
        sharding
        and x.sharding
        and x.sharding.devices == sharding.devices
        and x.sharding.kind == sharding.kind == "device"
        for x in operands
    )


class Jax(Adapter):
    library, title, oldest = "jax", "JAX", (0, 4, 38)
    imports = "import copy\nimport os\nimport jax\nimport jax.numpy as jnp"
    settings = {  # noqa: RUF012
        r"cpu[1-9]": MORE_CPUS,
        r"64\b|128\b|\d{10}|update_slice.*out_shardings": X64,
        r"gpu\d": 'os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")',
    }
    types = {type: f"np.dtype(jnp.{name})" for type, name in NAMES.items()}  # noqa: RUF012
    declared = {  # noqa: RUF012
        "*": ["empty", "scalar", "packed"],
        "host": ["readonly", "true-bytes"],
        "put": [*ON_HOST, "may-alias", "alias", "donate", "readonly", *CONVERSIONS, *ANYWHERE],
        "slice": [*WINDOWS, "cross-space", "mask", "negative-positions", "repeated-positions"],
        "update": [*WINDOWS, "donate", "refuse-type"],
        "compute": ["widen", "permuted"],
        "export": [*ON_HOST, "from-buffer", "same-space", "byte-offset", "null-pointer"],
        "import": ["permuted", "byte-offset", "null-pointer", "may-alias", "alias"],
        **dict.fromkeys(("read", "describe"), [*ON_HOST, *ANYWHERE]),
        "shard": ["permuted", "other-kinds"],
        "assemble": ["refuse-shape", "refuse-type"],
    }
    undeclared = {  # noqa: RUF012
        "*": ["big-endian"],
        "alloc": ["packed"],
        # Outside a function, a reshape is a copy.
        "view": ["basic", "from-host"],
        "compute": strided.not_computed(NAMES),
        "export": NO_DLPACK,
        "import": NO_DLPACK,
    }
    undefined = {  # noqa: RUF012
        # Arrays are immutable.
        "*": ["write-shared"],
        # Compiled code may rewrite the NaNs of these, outside the window too.
        "update": [type for type in NAMES if type == "bf16" or type.startswith("f8")],
        # Nothing can ask for these unpacked, or packed.
        "alloc": PACKED,
        # Which half of a byte comes first has changed between versions.
        "raw": ["packed"],
    }
    compiled = ("alloc", "slice", "update", "compute", "compiled")
    retired = ("moved",)

    def start(self) -> None:
        import jax
        from jax.experimental import layout

        self.jax = jax
        self.shapes: set[str] = set()
        # JAX 0.6 renamed both classes, and the attributes that hold them.
        outer = "Format" if hasattr(layout, "Format") else "Layout"
        inner = "DeviceLocalLayout" if "DeviceLocalLayout" in vars(layout) else "Layout"
        self.setup = f"from jax.experimental.layout import {outer}, {inner}\n{FOR_SHARDS}"
        self.format = f"{outer}({inner}({{}}), {{}})"
        sample = jax.device_put(0)
        self.layout = "format" if hasattr(sample, "format") else "layout"
        named = hasattr(getattr(sample, self.layout), "layout")
        self.layout += ".layout" if named else ".device_local_layout"

        self.topology = {"devices": [], "spaces": []}
        self.owners: dict[str, str] = {}  # the device of each space
        self.homes: dict[str, str] = {}  # the default space of each device
        # The CPU comes first: it is where host arrays are, and where DLPack puts them.
        for device in dict.fromkeys([*jax.local_devices(backend="cpu"), *jax.local_devices()]):
            self.add(device)
        on_cpu = [space for space in self.owners if self.cpu_reads(space)]
        self.sharing = [[a, b] for a in on_cpu for b in on_cpu if a != b]
        if on_cpu == list(self.owners):
            self.declared = self.declared | {"raw": ON_HOST}

    def add(self, device: Any) -> None:
        name, platform = f"{device.platform}{device.id}", device.platform
        number = self.jax.local_devices(backend=platform).index(device)
        self.setup += f'{name} = jax.local_devices(backend="{platform}")[{number}]\n'
        self.homes[name] = f"{name}_{device.default_memory().kind}"
        self.topology["devices"].append(
            {"name": name, "kind": platform, "default": self.homes[name]}
        )
        if platform != "cpu":
            self.remarks = [*self.remarks, f"{name} is {device.device_kind}"]
        sharding = "make_single_device_sharding"
        sharding = sharding if hasattr(self.jax.sharding, sharding) else "SingleDeviceSharding"
        for kind in (memory.kind for memory in device.addressable_memories()):
            if kind == "swap":
                self.remarks = [*self.remarks, f"{name}'s swap has no addresses, and is left out"]
                continue
            space = f"{name}_{kind}"
            self.setup += f'{space} = jax.sharding.{sharding}({name}, memory_kind="{kind}")\n'
            self.owners[space] = name
            kind = kind if kind in ("pinned_host", "unpinned_host") else "device"
            self.topology["spaces"].append({"name": space, "kind": kind, "devices": [name]})

    def usual(self, op: str, request: Json) -> Sequence[str]:
        return ["moved"] if op in ("slice", "update", "compute") else ()

    def address(self, x: Array) -> str:
        return f"{x}.unsafe_buffer_pointer()"

    def order(self, x: Array) -> str:
        return f"{x}.{self.layout}.major_to_minor"

    def space(self, x: Array) -> str:
        device = f"[*{x}.devices()][0]"
        return f'f"{{{device}.platform}}{{{device}.id}}_{{{x}.sharding.memory_kind}}"'

    def alive(self, x: Array) -> str:
        return f"not {x}.is_deleted()"

    def packed_bits(self, type: str) -> int | None:
        return 4 if type in PACKED else None  # though JAX's layouts do not say so

    def cpu_reads(self, space: str) -> bool:
        return space.startswith("cpu")

    def gpu_space(self, number: int) -> str:
        device = self.jax.local_devices()[number]
        return self.homes[f"{device.platform}{device.id}"]

    def is_out_of_memory(self, error: BaseException) -> bool:
        return isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error)

    def will_compile(self, *key: object) -> None:
        self.shapes.add(repr(key))
        if len(self.shapes) > SHAPES_KEPT:
            self.shapes.clear()
            self.jax.clear_caches()

    def can_donate(self, x: Array) -> bool:
        """A donation is meant to kill the array's may-alias twins too, so a user would not."""
        return not any(
            y is not x
            and not (y.host or y.exported)
            and not {"put", "shard", "assemble"}.isdisjoint((x.made_by, y.made_by))
            and (not addresses(x).isdisjoint(addresses(y)) or y.size == x.size == 0)
            for y in self.live
        )

    def alloc(self, type: str, dims: tuple[int, ...], space: str, device: str | None) -> str | None:
        self.will_compile(type, dims)
        # So a script runs on a release whose default memory has another name.
        if space == self.homes[self.owners[space]]:
            device = self.owners[space]
        return (
            None
            if self.tracing
            else f"jnp.empty({dims}, jnp.{NAMES[type]}, device={device or space}){WAIT}"
        )

    def put_via_device_put(
        self,
        x: Array,
        space: str,
        device: str | None,
        mode: str,
        layout: Layout | None,
        convert: str | None,
    ) -> str | None:
        target, source = device or space, values(x)
        if convert and convert != x.type:
            self.will_compile(x.type, x.dims, convert)
            source = f"jnp.asarray({source}, jnp.{NAMES[convert]})"
            mode = mode if mode == "alias" else "may-alias"
        if self.tracing:
            copy = f"jnp.array({x}, jnp.{NAMES[convert or x.type]})"
            return None if layout or mode == "alias" else self.placed(copy, x, space)
        if layout:
            # Each is compiled, so only small matrices get one. None can say "packed".
            if len(x.dims) != 2 or x.size > LARGEST_LAID_OUT or (convert or x.type) in PACKED:
                return None
            self.will_compile(x.type, x.dims, space, layout)
            target = self.format.format(layout.order, space)
        how = f"may_alias={mode != 'copy'}"
        if mode == "donate" and self.can_donate(x):
            how = "donate=True, may_alias=False"
        return None if mode == "alias" else f"jax.device_put({source}, {target}, {how}){WAIT}"

    def put_via_asarray(self, x: Array, space: str, mode: str) -> str | None:
        device = self.owners[space]
        if self.tracing or mode != "alias" or space != (self.homes[device] if x.host else x.space):
            return None
        return self.on_device(device, f"jnp.asarray({values(x)}, copy=False){WAIT}")

    def put_via_deepcopy(self, x: Array) -> str | None:
        if x.host or self.tracing or x.space != self.homes[self.owners[x.space]]:
            return None
        self.will_compile(x.type, x.dims)
        return self.on_device(self.owners[x.space], f"copy.deepcopy({x}){WAIT}")

    def on_device(self, device: str, line: str | None) -> str | None:
        """For an array that is committed to none."""
        if self.tracing or not line or device == "cpu0" and self.jax.default_backend() == "cpu":
            return line
        return f"with jax.default_device({device}):\n    {self.result} = {line}"

    def at_home(self, x: Array) -> Array:
        home = self.homes[self.owners[x.space]]
        moved = Array(f"jax.device_put({x}, {home})", x.type, x.dims, home)
        return x if x.space == home or self.tracing else moved

    def placed(self, line: str, x: Array, space: str) -> str | None:
        """Only for an operand in its device's default memory does JAX say where a result goes."""
        stays = space == x.space == self.homes[self.owners[x.space]]
        if self.tracing:
            return line if stays else None
        # What is made of an array that is committed to no device goes to the default one.
        stays = stays and self.peek(f"getattr({x}, 'committed', True)")
        return (line if stays else f"jax.device_put({line}, {space})") + WAIT

    def slice_via_dynamic_slice(self, x: Array, window: Window, space: str) -> str | None:
        self.will_compile(x.type, x.dims, x.space, window.size)
        line = f"jax.lax.dynamic_slice({x}, {indices(window.start, x.dims)}, {window.size})"
        return None if x.host else self.placed(line, x, space)

    def slice_via_moved(self, x: Array, window: Window, space: str) -> str | None:
        return None if x.host else self.slice_via_dynamic_slice(self.at_home(x), window, space)

    def take_via_index(self, x: Array, at: Array, axis: int) -> str | None:
        if x.host or (self.tracing and at.type == "pred"):
            return None
        self.will_compile(x.type, x.dims, at.dims, axis)
        # Indexing makes arrays of its own in the device's default memory.
        home, at = self.at_home(x), at if at.host else self.at_home(at)
        return self.placed(f"{home}[{index_at(at, axis)}]", x, x.space)

    def update_via_dynamic_update_slice(
        self, x: Array, patch: Array, start: list[int], space: str, donate: bool | None
    ) -> str | None:
        call = "jax.lax.dynamic_update_slice"
        if donate and self.can_donate(x) and patch is not x:
            call = f"jax.jit({call}, donate_argnums=0)"
        self.will_compile(x.type, x.dims, x.space, patch.dims, call)
        line = f"{call}({x}, {patch}, {indices(start, x.dims)})"
        return None if x.host or patch.host else self.placed(line, x, space)

    def update_via_moved(
        self, x: Array, patch: Array, start: list[int], space: str, donate: bool | None
    ) -> str | None:
        if x.host or patch.host:
            return None
        return self.update_via_dynamic_update_slice(
            self.at_home(x), self.at_home(patch), start, space, donate
        )

    def compute_via_add(self, x: Array, device: str, widen: str | None) -> str | None:
        self.will_compile(x.type, x.dims, x.space, widen)
        line = f"({f'{x}.astype(jnp.{NAMES[widen]})' if widen else x} + 1)"
        return None if x.host else self.on_device(device, self.placed(line, x, self.homes[device]))

    def compute_via_moved(self, x: Array, device: str, widen: str | None) -> str | None:
        return None if x.host else self.compute_via_add(self.at_home(x), device, widen)

    # Sharded arrays.

    def holders(self, x: Array) -> str:
        return f"holders({x})"

    def shard(self, x: Array, device: str) -> str:
        return f"shard({x}, {device})"

    def assemble(self, dims: tuple[int, ...], buffers: list[Array], sharding: Sharding) -> str:
        return f"jax.make_array_from_single_device_arrays({dims}, {named(sharding)}, {buffers})"

    def alloc_sharded(
        self, type: str, dims: tuple[int, ...], space: str, sharding: Sharding
    ) -> str | None:
        self.will_compile(type, dims, sharding)
        line = f"jnp.empty({dims}, jnp.{NAMES[type]}, device={named(sharding)}){WAIT}"
        return None if self.tracing else line

    def put_sharded_via_device_put(
        self, x: Array, space: str, sharding: Sharding | None, mode: str, convert: str | None
    ) -> str | None:
        if self.tracing:
            return None
        self.will_compile(x.type, x.dims, x.sharding, sharding)
        target = named(sharding) if sharding else None
        return self.put_via_device_put(x, space, target, mode, None, convert)

    def put_sharded_via_jit(
        self, x: Array, space: str, sharding: Sharding | None, mode: str
    ) -> str | None:
        if mode == "alias" or not meet(sharding, x):
            return None
        function = "jnp.copy" if mode == "copy" else "unchanged"
        donates = mode == "donate" and self.can_donate(x)
        return self.called(function, [x], "", space, sharding, ", donate_argnums=0" * donates)

    def called(
        self,
        function: str,
        operands: list[Array],
        others: str,
        space: str,
        sharding: Sharding | None,
        options: str = "",
    ) -> str | None:
        """As one compiled call if the operands allow it, and otherwise with a put after it."""
        self.will_compile(function, [(x.type, x.dims, x.sharding) for x in operands], sharding)
        arguments = f"({', '.join(map(str, operands))}{others})"
        target = named(sharding) if sharding else space
        if any(x.host for x in operands):
            return None
        if not meet(sharding, *operands):
            return (
                None if self.tracing else f"jax.device_put({function}{arguments}, {target}){WAIT}"
            )
        line = f"jax.jit({function}{options}, out_shardings={target}){arguments}"
        return line if self.tracing else line + WAIT

    def slice_sharded(
        self, x: Array, window: Window, space: str, sharding: Sharding | None
    ) -> str | None:
        box = f", {indices(window.start, x.dims)}, {tuple(window.size)}"
        return self.called("jax.lax.dynamic_slice", [x], box, space, sharding, ", static_argnums=2")

    def update_sharded(
        self,
        x: Array,
        patch: Array,
        start: list[int],
        space: str,
        sharding: Sharding | None,
        donate: bool | None,
    ) -> str | None:
        options = ", donate_argnums=0" if donate and self.can_donate(x) and patch is not x else ""
        at = f", {indices(start, x.dims)}"
        return self.called("jax.lax.dynamic_update_slice", [x, patch], at, space, sharding, options)

    def compute_sharded(
        self, x: Array, device: str | None, sharding: Sharding | None, widen: str | None
    ) -> str | None:
        dtype = f", jnp.{NAMES[widen or x.type]}"
        return self.called("plus_one", [x], dtype, device or "", sharding, ", static_argnums=1")

    def reshape(self, x: Array, dims: tuple[int, ...]) -> str | None:
        # Nothing can tell a view from a copy of an array that never had an address.
        fits = self.tracing and x.traced
        return self.placed(f"{x}.reshape({dims})", x, x.space) if fits else None

    def compile_via_jit(
        self, function: str, inputs: list[Array], outputs: list[Array], options: str = ""
    ) -> str:
        self.will_compile(object())
        if shardings := [named(x.sharding) for x in outputs if x.sharding]:
            options += f", out_shardings=({', '.join(shardings)})"
        call = f"jax.block_until_ready(jax.jit({function}{options})({', '.join(map(str, inputs))}))"
        device = self.owners[inputs[0].space]
        return call if device == "cpu0" else f"jax.default_device({device})(lambda: {call})()"

    def compile_via_jit_donating(
        self, function: str, inputs: list[Array], ended: list[Array], outputs: list[Array]
    ) -> str:
        alone = [x for x in ended if sum(y.address == x.address for y in inputs) == 1]
        places = [inputs.index(x) for x in alone if self.can_donate(x)]
        return self.compile_via_jit(
            function, inputs, outputs, f", donate_argnums={places}" if places else ""
        )

    def from_dlpack(self, descriptor: Array, mode: str) -> str:
        if mode == "copy":
            self.will_compile(descriptor.dims)
        return f"jnp.from_dlpack({descriptor}, copy={COPY[mode]}){WAIT}"

    # In an exchange: the ways to take another library's array.

    def accept_dlpack_device(self, x: Array, space: str, mode: str) -> str:
        self.will_compile(x.type, x.dims)
        return f"jnp.from_dlpack({x}, device={self.owners[space]}, copy={COPY[mode]}){WAIT}"

    def accept_object_asarray(
        self, x: Array, space: str, mode: str, convert: str | None
    ) -> str | None:
        self.will_compile(x.type, x.dims, convert)
        line = f"jnp.asarray({x}, {f'jnp.{NAMES[convert]}, ' if convert else ''}copy={COPY[mode]})"
        return self.on_device(self.owners[space], line + WAIT)

    def accept_object_device_put(self, x: Array, space: str, mode: str) -> str | None:
        line = f"jax.device_put({x}, {self.owners[space]}, may_alias={mode != 'copy'}){WAIT}"
        return None if mode == "alias" else line

    def accept_buffer(self, x: Array, space: str, mode: str) -> str | None:
        view = Array(f"memoryview({x})", x.type, x.dims, x.space)
        return self.accept_object_asarray(view, space, mode, None)
