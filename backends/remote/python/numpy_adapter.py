"""NumPy: one space, in which a buffer is an array like the caller's own."""

import weakref
from types import SimpleNamespace
from typing import Any

import numpy as np

import host
from descriptor import Descriptor
from host import NUMPY_TYPES, TYPE_OF_DTYPE, Array, Host, Json
from strided import StridedAdapter, machine, usual_capabilities

host.require(np, 2, 0)
# Both from_dlpack and reshape gained `copy` in NumPy 2.1.
TAKES_COPY = host.release_of(np) >= (2, 1)


def allow_for_numpy_2_0(capabilities: Json) -> None:
    """Its DLPack cannot say "read-only", so it imports every array as that, and exports none."""
    if not TAKES_COPY:
        capabilities["undeclared"] |= {op: ["write-shared", "empty"] for op in ("copy", "fill")}
        capabilities["undeclared"]["export"] = ["from-buffer"]


class Borrowed(SimpleNamespace):
    """Lends memory that it does not hold, through the array interface."""


class NumpyAdapter(StridedAdapter[Any]):
    types = list(NUMPY_TYPES)  # noqa: RUF012

    def greeting(self) -> Json:
        capabilities = usual_capabilities(self.types, gpus=0)
        capabilities["declared"]["*"] += ["negative-strides", "misaligned"]
        capabilities["declared"]["wrap"] = []
        allow_for_numpy_2_0(capabilities)
        return {
            "topology": machine(gpus=0) | {"name": "numpy"},
            "capabilities": capabilities,
            "remarks": [f"NumPy {np.__version__}"],
        }

    def describe_buffer(self, buffer: Array) -> Json:
        return host.describe(buffer, TYPE_OF_DTYPE[buffer.dtype]) | {"space": "ram"}

    def read_buffer(self, buffer: Array) -> bytes:
        return buffer.tobytes()

    def view_buffer(self, buffer: Array, how: str, fields: Json) -> Any:
        if "type" in fields and fields["type"] not in NUMPY_TYPES:
            raise host.Unsupported(fields["type"])
        return host.view(buffer, how, fields)

    def fill_buffer(self, buffer: Any, value: Host, window: Json | None) -> None:
        part, element = self.part(buffer, window), value.array[()]
        self.one_of(lambda: part.fill(element), lambda: part.__setitem__(..., element))

    def from_dlpack(self, descriptor: Descriptor, copy: bool | None) -> Any:
        producer: Any = descriptor
        if TAKES_COPY:
            return np.from_dlpack(producer, copy=copy)
        return np.array(np.from_dlpack(producer), copy=copy)

    def operand(self, array: Any) -> Any:
        return array.array if isinstance(array, Host) else array

    def empty(self, type: str, dims: list[int], order: list[int], space: str) -> Any:
        return np.empty([dims[axis] for axis in order], NUMPY_TYPES[type]).transpose(
            np.argsort(order)
        )

    def convert(self, source: Any, space: str, copy: bool | None) -> Any:
        calls = (
            lambda: np.array(source, copy=copy),
            lambda: np.asarray(source, order="C", copy=copy),
            lambda: np.asarray(source, order="F", copy=copy),
            lambda: source.copy() if copy else np.asarray(source, copy=copy),
            lambda: np.reshape(source, source.shape, copy=copy),
        )
        return self.one_of(*(calls if TAKES_COPY else calls[:-1]))

    def assign(self, target: Any, source: Any) -> None:
        self.one_of(
            lambda: np.copyto(target, source),
            lambda: target.__setitem__(..., source),
            lambda: np.copyto(target, source, where=np.ones(target.shape, bool)),
        )

    def op_copy(
        self,
        source: Any,
        target: Any,
        source_window: Json | None = None,
        target_window: Json | None = None,
    ) -> None:
        # Here a copy between host arrays is the library's work too.
        self.copy_buffer(source, target, (source_window, target_window))

    def op_wrap(self, owner: Any, space: str, device: str | None = None) -> Any:
        borrowed = Borrowed(__array_interface__=self.operand(owner).__array_interface__)
        buffer = np.asarray(borrowed)
        weakref.finalize(borrowed, self.on_release())
        return buffer

    def op_compute(self, source: Any, device: str, widen: str | None = None) -> Any:
        values = self.operand(source)
        if widen:
            values = values.astype(NUMPY_TYPES[widen])
        return np.asarray(np.add(values, 1))


def make() -> NumpyAdapter:
    return NumpyAdapter()
