"""NumPy's lines for the ops that touch only host arrays, whatever the library under test."""

from collections.abc import Sequence

from memspace.base import host
from memspace.base.arrays import Array, Window, dtype_source
from memspace.base.host import Json, Unsupported


def view(source: Array, how: str, keys: Json, result: str) -> str:
    if how == "select":
        return f"{source}[{keys['index']}]"
    if how == "transpose":
        return f"{source}.transpose({keys['axes']})"
    if how == "reshape":
        return f"{source}.reshape({keys['dims']})"
    if how == "retype":
        return f"{source}.view({dtype_source(host.storage_dtype(keys['type']))})"
    # NumPy guards a broadcast against writes, but a part of one can be written safely.
    return (
        f"{result} = np.broadcast_to({source}, {keys['dims']})\n"
        f"{result}.flags.writeable = {source}.flags.writeable"
    )


def clamped(window: Window | None, dims: Sequence[int]) -> Window | None:
    if window is None:
        return None
    if len(window.size) != len(dims) or any(n > extent for n, extent in zip(window.size, dims)):
        raise Unsupported("a window that does not fit")
    starts = zip(window.start, window.size, dims)
    return Window([min(max(s, 0), extent - n) for s, n, extent in starts], window.size)


def fill(target: Array, value: str, window: Window | None = None, type: str = "") -> str:
    return f"{target}[{clamped(window, target.dims) or '...'}] = {value}"


def copy(
    source: Array,
    target: Array,
    source_window: Window | None = None,
    target_window: Window | None = None,
) -> str:
    ends = (source, source_window), (target, target_window)
    if len({(x.type, tuple(window.size) if window else x.dims) for x, window in ends}) > 1:
        raise Unsupported("a copy between arrays that differ")
    # Read first: how NumPy treats an overlap is no finding about another library.
    values = f"{source[clamped(source_window, source.dims)]}.copy()"
    return f"{target}[{clamped(target_window, target.dims) or '...'}] = {values}"
