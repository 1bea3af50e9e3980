"""The expressions by which memspace looks at an array, and what it makes of their values."""

from collections.abc import Mapping
from typing import Any

from memspace.base import host
from memspace.base.adapter import Adapter
from memspace.base.arrays import Array
from memspace.base.host import Json

SIGHTS = ("shape", "dtype", "address", "strides", "byte_strides", "order", "space")


def sights(adapter: Adapter, x: Array) -> dict[str, str]:
    if x.host:
        return {
            "shape": f"{x}.shape",
            "address": f"{x}.ctypes.data",
            "byte_strides": f"{x}.strides",
        }
    names = ("shape", "dtype") if x.sharding else SIGHTS
    return {name: source for name in names if (source := getattr(adapter, name)(x))}


def description(adapter: Adapter, x: Array, seen: Json, types: Mapping[Any, str]) -> Json:
    """As in the protocol. `x` is corrected by it. `types` is by the library's names for them."""
    if "shape" in seen:
        x.dims = tuple(map(int, seen["shape"]))
    if "dtype" in seen:
        x.type = types.get(seen["dtype"]) or unlisted_type(seen["dtype"])
    described: Json = {"type": x.type, "dims": x.dims}
    if "address" in seen:
        x.address = described["address"] = int(seen["address"] or 0)
    if "space" in seen or len(adapter.topology["spaces"]) == 1 or x.host:
        x.space = described["space"] = seen.get("space", x.space)
    if x.encoded:
        return described
    if "strides" in seen:
        described["layout"] = {"strides": list(map(int, seen["strides"]))}
    elif "byte_strides" in seen:
        width = host.storage_dtype(x.type).itemsize
        described["layout"] = {"strides": [int(step) // width for step in seen["byte_strides"]]}
    elif "order" in seen:
        described["layout"] = {"minor_to_major": list(seen["order"])[::-1]}
        if bits := adapter.packed_bits(x.type):
            described["layout"]["element_bits"] = bits
    return described


def unlisted_type(dtype: Any) -> str:
    """A result of a type that nobody asked for is a finding, if the type can be named."""
    for type, known in host.NUMPY_TYPES.items():
        if known.name in (str(dtype).rpartition(".")[2], getattr(dtype, "name", "")):
            return type
    raise KeyError(f"the library made an array of {dtype!r}, which `types` lacks")


def strides_in(described: Json) -> list[int]:
    dims, layout = described["dims"], described["layout"]
    if "strides" in layout:
        return list(layout["strides"])
    return host.dense_strides(dims, host.major_to_minor(layout, len(dims)))
