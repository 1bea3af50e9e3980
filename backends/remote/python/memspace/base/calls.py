"""From a request to the source that does it. Nothing runs here."""

import dataclasses
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any

from memspace.base import host, host_lines
from memspace.base.adapter import Adapter
from memspace.base.arrays import Array, Layout, Sharding, Window, scalar_source, subscript
from memspace.base.host import Json, Unsupported
from memspace.base.spellings import OPS, SHARDED, Spellings

# The keys that name operands, each with its place among a method's arguments.
OPERANDS = dict.fromkeys(("source", "base", "owner", "descriptor", "event", "name", "buffer"), 0)
OPERANDS |= dict.fromkeys(("target", "patch"), 1)
METHODS = {"import": "from_dlpack", "queue": "make_queue"}
AT_POSITIONS = {"slice": "take", "copy": "scatter", "fill": "fill_at"}
HOST_KEYS = {"type", "dims", "space", "layout", "misalign", "data"}
HOST_KEYS |= {"readonly", "big_endian", "byte_strides"}
WRITTEN_BY_NUMPY = {"value", "type", "window", "source_window", "target_window"}
WRITTEN_BY_NUMPY |= {"convert", "at", "axis"}
AFTER_A_VIEW = {"part": "complex_part", "lazy": "lazy", "readonly": "readonly"}
PARTS = {"c64": "f32", "c128": "f64"}


@dataclass(slots=True)
class Call:
    op: str
    request: Json
    operands: list[Any]  # an Array, or the variable of a queue or an event
    source: str = ""  # an expression, for `read` and `raw`; otherwise statements
    via: str = ""
    result: Any = None
    donates: bool = False
    ended: Sequence[Any] = ()  # what it takes the name of, once it has run
    at: Array | None = None
    # In a compiled group.
    on_trial: bool = False  # it runs by itself for now
    in_a_function: bool = False  # that has taken its place
    function: str = ""  # of the calls before it, which runs first
    spent: Sequence[str] = ()  # the variables to delete after that

    @property
    def arrays(self) -> list[Array]:
        return [x for x in (*self.operands, self.at) if isinstance(x, Array)]


@lru_cache(maxsize=1 << 14)
def compiled(source: str, mode: str) -> CodeType:
    # A stack shows only the name of the file, so the source is its name.
    return compile(source, "<" + source[:300].replace("\n", "; ") + ">", mode)


def binding(name: str, source: str) -> str:
    """Statements bind the name themselves."""
    return source if "\n" in source or source.startswith(f"{name} = ") else f"{name} = {source}"


def sharding_in(request: Json) -> Sharding | None:
    if not (given := request.get("sharding")):
        return None
    tiles, devices, spaces = (tuple(given[key]) for key in ("tiles", "devices", "spaces"))
    return Sharding(tiles, devices, given["kind"], spaces)


class Writer:
    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self.spellings = Spellings(adapter)
        spaces = adapter.topology["spaces"]
        self.host_space: str = next(s["name"] for s in spaces if s["kind"] == "unpinned_host")
        # So that a method which takes a mode need not think of this one.
        self.takes_donations = any("donate" in words for words in adapter.declared.values())
        # A library may keep such an array as it is, which an adapter has to have thought of.
        lists = (*adapter.declared.values(), *adapter.undeclared.values())
        self.takes_big_endian = any("big-endian" in words for words in lists)
        self.defaults = {d["name"]: d.get("default") for d in adapter.topology["devices"]}

    def write(self, request: Json, named: dict[int, Any], variable: str) -> Call:
        """`variable` is for the result. Raises Unsupported."""
        op, keys = request["op"], {}
        operands: list[Any] = []
        try:
            for key, value in request.items():
                if key in OPERANDS:
                    operands.insert(OPERANDS[key], named[value])
                elif key in ("queue", "at"):
                    keys[key] = named[value]
                elif key == "sharding":
                    keys[key] = sharding_in(request)
                elif key in ("holds", "buffers"):
                    keys[key] = [named[name] for name in value]
                elif key not in ("op", "result", "via"):
                    keys[key] = value
        except KeyError:
            raise Unsupported("a name that is not alive") from None
        call = Call(op, request, operands, ended=operands if op in ("free", "import") else ())
        if not keys and op in ("free", "describe", "compiled", "end"):
            return call
        call.at = keys.get("at")
        type = keys.get("widen") or keys.get("type") or (op == "put" and keys.get("convert"))
        if type and type not in self.adapter.types:
            raise Unsupported(f"the type {type}")
        if "result" in request:
            self.adapter.result = variable
            call.result = variable if op in ("queue", "record") else self.expected(call, variable)
        elif op in ("move", "resize"):
            self.adapter.result = operands[0].name
            keys["twin"] = self.has_twin(operands[0], named)
        call.donates = "donate" in keys or keys.get("mode") == "donate"
        if op != "host":
            source = self.source_of(call, self.arguments(call, keys))
            call.source = binding(variable, source) if call.result else source
        elif keys["space"] != self.host_space or not keys.keys() <= HOST_KEYS:
            raise Unsupported("a host array of that kind")
        return call

    def has_twin(self, x: Array, named: dict[int, Any]) -> bool:
        """Whether another name stands for the very same object, and so would change with it."""
        others = (y for y in named.values() if isinstance(y, Array) and y is not x)
        objects = "".join(f"{y}.source, " if y.exported else f"{y}, " for y in others)
        return any(y is self.adapter.peek(x.name) for y in self.adapter.peek(f"[{objects}]"))

    def expected(self, call: Call, variable: str) -> Array:
        """The result, until it has been looked at."""
        request, op = call.request, call.op
        like = call.operands[0] if call.operands else Array("", "", (), "")
        type = request.get("widen") or request.get("type") or request.get("convert") or like.type
        dims = (
            request.get("dims") if "dims" in request else request.get("window", request).get("size")
        )
        if "axes" in request and sorted(request["axes"]) == list(range(len(like.dims))):
            dims = [like.dims[axis] for axis in request["axes"]]
        if call.at:
            axis, at = request.get("axis", 0), call.at
            # How many a mask selects shows once it has run.
            dims = (*like.dims[:axis], at.size, *like.dims[axis + len(at.dims) :])
        sharding = sharding_in(request)
        space = request.get("space") or self.defaults.get(request.get("device")) or like.space
        return Array(
            variable,
            PARTS.get(type, type) if "part" in request else type,
            like.dims if dims is None else tuple(dims),
            sharding.spaces[0] if sharding else space,
            host=op == "host" or (op == "view" and like.host),
            made_by=op,
            mode=request.get("mode", ""),
            exported=like if op == "export" else None,
            big_endian="big_endian" in request,
            encoded="big_endian" in request or "byte_strides" in request,
            sharding=sharding,
        )

    def arguments(self, call: Call, keys: Json) -> Json:
        """The request's keys, as a method gets them."""
        for key, value in keys.items():
            if key.endswith("window"):
                keys[key] = Window(**value)
            elif key in ("dims", "axes"):
                keys[key] = tuple(value)
            elif key == "layout":
                keys[key] = Layout(tuple(host.major_to_minor(value, len(call.result.dims))))
            elif key == "value":
                keys[key] = scalar_source(value, keys["type"])
        if keys.get("how") == "select":
            keys["index"] = subscript(keys.pop("start"), keys.pop("size"), keys.pop("step"))
        return keys

    def source_of(self, call: Call, keys: Json) -> str:
        op, operands = call.op, call.operands
        if op == "view":
            return self.view(call, keys)
        on_host = bool(operands) and all(x.host for x in call.arrays) and bool(call.arrays)
        method = METHODS.get(op, op)
        if call.at:
            method = "gather" if keys.pop("gather", False) else AT_POSITIONS[op]
            keys.setdefault("axis", 0)
        if f"{op}_sharded" in SHARDED and any(x.sharding for x in (call.result, *call.arrays)):
            method = f"{op}_sharded"
        if op == "export":
            keys = {k: v for k, v in keys.items() if k not in ("byte_offset", "null_pointer")}
        if op in ("export", "wrap") and operands[0].encoded:
            raise Unsupported("sharing an encoded array")
        if not keys:
            if op == "export" and not (on_host or self.has(op) or self.has("from_dlpack")):
                raise Unsupported("DLPack")
            if op == "read" and operands[0].big_endian:
                return f'{operands[0]}.astype({operands[0]}.dtype.newbyteorder("<"))'
            if op in ("read", "export", "raw") and (on_host or not self.has(op)):
                return "" if op == "raw" else str(operands[0])
            if op == "usage" or (op == "sync" and not (operands and self.has(op))):
                return self.adapter.settle() or ""
        if method not in OPS:
            raise Unsupported(f"{method} {' '.join(keys)}")
        if on_host and op in ("copy", "fill") and self.is_for_numpy(call, keys):
            return host_lines.write(method, operands[0], operands[-1], keys)
        swapped = [x for x in call.arrays if x.big_endian]
        if swapped and not self.takes_big_endian:
            raise Unsupported("a big-endian array")
        if any(x.type not in host.NUMPY_TYPES for x in swapped):
            raise Unsupported("a big-endian array of a type that NumPy lacks")
        return self.by_adapter(call, method, keys)

    def is_for_numpy(self, call: Call, keys: Json) -> bool:
        """For a write that touches only host arrays."""
        as_bits = any(x.type not in host.NUMPY_TYPES for x in call.operands)
        by_library = call.op == "copy" and self.adapter.copies_host_arrays
        return keys.keys() <= WRITTEN_BY_NUMPY and not (
            by_library or (as_bits and "convert" in keys)
        )

    def view(self, call: Call, keys: Json) -> str:
        """A line for each of its stages, all of which bind the result."""
        (source,), name = call.operands, call.result.name
        stages = [
            (method, {key: keys.pop(key)}) for key, method in AFTER_A_VIEW.items() if key in keys
        ]
        if (how := keys.pop("how")) != "whole":
            stages.insert(0, (how, keys))
        elif keys:
            raise Unsupported(" ".join(keys))
        lines = []
        for method, given in stages:
            given.pop("readonly", None)
            if method not in OPS or given.keys() & {"queue", "fail"}:
                raise Unsupported(f"{method} {' '.join(given)}")
            if source.host:
                line = host_lines.view(source, method, given, name)
            else:
                line, via = self.spellings.write(method, call.request, [source], given, {})
                call.via = call.via or via
            lines.append(binding(name, line))
            source = dataclasses.replace(call.result, type=given.get("type", source.type))
            source.type = PARTS.get(source.type, source.type) if "part" in given else source.type
        return "\n".join(lines)

    def has(self, method: str) -> bool:
        return bool(self.spellings.of[method])

    def by_adapter(self, call: Call, method: str, keys: Json) -> str:
        operands = call.operands
        usual: Json = {}
        if call.donates and not self.takes_donations:
            raise Unsupported("a donation")
        if call.op in ("put", "import") or (method == "slice" and self.adapter.slices_by_put):
            keys.setdefault("mode", usual.setdefault("mode", "copy"))
        if call.op == "put" and operands[0].encoded:
            if keys["mode"] == "alias":
                raise Unsupported("sharing an encoded array")
            keys["mode"] = "copy"
        if call.op in ("put", "alloc", "wrap", "slice", "update", "move"):
            keys.setdefault("space", (call.result or operands[0]).space)
            usual["space"] = operands[0].space if operands else self.host_space
        if method == "slice" and self.adapter.slices_by_put:
            part, window = operands[0], keys.pop("window")
            operands = [dataclasses.replace(part, name=part[window], dims=call.result.dims)]
        in_context = call.op not in ("record", "wait", "busy") and "queue" in keys
        if in_context:
            self.adapter.queued_operands, self.adapter.queued_result = call.arrays, call.result
        context = self.adapter.on(keys["queue"]) if in_context else None
        if context:
            del keys["queue"]
        # What `take` makes is then put where, and as, it was asked for.
        goes_on = method == "take" and (
            "layout" in keys or keys["space"] != usual["space"] or operands[0].host
        )
        place: Json = {
            key: keys.pop(key) for key in ("layout", "space", "device") if goes_on and key in keys
        }
        line, call.via = self.spellings.write(method, call.request, operands, keys, usual)
        if goes_on:
            taken = dataclasses.replace(
                call.result,
                name=f"({line})",
                space=usual["space"],
                big_endian=operands[0].big_endian,
            )
            usual["mode"] = place["mode"] = "copy"
            line, _ = self.spellings.write("put", {"op": "put", "via": "-"}, [taken], place, usual)
        if not context:
            return line
        body = binding(str(call.result), line) if call.result else line
        return f"with {context}:\n{textwrap.indent(body, '    ')}"
