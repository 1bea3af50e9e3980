"""What a producer hands out, read by no library but as plain memory."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from memspace.base import descriptor, host

CPU_DEVICE_TYPES = (1, 3, 11, 13)  # and pinned or managed memory
READ_ONLY = 1


@dataclass
class Handed:
    what: str  # in a report
    type: str
    dims: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    address: int
    readonly: bool
    holder: Any
    device: tuple[int, int] = (1, 0)
    heeds_copy: bool = True  # an older producer has no `copy`, and leaves that to the consumer

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if self.device[0] not in CPU_DEVICE_TYPES:
            raise host.Unsupported("memory that memspace cannot see")
        return {
            "version": 3,
            "typestr": host.storage_dtype(self.type).str,
            "shape": self.dims,
            "strides": self.strides,
            "data": (self.address or ctypes.addressof(NOTHING), False),
        }

    def is_plain(self) -> bool:
        array = np.asarray(self)
        usual = (
            array.flags.c_contiguous and array.flags.aligned and min(self.strides, default=0) > 0
        )
        return bool(usual and array.size and self.device == (1, 0) and not self.readonly)

    def __str__(self) -> str:
        shape = f"{self.type}[{','.join(map(str, self.dims))}]"
        steps = f", byte strides {','.join(map(str, self.strides))}" if self.dims else ""
        return f"{self.what} ({shape}{steps}{', read-only' if self.readonly else ''})"


NOTHING = ctypes.c_double()  # NumPy takes no null pointer, even for an empty array


def by_dlpack(x: Any, **options: Any) -> Handed:
    """The capsule stays unused, so its own destructor calls the deleter."""
    try:
        capsule = x.__dlpack__(**options)
    except TypeError:
        capsule, options = x.__dlpack__(), {}
    managed = descriptor.contents(capsule)
    tensor = managed.tensor
    dims = tensor.shape[: tensor.ndim]
    dense = host.dense_strides(dims, range(len(dims)))
    return Handed(
        "DLPack tensor",
        descriptor.TYPE_OF_CODE[tensor.code, tensor.bits],
        tuple(dims),
        tuple(
            s * tensor.bits // 8 for s in (tensor.strides[: len(dims)] if tensor.strides else dense)
        ),
        tensor.data + tensor.byte_offset,
        bool(getattr(managed, "flags", 0) & READ_ONLY),
        capsule,
        (tensor.device_type, tensor.device_id),
        "copy" in options,
    )


def of_array(what: str, array: host.Array) -> Handed:
    type, flags = host.TYPE_OF_DTYPE[array.dtype], array.flags
    address = host.address_of(array)
    return Handed(what, type, array.shape, array.strides, address, not flags.writeable, array)


def by_buffer(x: Any) -> Handed:
    return of_array("buffer", np.asarray(memoryview(x)))


def by_array(x: Any, **options: Any) -> Handed:
    return of_array("__array__", x.__array__(**options))


def exports(x: Any, via: str, copy: bool | None) -> list[Handed]:
    """By the protocol that the spelling names. With `object` the consumer chooses, so by each."""
    asked = {} if copy is None else {"copy": copy}
    ways: dict[str, Callable[[], Handed]] = {
        "dlpack": lambda: by_dlpack(x, max_version=(1, 0), **asked),
        "buffer": lambda: by_buffer(x),
        "array": lambda: by_array(x, **asked),
    }
    chosen = ways | {"capsule": lambda: by_dlpack(x), "capsule.versioned": ways["dlpack"]}
    named = chosen.get(via) or chosen.get(via.partition(".")[0])
    found = []
    for way in [named] if named else ways.values():
        try:
            found.append(way())
        except Exception:  # noqa: BLE001, S112
            continue
    return found
