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
from memspace.base.arrays import Array, Layout, Window, scalar_source, subscript
from memspace.base.host import Json, Unsupported
from memspace.base.spellings import OPS, VIEWS, Spellings

# The keys that name operands, each with its place among a method's arguments.
OPERANDS = dict.fromkeys(("source", "base", "owner", "descriptor", "event", "name"), 0)
OPERANDS |= dict.fromkeys(("target", "patch"), 1)
METHODS = {op: method for method, op in OPS.items()}
HOST_KEYS = {"type", "dims", "space", "layout", "misalign", "data"}
BY_NUMPY = {
    "fill": {"value", "window", "type"},
    "copy": {"source_window", "target_window"},
    "view": {"index", "axes", "dims", "type"},
}
ON_HOST = {*BY_NUMPY, "read", "raw", "export"}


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


@lru_cache(maxsize=1 << 14)
def compiled(source: str, mode: str) -> CodeType:
    # A stack shows only the name of the file, so the source is its name.
    return compile(source, "<" + source[:300].replace("\n", "; ") + ">", mode)


def binding(name: str, source: str) -> str:
    """Statements bind the name themselves."""
    return source if "\n" in source or source.startswith(f"{name} = ") else f"{name} = {source}"


class Writer:
    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self.spellings = Spellings(adapter)
        spaces = adapter.topology["spaces"]
        self.host_space: str = next(s["name"] for s in spaces if s["kind"] == "unpinned_host")
        # So that a method which takes a mode need not think of this one.
        self.takes_donations = any("donate" in words for words in adapter.declared.values())
        self.defaults = {d["name"]: d.get("default") for d in adapter.topology["devices"]}

    def write(self, request: Json, named: dict[int, Any], variable: str) -> Call:
        """`variable` is for the result. Raises Unsupported."""
        op, keys = request["op"], {}
        operands: list[Any] = []
        try:
            for key, value in request.items():
                if key in OPERANDS:
                    operands.insert(OPERANDS[key], named[value])
                elif key == "queue":
                    keys[key] = named[value]
                elif key == "holds":
                    keys[key] = [named[name] for name in value]
                elif key not in ("op", "result", "via"):
                    keys[key] = value
        except KeyError:
            raise Unsupported("a name that is not alive") from None
        call = Call(op, request, operands, ended=operands if op in ("free", "import") else ())
        if not keys and op in ("free", "describe"):
            return call
        if (type := keys.get("widen") or keys.get("type")) and type not in self.adapter.types:
            raise Unsupported(f"the type {type}")
        if "result" in request:
            self.adapter.result = variable
            call.result = variable if op in ("queue", "record") else self.expected(call, variable)
        call.donates = "donate" in keys or keys.get("mode") == "donate"
        if op != "host":
            source = self.source_of(call, self.arguments(call, keys))
            call.source = binding(variable, source) if call.result else source
        elif keys["space"] != self.host_space or not keys.keys() <= HOST_KEYS:
            raise Unsupported("a host array of that kind")
        return call

    def expected(self, call: Call, variable: str) -> Array:
        """The result, until it has been looked at."""
        request, op = call.request, call.op
        like = call.operands[0] if call.operands else Array("", "", (), "")
        type = request.get("widen") or request.get("type") or like.type
        dims = (
            request.get("dims") if "dims" in request else request.get("window", request).get("size")
        )
        if "axes" in request and sorted(request["axes"]) == list(range(len(like.dims))):
            dims = [like.dims[axis] for axis in request["axes"]]
        return Array(
            variable,
            type,
            like.dims if dims is None else tuple(dims),
            request.get("space") or self.defaults.get(request.get("device")) or like.space,
            host=op == "host" or (op == "view" and like.host),
            made_by=op,
            exported=like if op == "export" else None,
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
        on_host = op in ON_HOST and operands[0].host and operands[-1].host
        method = keys.pop("how", None) or METHODS.get(op, op)
        if op == "export":
            keys = {k: v for k, v in keys.items() if k not in ("byte_offset", "null_pointer")}
        if not keys:
            if op == "export" and not (on_host or self.has(op) or self.has("from_dlpack")):
                raise Unsupported("DLPack")
            if op in ("read", "export", "raw") and (on_host or not self.has(op)):
                return "" if op == "raw" else str(operands[0])
            if op == "usage" or (op == "sync" and not (operands and self.has(op))):
                return self.adapter.settle() or ""
        if method not in OPS:
            raise Unsupported(f"{method} {' '.join(keys)}")
        by_library = op == "copy" and self.adapter.copies_host_arrays
        if on_host and op in BY_NUMPY and keys.keys() <= BY_NUMPY[op] and not by_library:
            if method in VIEWS:
                return host_lines.view(operands[0], method, keys, str(call.result))
            return (host_lines.fill if op == "fill" else host_lines.copy)(*operands, **keys)
        return self.by_adapter(call, method, keys)

    def has(self, method: str) -> bool:
        return bool(self.spellings.of[method])

    def by_adapter(self, call: Call, method: str, keys: Json) -> str:
        operands = call.operands
        usual: Json = {}
        if call.donates and not self.takes_donations:
            raise Unsupported("a donation")
        if call.op in ("put", "import") or (method == "slice" and self.adapter.slices_by_put):
            keys.setdefault("mode", usual.setdefault("mode", "copy"))
        if call.op in ("put", "alloc", "wrap", "slice", "update"):
            keys.setdefault("space", call.result.space)
            usual["space"] = operands[0].space if operands else self.host_space
        if method == "slice" and self.adapter.slices_by_put:
            part, window = operands[0], keys.pop("window")
            operands = [dataclasses.replace(part, name=part[window], dims=call.result.dims)]
        in_context = call.op not in ("record", "wait", "busy") and "queue" in keys
        context = self.adapter.on(keys["queue"]) if in_context else None
        if context:
            del keys["queue"]
        line, call.via = self.spellings.write(method, call.request, operands, keys, usual)
        if not context:
            return line
        body = binding(str(call.result), line) if call.result else line
        return f"with {context}:\n{textwrap.indent(body, '    ')}"
