"""What the libraries of writable, strided arrays have in common."""

import sys
from collections.abc import Iterable
from functools import cache

from memspace.base import host
from memspace.base.adapter import COPY
from memspace.base.arrays import Array, dtype_source
from memspace.base.greeting import joined
from memspace.base.host import Json

INTEGERS = [f"{sign}{bits}" for sign in "su" for bits in (8, 16, 32, 64)]
CONVERSIONS = ["convert", "convert-wraps", "convert-rounds"]
NUMPY_NAMES = {type: dtype_source(dtype)[3:] for type, dtype in host.NUMPY_TYPES.items()}
NUMPY_DTYPES = {type: f"np.dtype(np.{name})" for type, name in NUMPY_NAMES.items()}


@cache
def release_of(library: str) -> tuple[int, ...]:
    """Once it has been imported."""
    return host.release_of(sys.modules[library])


def not_computed(types: Iterable[str]) -> list[str]:
    return [type for type in types if type not in (*INTEGERS, "f32", "f64")]


def lacks_of_numpy_2_0() -> dict[str, list[str]]:
    """Its DLPack cannot say "read-only", so it imports every array as that, and exports none."""
    if release_of("numpy") >= (2, 1):
        return {}
    return {"export": ["from-buffer"], **{op: ["write-shared", "empty"] for op in ("copy", "fill")}}


def numpy_from_dlpack(descriptor: Array, mode: str) -> str:
    if release_of("numpy") >= (2, 1):
        return f"np.from_dlpack({descriptor}, copy={COPY[mode]})"
    return f"np.array(np.from_dlpack({descriptor}), copy={COPY[mode]})"


def machine(gpus: int) -> Json:
    return {
        "devices": [
            {"name": "cpu", "kind": "cpu", "default": "ram"},
            *({"name": f"gpu{i}", "kind": "gpu", "default": f"hbm{i}"} for i in range(gpus)),
        ],
        "spaces": [
            {"name": "ram", "kind": "unpinned_host", "devices": ["cpu"]},
            *({"name": f"hbm{i}", "kind": "device", "devices": [f"gpu{i}"]} for i in range(gpus)),
        ],
    }


def at_level_2(*operands: str) -> dict[str, list[str]]:
    """Conversions, and positions and masks, with those kinds of operand for every op."""
    positions = ["mask", "negative-positions", "repeated-positions", "foreign-positions"]
    return {
        "*": ["readonly", "true-bytes", *operands],
        "put": CONVERSIONS,
        "copy": [*CONVERSIONS, *positions],
        "fill": positions,
        "slice": positions,
    }


def declared(*everywhere: str) -> dict[str, list[str]]:
    """With features that every op has, beyond the usual ones."""
    shapes = ["permuted", "strided", "zero-strides", "odd-strides", "empty", "scalar"]
    return joined(
        {"*": [*shapes, "from-host", "write-shared", "cross-space", *everywhere]},
        {
            "alloc": ["layout", "refuse-overflow"],
            "put": ["may-alias", "alias", "layout"],
            "copy": ["window", "overlap"],
            "fill": ["window"],
            "slice": ["layout"],
            "compute": ["widen"],
            "export": ["byte-offset", "null-pointer"],
            "import": ["may-alias", "alias", "byte-offset", "null-pointer"],
        },
    )
