"""The caller's own memory, which is a NumPy array whatever the library under test."""

import math
import re
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

Json = dict[str, Any]
Array = np.ndarray[Any, Any]

NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    "pred": np.dtype(bool),
    **{f"s{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"c{bits}": np.dtype(f"complex{bits}") for bits in (64, 128)},
}
TYPE_OF_DTYPE = {dtype: name for name, dtype in NUMPY_TYPES.items()}


class Unsupported(Exception):
    """The library has no call for the request."""


def release_of(library: ModuleType) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", library.__version__)[:3]))


def require(library: ModuleType, *oldest: int) -> None:
    """Makes the backend unavailable if the library is older than its adapter can use."""
    if release_of(library) < oldest:
        name, needed = library.__name__, ".".join(map(str, oldest))
        raise LookupError(
            f"{sys.executable} has {name} {library.__version__}, and its adapter needs {needed} "
            f"or later; run `{sys.executable} -m pip install --upgrade {name}`, "
            "or name another interpreter with --python"
        )


def storage_dtype(type: str) -> np.dtype[Any]:
    """A type that NumPy lacks is kept as its bits."""
    known = NUMPY_TYPES.get(type)
    return np.dtype("uint16" if type == "bf16" else "uint8") if known is None else known


def major_to_minor(layout: Json | None, rank: int) -> list[int]:
    """The axes of a dense layout, outermost first."""
    layout = layout or {}
    if set(layout) - {"minor_to_major", "color"}:
        raise Unsupported(f"the layout {layout}")
    return list(reversed(layout.get("minor_to_major", range(rank)[::-1])))


def dense_strides(dims: Sequence[int], order: Sequence[int]) -> list[int]:
    return [math.prod(dims[a] for a in order[order.index(axis) + 1 :]) for axis in range(len(dims))]


def span(dims: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """How far an array reaches below its first element, and its whole length, in elements."""
    if 0 in dims:
        return 0, 0
    reach = [(extent - 1) * stride for extent, stride in zip(dims, strides)]
    return -sum(r for r in reach if r < 0), sum(map(abs, reach)) + 1


def placed(type: str, dims: list[int], keys: Json) -> tuple[np.dtype[Any], list[int], int, int]:
    """Of a host array: its dtype, its strides, its reach below its first element, and its length,
    all in bytes."""
    dtype, layout = storage_dtype(type), keys.get("layout") or {}
    if not (steps := keys.get("byte_strides")):
        strides = layout.get("strides") or dense_strides(dims, major_to_minor(layout, len(dims)))
        steps = [stride * dtype.itemsize for stride in strides]
    below, length = span(dims, steps)
    length += dtype.itemsize - 1 if length else 0
    return dtype.newbyteorder(">") if keys.get("big_endian") else dtype, steps, below, length


def allocate(
    type: str, dims: list[int], layout: Json, misalign: int, keys: Json | None = None
) -> tuple[Array, Array]:
    """An array, and the block that it keeps alive. `keys` may encode it."""
    dtype, steps, below, length = placed(type, dims, keys or {"layout": layout})
    block = np.empty(length + 256 + misalign, np.uint8)
    offset = -address_of(block) % 256 + misalign + below
    return np.ndarray(dims, dtype, block, offset, steps), block


def address_of(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def strided(type: str, dims: Sequence[int], strides: Sequence[int], address: int) -> Json:
    return {
        "type": type,
        "dims": list(dims),
        "layout": {"strides": list(strides)},
        "address": address,
    }


def describe(array: Array, type: str) -> Json:
    strides = [stride // array.itemsize for stride in array.strides]
    return strided(type, array.shape, strides, address_of(array))


def selection(start: list[int], size: list[int], step: list[int]) -> tuple[Any, ...]:
    """The index of a `select` view. The ellipsis keeps a scalar an array."""

    def axis(first: int, count: int, step: int) -> slice:
        if count <= 1 and step < 0:
            step = -step
        if count == 0:
            return slice(0, 0, step)
        stop = first + (count - 1) * step + (1 if step > 0 else -1)
        return slice(first, stop if stop >= 0 else None, step)

    return (..., *map(axis, start, size, step))
