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
    dtype, dims, layout = (
        host.storage_dtype(request["type"]),
        request["dims"],
        request.get("layout"),
    )
    values = None
    if request.get("data"):
        values = np.frombuffer(bytes.fromhex(request["data"]), dtype).reshape(dims)
    row_major = host.dense_strides(dims, range(len(dims)))
    layout = layout or {}
    strides = layout.get("strides") or host.dense_strides(
        dims, host.major_to_minor(layout, len(dims))
    )
    if misalign is None:
        zeros = f"np.zeros({shape_source(dims)}, {dtype_source(dtype)})"
        dense = zeros if values is None else array_source(values)
        if strides == row_major:
            return f"{name} = {dense}"
        if strides == host.dense_strides(dims, range(len(dims))[::-1]):
            return f'{name} = {dense}.copy(order="F")'

    below, length = (count * dtype.itemsize for count in host.span(dims, strides))
    if misalign is None:
        memory = f"np.zeros({length}, np.uint8)"
    else:
        memory = f"aligned({length}{f', past={misalign}' if misalign else ''})"
    arguments = [shape_source(dims), dtype_source(dtype), memory]
    if strides != row_major:
        arguments += [str(below), f"strides={tuple(step * dtype.itemsize for step in strides)}"]
    line = f"{name} = np.ndarray({', '.join(arguments)})"
    if values is None or not any(values.tobytes()):
        return line
    return f"{line}\n{name}[...] = {array_source(values)}"


def aligned_source(boundary: int) -> str:
    return f'''\
def aligned(size, past=0):
    """Zeroed bytes that start so far past a multiple of {boundary}."""
    block = np.zeros(size + {2 * boundary}, np.uint8)
    return block[-block.ctypes.data % {boundary} + past :][:size]
'''
