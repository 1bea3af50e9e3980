"""NumPy's lines for the ops that touch only host arrays, whatever the library under test."""

from collections.abc import Sequence

from memspace.base import host
from memspace.base.arrays import Array, Window, dtype_source, index_at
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
    if how == "complex_part":
        return f"{source}.{keys['part']}"
    if how == "readonly":
        return f"{result} = {source}.view()\n{result}.flags.writeable = False"
    if how != "broadcast":
        raise Unsupported(f"{how} of a host array")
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


def write(method: str, source: Array, target: Array, keys: Json) -> str:
    """For a fill, the source is the target."""
    part = clamped(keys.get("window") or keys.get("target_window"), target.dims) or "..."
    if "at" in keys:
        # Positions are read first too.
        positions = index_at(f"{keys['at']}.copy()", keys["axis"])
        if method == "gather":
            return f"{target}[...] = {source}[{positions}]"
        return f"{target}[{positions}] = {keys.get('value') or f'{source}.copy()'}"
    if method == "fill":
        return f"{target}[{part}] = {keys['value']}"
    window = clamped(keys.get("source_window"), source.dims)
    sizes = (
        (window.size, part.size)
        if isinstance(part, Window) and window
        else (source.dims, target.dims)
    )
    if sizes[0] != sizes[1] or (source.type != target.type and "convert" not in keys):
        raise Unsupported("a copy between arrays that differ")
    # Read first: how NumPy treats an overlap is no finding about another library.
    return f"{target}[{part}] = {source[window]}.copy()"
