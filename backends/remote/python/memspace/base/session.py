"""Runs an adapter's lines in one namespace, and answers the protocol's requests from them."""

import ctypes
import gc
import importlib
import time
import warnings
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from memspace import blame
from memspace.base import declarations, host, looking, shards
from memspace.base.adapter import Adapter
from memspace.base.arrays import Array
from memspace.base.calls import Call, Writer, compiled
from memspace.base.descriptor import GPU_DEVICE_TYPES, Descriptor, Loan
from memspace.base.greeting import greeting
from memspace.base.groups import FUNCTION, Group
from memspace.base.host import Json, Unsupported

SECONDS_TO_RELEASE = 0.5
RESETS_A_COLLECTION = 2000


class LibraryError(Exception):
    """A line raised the exception that is its cause."""


def imports_of(adapter: Adapter | type[Adapter]) -> str:
    usual = f"import {adapter.library}" if adapter.library else ""
    return f"import numpy as np\n{adapter.imports or usual}"


def is_slip(error: Exception) -> bool:
    """Whether a line is wrong in itself: a misspelt name, or arguments that do not fit."""
    plain = isinstance(error, NameError | AttributeError) or blame.has_wrong_arguments(error)
    return plain and blame.origin(error) == blame.Origin.MISTAKE


def session_for(adapter: Adapter, *arguments: Any) -> "Session":
    made: Session = (adapter.session or Session)(adapter, *arguments)
    return made


class Session:
    writer_class: Callable[[Any], Writer] = Writer

    def __init__(self, adapter: Adapter, on_via: Callable[[str], None] = lambda via: None) -> None:
        self.adapter = adapter
        self.namespace: dict[str, Any] = {"__name__": blame.LINES}
        self.named: dict[int, Any] = {}
        self.numbers: dict[str, int] = {}  # of the names, by their variables
        self.released: list[int] = []
        self.lent: set[int] = set()  # the names whose release is still to be reported
        self.resets = 0
        self.group: Group | None = None
        self.on_via = on_via  # told before the line runs

        declarations.check_forms(adapter)
        exec(compiled(imports_of(adapter), "exec"), self.namespace)
        # Odd requests are meant, and each line would warn of them anew.
        warnings.simplefilter("ignore")
        adapter.peek = lambda source: self.run(source, "eval")
        if adapter.oldest:
            host.require(importlib.import_module(adapter.library), *adapter.oldest)
        exec(compiled("\n".join(adapter.settings.values()), "exec"), self.namespace)
        adapter.start()
        declarations.check_attributes(adapter)
        exec(compiled(adapter.setup, "exec"), self.namespace)
        adapter.live = self.named.values()
        self.writer = self.writer_class(adapter)
        declarations.check_parameters(self.writer.spellings)
        if not self.writer.has("put"):
            raise AttributeError(f"{type(adapter).__name__} has no method put, which uploads")
        sources = adapter.types if isinstance(adapter.types, Mapping) else {}
        self.types = {eval(source, self.namespace): type for type, source in sources.items()}

    def greeting(self) -> Json:
        seen = looking.sights(self.adapter, Array("x", "f32", (), self.writer.host_space)).keys()
        spaces = (space["name"] for space in self.adapter.topology["spaces"])
        sees_bytes = "address" in seen and bool(seen & {"strides", "byte_strides", "order"})
        sees_bytes = sees_bytes and all(map(self.adapter.cpu_reads, spaces))
        return greeting(self.adapter, self.writer.spellings, sees_bytes or self.writer.has("raw"))

    def run(self, source: str, mode: str = "exec") -> Any:
        code = compiled(source, mode)
        try:
            return eval(code, self.namespace)
        except Exception as error:
            if is_slip(error):
                raise
            raise LibraryError(source) from error

    def answer(self, request: Json) -> Json:
        """Whatever it raises is an error in the adapter."""
        call = None
        try:
            if request["op"] == "reset":
                self.reset(request.get("schedule", 0))
                return {}
            call = self.prepare(request, f"x{request.get('result')}")
            reply = self.perform(call)
        except Unsupported as lack:
            reply = {"refused": f"Unsupported: {lack}"}
        except LibraryError as failure:
            # Where no refusal is possible.
            error = failure.__cause__
            why = f"the library raised {type(error).__name__}: {error}\nin {failure}"
            return {"broken": why} | ({"via": call.via} if call and call.via else {})
        # Only now is any traceback that held the operands gone.
        if count := len(self.released):
            reply["released"] = self.released[:count]
            self.lent.difference_update(self.released[:count])
            del self.released[:count]
        return reply

    def prepare(self, request: Json, variable: str) -> Call:
        """The call for a request, which has not run. Raises Unsupported."""
        group = self.group
        if group is None:
            call = self.writer.write(request, self.named, variable)
            if call.op == "compiled":
                call.via = self.writer.spellings.first("compile", request)
            return call
        if not group.failure and (traced := self.traced(request, variable, group)):
            return traced
        call = self.writer.write(request, self.named, variable)
        if call.op == "free":
            call.on_trial = call.operands[0] in (*group.inputs, *group.made)
        elif group.calls and (call.op == "end" or group.must_run_before(call)):

            def call_of(inputs: list[Array], ended: list[Array], outputs: list[Array]) -> str:
                unused = {"ended": ended, "outputs": outputs}
                keys = {"function": FUNCTION, "inputs": inputs, **unused}
                spellings = self.writer.spellings
                line, group.request["via"] = spellings.write(
                    "compile", group.request, [], keys, unused
                )
                return line

            asked = None
            # One that cannot run here gives way to another, which may lose views.
            while asked != group.request["via"]:
                asked = group.request["via"]
                call.function, call.spent = group.function(
                    call_of, asked in self.adapter.loses_views
                )
        return call

    def traced(self, request: Json, variable: str, group: Group) -> Call | None:
        """The call, if it can be a line of the group's function."""
        if request["op"] in ("host", "free", "end"):
            return None
        # Only the function as a whole can take a donation.
        plain = {k: v for k, v in request.items() if k != "donate" and v != "donate"}
        donates = len(plain) < len(request)
        if donates and not self.writer.takes_donations:
            return None
        self.adapter.tracing = True
        try:
            call = self.writer.write(plain, self.named, variable)
        except Unsupported:
            return None
        finally:
            self.adapter.tracing = False
        places = {x.place for x in (*call.arrays, call.result) if x} | {group.place()}
        if len(places - {None}) > 1 or any(x.host for x in call.arrays):
            return None
        if not call.result and not (
            call.operands[-1].address and self.adapter.cpu_reads(call.operands[-1].space)
        ):
            return None
        call.on_trial = True
        if call.result:
            call.result.traced = True
        call.ended = call.operands[:1] if donates else ()
        return call

    def run_function(self, call: Call, group: Group) -> None:
        group.put_back()
        for x in group.made:
            x.traced = False
        try:
            self.run(call.function)
            for x in group.made:
                if x not in group.ended and self.describe(x).get("layout") != group.layouts[x.name]:
                    group.relaid.append(x.name)
        except LibraryError as failure:
            group.failure = f"{type(failure.__cause__).__name__}: {failure.__cause__}"
        for x in group.ended:
            self.namespace.pop(x.name, None)
        group.calls, group.ended = [], []

    def perform(self, call: Call) -> Json:
        reply: Json = {}
        if group := self.group:
            if call.op == "end":
                call.via = group.request["via"]
            if call.function:
                self.on_via(group.request["via"])
                self.run_function(call, group)
            if call.on_trial and call.op in ("copy", "fill"):
                target, keys = call.operands[-1], call.request
                window = keys.get("window") or keys.get("target_window")
                group.remember(self.namespace[target.name], self.describe(target), window)
        if call.via:
            self.on_via(reply.setdefault("via", call.via))
        try:
            reply |= self.carry_out(call)
        except (LibraryError, Unsupported) as failure:
            self.namespace.pop(str(call.result), None)
            error = failure.__cause__ or failure
            status = "out_of_memory" if self.adapter.is_out_of_memory(error) else "refused"
            reply[status] = f"{type(error).__name__}: {error}"
            del error  # it would hold this frame, and so itself and the operands
            return reply
        if call.result:
            if str(call.result) not in self.namespace:
                raise NameError(f"these lines do not bind self.result:\n{call.source}")
            self.named[call.request["result"]] = call.result
            self.numbers[str(call.result)] = call.request["result"]
        if call.op in ("move", "resize"):
            changed = call.operands[0]
            changed.space = call.request.get("space", changed.space)
            changed.dims = tuple(call.request.get("dims", changed.dims))
        shown = call.operands[0] if call.op in ("describe", "move", "resize") else call.result
        if isinstance(shown, Array):
            reply |= self.describe(shown)
        if group and call.on_trial:
            for described in (reply, *reply.get("shards", ())):
                described.pop("address", None)
            if call.result:
                group.layouts[call.result.name] = reply.get("layout")
            group.calls += [call] if call.op != "free" else []
            group.ended += call.ended
            for x in call.ended:
                del self.named[self.numbers.pop(x.name)]
            return reply
        if call.op == "wrap" and (borrowed := self.adapter.borrowed(call.result)):
            weakref.finalize(self.run(borrowed, "eval"), self.on_release(call))
        if call.donates:
            alive = self.adapter.alive(call.operands[0])
            reply["source_kept"] = bool(alive and self.run(alive, "eval"))
            call.ended = [] if reply["source_kept"] else call.operands[:1]
        for value in call.ended:
            self.drop(value)
        return reply

    def carry_out(self, call: Call) -> Json:
        if call.op == "host":
            self.make_host_array(call)
        elif call.op == "compiled":
            self.group = Group(call.request | {"via": call.via})
        elif call.op == "end":
            group, self.group = self.group, None
            if group and group.failure:
                return {"refused": group.failure}
            relaid = [self.numbers[x] for x in group.relaid if x in self.numbers] if group else []
            return {"relaid": relaid} if relaid else {}
        elif call.op == "raw" and not call.source:
            return {"data": self.memory_of(call.operands[0]).hex()}
        elif call.op in ("read", "raw"):
            reply: Json = {"data": self.data_of(call.source)}
            if call.operands[0].sharding:
                reply["shards"] = shards.values(self, call.operands[0])
            return reply
        elif call.source:
            try:
                self.run(call.source)
            finally:
                if call.op == "import":
                    Loan.return_unused()
        if call.op == "export":
            self.make_descriptor(call)
        if call.op == "usage":
            self.collect()
        return {}

    def data_of(self, source: str) -> str:
        return str(self.run(f"np.asarray({source}).tobytes()", "eval").hex())

    def on_release(self, call: Call) -> Callable[[], None]:
        """Reports the release of the call's result, unless a reset comes first."""
        self.lent.add(call.request["result"])
        return partial(self.released.append, call.request["result"])

    def make_host_array(self, call: Call) -> None:
        keys = call.request
        try:
            array, block = host.allocate(
                keys["type"], keys["dims"], {}, keys.get("misalign", 0), keys
            )
        except (MemoryError, ValueError) as error:
            raise LibraryError from error
        if keys.get("data"):
            array.flat[:] = np.frombuffer(
                bytes.fromhex(keys["data"]), host.storage_dtype(keys["type"])
            )
        array.flags.writeable = "readonly" not in keys
        weakref.finalize(block, self.on_release(call))
        self.namespace[call.result.name] = array

    def make_descriptor(self, call: Call) -> None:
        """Stands between the library's object and its consumer, to count the deleter's calls."""
        made, keys = call.result, call.request
        try:
            descriptor = Descriptor(self.namespace[made.name], made.space, lambda: None)
            if made.exported.host:
                descriptor.retype(made.type)
        except Exception as error:
            raise LibraryError from error
        descriptor.on_release = self.on_release(call)
        if descriptor.tensor.device_type in GPU_DEVICE_TYPES:
            made.space = self.adapter.gpu_space(descriptor.tensor.device_id)
        if keys.get("byte_offset"):
            descriptor.use_byte_offset()
        if keys.get("null_pointer"):
            descriptor.use_null_pointer()
        self.namespace[made.name] = descriptor

    def describe(self, x: Array) -> Json:
        if x.exported:
            described: Json = self.namespace[x.name].describe() | {"space": x.space}
            x.address = described["address"]
            return described
        if x.host:
            array = self.namespace[x.name]
            seen = {
                "shape": array.shape,
                "address": array.ctypes.data,
                "byte_strides": array.strides,
            }
        else:
            sights = looking.sights(self.adapter, x)
            seen = dict(zip(sights, self.run(f"[{', '.join(sights.values())}]", "eval")))
        described = looking.description(self.adapter, x, seen, self.types)
        return described | {"shards": shards.described(self, x)} if x.sharding else described

    def memory_of(self, x: Array) -> bytes:
        """Looks at the memory itself, to hold the library to the layout that it reports."""
        seen = self.describe(x)
        if not (self.adapter.cpu_reads(x.space) and {"address", "layout"} <= seen.keys()):
            raise Unsupported("the raw bytes of memory that memspace cannot see")
        below, length = host.span(seen["dims"], looking.strides_in(seen))
        width = host.storage_dtype(x.type).itemsize
        return ctypes.string_at(seen["address"] - below * width, length * width)

    def drop(self, value: Any) -> None:
        del self.named[self.numbers.pop(str(value))]
        held = self.namespace.pop(str(value))
        if isinstance(held, Descriptor):
            held.let_go()

    def collect(self) -> None:
        """Lets the library release what it can. Some do so only as Python collects."""
        deadline = time.monotonic() + SECONDS_TO_RELEASE
        count = None
        while self.lent.difference(self.released, self.named):
            if count == len(self.released):
                # With no name left, all is due, though a thread of the library may not be done yet.
                if self.named or time.monotonic() > deadline:
                    return
                time.sleep(0.001)
            count = len(self.released)
            gc.collect()

    def reset(self, schedule: int) -> None:
        for x in self.group.ended if self.group else ():
            del self.namespace[x.name]
        self.group = None
        for value in list(self.named.values()):
            self.drop(value)
        if settle := self.adapter.settle():
            self.run(settle)
        self.resets += 1
        if self.resets % RESETS_A_COLLECTION == 0:
            gc.unfreeze()
        if self.resets % RESETS_A_COLLECTION == 0 or self.lent.difference(self.released):
            gc.collect()
        # So that a collection looks only at what one program has made.
        gc.freeze()
        Loan.forget_returned()
        self.released = []
        self.lent.clear()
        self.adapter.schedule = schedule
