"""Host arrays, for adapters on the base in adapter.py."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from memspace.base.host import *  # noqa: F403
from memspace.base.host import Array as Array
from memspace.base.host import Json as Json
from memspace.base.host import Unsupported as Unsupported
from memspace.base.host import selection as selection
from memspace.base.host import storage_dtype as storage_dtype


@dataclass
class Host:
    array: Array  # of storage_dtype(type)
    type: str


def box(window: Json | None) -> tuple[Any, ...]:
    """The index that selects a window. The ellipsis keeps a scalar an array."""
    if window is None:
        return (...,)
    return (..., *(slice(s, s + n) for s, n in zip(window["start"], window["size"])))


def view(array: Array, how: str, fields: Json) -> Array:
    if how == "select":
        selected: Array = array[selection(**fields)]
        return selected
    if how == "transpose":
        return array.transpose(fields["axes"])
    if how == "retype":
        return array.view(storage_dtype(fields["type"]))
    if how == "reshape":
        reshaped = array.reshape(fields["dims"])
        if array.size and not np.may_share_memory(array, reshaped):
            raise Unsupported("a reshape that copies")
        return reshaped
    if how == "broadcast":
        # NumPy guards a broadcast against writes, but a part of one can be written safely.
        wide = np.broadcast_to(array, fields["dims"])
        wide.flags.writeable = array.flags.writeable
        return wide
    raise Unsupported(how)
