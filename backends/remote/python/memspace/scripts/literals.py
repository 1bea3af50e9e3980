"""Host arrays and their values as source."""

import base64
import textwrap
import zlib

import numpy as np

from memspace.base import host
from memspace.base.arrays import dtype_source, is_exact_in_decimal, shape_source
from memspace.base.host import Json

MOST_LISTED = 48
BOUNDARY = 64  # the greatest alignment that a library is known to look for


def array_source(values: host.Array) -> str:
    """A new row-major array."""
    dtype, dims = dtype_source(values.dtype), shape_source(values.shape)
    data, reshape = values.tobytes(), "" if values.ndim == 1 else f".reshape({values.shape})"
    if not any(data):
        return f"np.zeros({dims}, {dtype})"
    if values.dtype.kind == "b" and max(data) > 1:
        return f"{array_source(values.view(np.uint8))}.view(np.bool_)"
    first = values.flat[0].real
    if values.size > 6 and values.dtype.kind != "b" and np.isfinite(first) and abs(first) < 2**31:
        ends = int(first), int(first) + values.size
        with np.errstate(all="ignore"):
            counted = np.arange(*ends).astype(values.dtype)
        if counted.tobytes() == data:
            return f"np.arange({ends if ends[0] else ends[1]}).astype({dtype}){reshape}".replace(
                str(ends), f"{ends[0]}, {ends[1]}"
            )
    if values.size <= MOST_LISTED and is_exact_in_decimal(values):
        return f"np.array({values.tolist()}, {dtype})"
    if values.size <= MOST_LISTED:
        return f'np.frombuffer(bytearray.fromhex("{data.hex()}"), {dtype}){reshape}'
    packed = textwrap.wrap(base64.b64encode(zlib.compress(data)).decode(), 92)
    text = "".join(f'    "{line}"\n' for line in packed)
    return (
        f"np.frombuffer(bytearray(zlib.decompress(base64.b64decode(\n{text}))), {dtype}){reshape}"
    )


def host_source(name: str, request: Json, misalign: int | None) -> str:
    """With `misalign`, its lowest byte is that far past a boundary; else NumPy places it."""
    plain, dims = host.storage_dtype(request["type"]), request["dims"]
    dtype, steps, below, length = host.placed(request["type"], dims, request)
    data = bytes.fromhex(request.get("data", ""))
    values = array_source(np.frombuffer(data, plain).reshape(dims)) if any(data) else ""
    guard = f"\n{name}.flags.writeable = False" if "readonly" in request else ""
    row_major, column_major = (
        steps == [plain.itemsize * stride for stride in host.dense_strides(dims, order)]
        for order in (range(len(dims)), range(len(dims))[::-1])
    )
    if misalign is None and dtype == plain and (row_major or column_major):
        dense = values or f"np.zeros({shape_source(dims)}, {dtype_source(dtype)})"
        return f"{name} = {dense}" + ("" if row_major else '.copy(order="F")') + guard

    if misalign is None:
        memory = f"np.zeros({length}, np.uint8)"
    else:
        memory = f"aligned({length}{f', past={misalign}' if misalign else ''})"
    arguments = [
        shape_source(dims),
        dtype_source(dtype) if dtype == plain else f'"{dtype.str}"',
        memory,
    ]
    if not row_major:
        arguments += [str(below), f"strides={tuple(steps)}"]
    line = f"{name} = np.ndarray({', '.join(arguments)})"
    return (f"{line}\n{name}[...] = {values}" if values else line) + guard


def aligned_source(boundary: int) -> str:
    return f'''\
def aligned(size, past=0):
    """Zeroed bytes that start so far past a multiple of {boundary}."""
    block = np.zeros(size + {2 * boundary}, np.uint8)
    return block[-block.ctypes.data % {boundary} + past :][:size]
'''
