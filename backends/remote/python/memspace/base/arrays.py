"""What an adapter's methods get. Each prints as the source that stands for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from memspace.base import host


@dataclass(frozen=True)
class Window:
    """A box in an array. It prints as a subscript, such as `1:3, 0:2`, whose start is unclamped."""

    start: list[int]
    size: list[int]

    def __str__(self) -> str:
        return ", ".join(f"{s}:{s + n}" for s, n in zip(self.start, self.size)) or "..."


@dataclass(frozen=True)
class Layout:
    """A dense layout: the axes, outermost first."""

    order: tuple[int, ...]

    @property
    def row_major(self) -> bool:
        return list(self.order) == sorted(self.order)

    @property
    def column_major(self) -> bool:
        return list(self.order) == sorted(self.order, reverse=True)

    @property
    def inverse(self) -> tuple[int, ...]:
        """The transpose that undoes the one by `order`."""
        return tuple(map(self.order.index, range(len(self.order))))


@dataclass(frozen=True)
class Sharding:
    """Each tile in row-major order goes to the next devices, as many as it has replicas."""

    tiles: tuple[int, ...]  # how many along each axis; empty if none is split
    devices: tuple[str, ...]
    kind: str  # of the spaces; "device" stands for each device's default one
    spaces: tuple[str, ...]  # one for each device


@dataclass(eq=False, slots=True, repr=False)
class Array:
    """A host array, a buffer or a descriptor. It prints as its variable."""

    name: str
    type: str
    dims: tuple[int, ...]
    space: str
    host: bool = False  # it is a NumPy array of the caller's
    made_by: str = ""  # an op
    mode: str = ""  # of that op, if it was given one
    crossed: bool = False  # it was taken from another library of an exchange
    address: int | None = None
    exported: "Array | None" = None  # for a descriptor
    traced: bool = False  # it was made in the compiled function that is being put together
    big_endian: bool = False  # only a host array can be
    encoded: bool = False  # it is that, or has strides in bytes, so that no buffer may share it
    sharding: Sharding | None = None  # `space` is then that of its first shard
    addresses: frozenset[int] = frozenset()  # of its shards

    def __repr__(self) -> str:
        return self.name

    def __getitem__(self, window: Window | None) -> str:
        return f"{self}[{window}]" if window else self.name

    @property
    def size(self) -> int:
        return math.prod(self.dims)

    @property
    def place(self) -> object:
        """Arrays of one place can meet in a compiled function."""
        return self.sharding.spaces if self.sharding else self.space


def index_at(positions: object, axis: int) -> str:
    """The subscript that applies positions, or a mask, from that axis on."""
    return ":, " * axis + str(positions)


def subscript(start: list[int], size: list[int], step: list[int]) -> str:
    """Of a `select` view."""
    axes = host.selection(start, size, step)[1:]
    texts = (
        f"{s.start}:{'' if s.stop is None else s.stop}{'' if s.step == 1 else f':{s.step}'}"
        for s in axes
    )
    return ", ".join(texts) or "..."


@lru_cache
def dtype_source(dtype: np.dtype[Any]) -> str:
    return "np.bool_" if dtype.kind == "b" else f"np.{dtype.name}"


def is_exact_in_decimal(values: host.Array) -> bool:
    if values.dtype.kind in "biu":
        return True
    if not np.isfinite(values).all():
        return False
    # A complex number's source is a sum, which may lose the sign of a zero.
    return np.array(eval(repr(values.tolist())), values.dtype).tobytes() == values.tobytes()


@lru_cache(maxsize=1 << 12)
def scalar_source(data: str, type: str) -> str:
    """From its bytes in hexadecimal."""
    value = np.frombuffer(bytes.fromhex(data), host.storage_dtype(type))
    if is_exact_in_decimal(value):
        return f"{dtype_source(value.dtype)}({value.item()!r})"
    return f'np.frombuffer(bytes.fromhex("{data}"), {dtype_source(value.dtype)})[0]'


def shape_source(dims: Sequence[int]) -> str:
    return str(dims[0] if len(dims) == 1 else tuple(dims))
