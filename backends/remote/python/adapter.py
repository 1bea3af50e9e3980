"""The base of adapters that call their library directly, and so get no scripts.

It is kept for those that were written on it, as are the *_adapter.py beside it for their
subclasses. A new adapter subclasses memspace.Adapter.

A request's keys become a method's arguments, so one that the method lacks is refused. An adapter
calls its library as a user would, and reports what the library says. It never repairs anything.
An exception that is no refusal is left to memspace.serving.
"""

import ctypes
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

import host
import refusal
from descriptor import GPU_DEVICE_TYPES, Descriptor, Loan
from host import Host, Json, Unsupported

Buffer = TypeVar("Buffer")
T = TypeVar("T")

OPERANDS = ("source", "target", "base", "patch", "owner", "descriptor")
SECONDS_TO_RELEASE = 0.5
COPY_ARGUMENT = {"copy": True, "may-alias": None, "alias": False}

# What NumPy does for host arrays in every adapter.
ANY_STRIDES = ["permuted", "strided", "negative-strides", "zero-strides", "odd-strides"]
HOST_ARRAYS = [*ANY_STRIDES, "layout", "misaligned"]
VIEWS = ["select", "transpose", "reshape", "broadcast", "retype"]
INTEGERS = [f"{sign}{bits}" for sign in "su" for bits in (8, 16, 32, 64)]


class Adapter(ABC, Generic[Buffer]):
    host_space = "ram"
    types: list[str]

    def __init__(self) -> None:
        self.named: dict[int, Any] = {}
        self.released: list[int] = []
        self.lent: set[int] = set()  # the names whose release is still to be reported
        self.result = 0  # the name that the request in hand binds
        self.extra: Json = {}  # for its reply
        self.schedule = 0

    @abstractmethod
    def greeting(self) -> Json:
        """The topology, capabilities and remarks."""

    @abstractmethod
    def describe_buffer(self, buffer: Buffer) -> Json: ...

    @abstractmethod
    def read_buffer(self, buffer: Buffer) -> bytes:
        """The values, in row-major order."""

    def view_buffer(self, buffer: Buffer, how: str, fields: Json) -> Buffer:
        raise Unsupported("a view of a buffer")

    def fill_buffer(self, buffer: Buffer, value: Host, window: Json | None) -> None:
        raise Unsupported("writing to a buffer")

    def copy_buffer(
        self, source: Host | Buffer, target: Host | Buffer, windows: tuple[Json | None, Json | None]
    ) -> None:
        """At least one of the two is a buffer."""
        raise Unsupported("a copy into an array that exists")

    def from_dlpack(self, descriptor: Descriptor, copy: bool | None) -> Buffer:
        raise Unsupported("DLPack")

    def gpu_space(self, number: int) -> str:
        return f"hbm{number}"

    def cpu_reads(self, space: str) -> bool:
        return space == self.host_space

    def settle(self) -> None:
        """Waits for the library's work, and lets it release what it can."""

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, MemoryError)

    def one_of(self, *calls: Callable[[], T]) -> T:
        """Users spell most ops in several ways. The program's schedule says which it gets."""
        return calls[self.schedule % len(calls)]()

    def answer(self, request: Json) -> Json:
        reply = self.attempt(request)
        # Only now are the request's operands, and any traceback that held them, gone.
        count = len(self.released)
        if count:
            reply["released"] = self.released[:count]
            self.lent.difference_update(reply["released"])
            del self.released[:count]
        return reply

    def attempt(self, request: Json) -> Json:
        op = request.pop("op")
        binds = "result" in request
        self.result = request.pop("result", 0)
        self.extra = {}
        operands = {}
        try:
            if not hasattr(self, f"op_{op}"):
                raise Unsupported(op)
            operands = {key: self.named[request[key]] for key in OPERANDS if key in request}
            made = getattr(self, f"op_{op}")(**request | operands)
        except Exception as error:
            if op == "reset" or not refusal.is_one(error, op, request, operands, self.greeting):
                raise
            status = "out_of_memory" if self.is_out_of_memory(error) else "refused"
            return {status: f"{type(error).__name__}: {error}"}
        if not binds:
            if isinstance(made, dict):
                return made
            if made is None or (isinstance(made, int) and made == 0):
                return {}
            raise TypeError(f"op_{op} must return a dict or None")
        self.named[self.result] = made
        if op in ("host", "export", "wrap"):
            self.lent.add(self.result)
        return self.op_describe(made) | self.extra

    def on_release(self) -> Callable[[], None]:
        """Reports the release of the request's result, unless a reset comes first."""
        return partial(self.released.append, self.result)

    def op_reset(self, schedule: int = 0) -> None:
        for name in list(self.named):
            self.op_free(name)
        self.settle()
        Loan.forget_returned()
        self.released = []
        self.lent.clear()
        self.schedule = schedule

    def op_host(
        self,
        type: str,
        dims: list[int],
        space: str,
        layout: Json | None = None,
        misalign: int = 0,
        data: str | None = None,
    ) -> Host:
        if space != self.host_space or type not in self.types:
            raise Unsupported(f"a host array of {type} in {space}")
        array, block = host.allocate(type, dims, layout or {}, misalign)
        if data:
            array.flat[:] = np.frombuffer(bytes.fromhex(data), array.dtype)
        weakref.finalize(block, self.on_release())
        return Host(array, type)

    def op_view(self, source: Host | Buffer, how: str, **fields: Any) -> Host | Buffer:
        if "queue" in fields or "fail" in fields:
            raise Unsupported("queues and injected failures")
        if not isinstance(source, Host):
            return self.view_buffer(source, how, fields)
        type = fields.get("type", source.type)
        if type not in self.types:
            raise Unsupported(type)
        return Host(host.view(source.array, how, fields), type)

    def op_fill(
        self, target: Host | Buffer, type: str, value: str, window: Json | None = None
    ) -> None:
        element = np.frombuffer(bytearray.fromhex(value), host.storage_dtype(type)).reshape(())
        if isinstance(target, Host):
            target.array[host.box(window)] = element
        else:
            self.fill_buffer(target, Host(element, type), window)

    def op_copy(
        self,
        source: Host | Buffer,
        target: Host | Buffer,
        source_window: Json | None = None,
        target_window: Json | None = None,
    ) -> None:
        if isinstance(source, Host) and isinstance(target, Host):
            # Read first: how NumPy treats an overlap is no finding about another library.
            target.array[host.box(target_window)] = source.array[host.box(source_window)].copy()
        else:
            self.copy_buffer(source, target, (source_window, target_window))

    def op_export(
        self, source: Host | Buffer, byte_offset: bool = False, null_pointer: bool = False
    ) -> Descriptor:
        if isinstance(source, Host):
            descriptor = Descriptor(source.array, self.host_space, self.on_release())
            descriptor.retype(source.type)
        else:
            space = self.describe_buffer(source)["space"]
            descriptor = Descriptor(source, space, self.on_release())
        if descriptor.tensor.device_type in GPU_DEVICE_TYPES:
            descriptor.space = self.gpu_space(descriptor.tensor.device_id)
        if byte_offset:
            descriptor.use_byte_offset()
        if null_pointer:
            descriptor.use_null_pointer()
        return descriptor

    def op_import(self, descriptor: Descriptor, mode: str) -> Buffer:
        try:
            buffer = self.from_dlpack(descriptor, COPY_ARGUMENT[mode])
        finally:
            Loan.return_unused()
        self.op_free(next(name for name, value in self.named.items() if value is descriptor))
        return buffer

    def op_free(self, name: int) -> None:
        value = self.named.pop(name)
        if isinstance(value, Descriptor):
            value.let_go()

    def op_describe(self, source: Host | Descriptor | Buffer) -> Json:
        if isinstance(source, Host):
            return host.describe(source.array, source.type) | {"space": self.host_space}
        if isinstance(source, Descriptor):
            return source.describe() | {"space": source.space}
        return self.describe_buffer(source)

    def op_read(self, source: Host | Buffer) -> Json:
        data = source.array.tobytes() if isinstance(source, Host) else self.read_buffer(source)
        return {"data": data.hex()}

    def op_raw(self, source: Host | Buffer) -> Json:
        """Looks at the memory itself, to hold the library to the layout that it reports."""
        seen = self.op_describe(source)
        if not self.cpu_reads(seen["space"]):
            raise Unsupported("the raw bytes of device memory")
        dims, layout = seen["dims"], seen["layout"]
        strides = layout.get("strides")
        if strides is None:
            strides = host.dense_strides(dims, host.major_to_minor(layout, len(dims)))
        below, length = host.span(dims, strides)
        width = host.storage_dtype(seen["type"]).itemsize
        return {"data": ctypes.string_at(seen["address"] - below * width, length * width).hex()}

    def op_sync(self) -> None:
        self.settle()

    def op_usage(self) -> None:
        self.settle()
        # With no name left, everything is due, though a thread of the library may not be done yet.
        deadline = time.monotonic() + SECONDS_TO_RELEASE
        while not self.named and self.lent - set(self.released) and time.monotonic() < deadline:
            time.sleep(0.001)
            self.settle()
