"""Finds an adapter's methods for each op, and hands a request to one of them."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from memspace.base.adapter import Adapter
from memspace.base.host import Json, Unsupported

VIEWS = ("select", "transpose", "reshape", "broadcast", "retype")
# The names of the methods, each with its op.
OPS = {"from_dlpack": "import", "make_queue": "queue", "compile": "compiled"}
OPS |= dict.fromkeys((*VIEWS, "complex_part", "lazy", "readonly"), "view")
OPS |= {"take": "slice", "gather": "copy", "scatter": "copy", "fill_at": "fill"}
OPS |= {op: op for op in ("move", "resize")}
OPS |= {op: op for op in ("put", "read", "alloc", "wrap", "copy", "fill", "slice", "update")}
OPS |= {op: op for op in ("compute", "export", "raw", "record", "wait", "sync", "busy")}
# These have a second method, for a request whose result or operands are sharded.
SHARDED = {f"{op}_sharded": op for op in ("alloc", "put", "slice", "update", "compute")}
OPS |= SHARDED | {op: op for op in ("shard", "assemble")}
# The rest of a request implies these, so a method may do without them.
IMPLIED = {"device", "type", "twin"}


class Spelling:
    def __init__(self, name: str, method: Callable[..., str | None]) -> None:
        self.name = name  # empty for an op's only method
        self.method = method
        parameters = inspect.signature(method).parameters
        self.takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters.values())
        self.takes = set(parameters)
        # A key that a request leaves out comes as None, unless the method has a default for it.
        named = [p for p in parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self.absent = [
            dict.fromkeys(
                p.name
                for place, p in enumerate(named)
                if p.default is p.empty and (place >= operands or p.kind == p.KEYWORD_ONLY)
            )
            for operands in range(3)
        ]

    def write(self, operands: Sequence[Any], keys: Json, usual: Json) -> str | None:
        """None if it cannot say the request. It may lack a key that has its `usual` value."""
        arguments = self.absent[len(operands)].copy()
        for key, value in keys.items():
            if key in self.takes or self.takes_any:
                arguments[key] = value
            elif key not in IMPLIED and value != usual.get(key):
                return None
        line = self.method(*operands, **arguments)
        if not isinstance(line, str | None):
            raise TypeError(f"{self.method.__name__} must return source, not {line!r:.80}")
        return line


class Spellings:
    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self.in_order = cache(self.find_order)
        self.of: dict[str, list[Spelling]] = {method: [] for method in OPS}
        names = (name for owner in reversed(type(adapter).__mro__) for name in vars(owner))
        for name in dict.fromkeys(names):
            method, via, spelling = name.partition("_via_")
            if via and method not in OPS:
                raise AttributeError(f"{name} spells no op; the ops are {', '.join(OPS)}")
            if method in OPS and getattr(adapter, name) is not None:
                self.of[method].append(Spelling(spelling.lower(), getattr(adapter, name)))
        for method, spellings in self.of.items():
            for plain in spellings if len(spellings) > 1 else ():
                plain.name = plain.name or method
        if adapter.slices_by_put:
            self.of["slice"] = self.of["put"]

    def names(self) -> Json:
        """By op, those that a campaign may ask for."""
        names: dict[str, list[str]] = {}
        for method, spellings in self.of.items():
            for spelling in spellings:
                if spelling.name and spelling.name not in self.adapter.retired:
                    names.setdefault(OPS[method], []).append(spelling.name)
        weights = self.adapter.weights
        return {
            op: {name: weights.get(name, 1) for name in listed}
            if weights.keys() & listed
            else list(dict.fromkeys(listed))
            for op, listed in names.items()
        }

    def find_order(self, method: str, via: str | None) -> list[Spelling]:
        current = (s for s in self.of[method] if s.name not in self.adapter.retired)
        return list(dict.fromkeys([*(s for s in self.of[method] if s.name == via), *current]))

    def first(self, method: str, request: Json) -> str:
        """The name of the spelling that a request gets, if all can say it."""
        for spelling in self.in_order(method, request.get("via")):
            return spelling.name
        raise Unsupported(f"the adapter has no line for {method}")

    def write(
        self, method: str, request: Json, operands: Sequence[Any], keys: Json, usual: Json
    ) -> tuple[str, str]:
        """The source, and the name of its spelling."""
        via = request.get("via")
        if not via and (among := self.adapter.usual(request["op"], request)):
            via = among[self.adapter.schedule % len(among)]
        for spelling in self.in_order(method, via):
            if (line := spelling.write(operands, keys, usual)) is not None:
                return line, spelling.name
        asked = "".join(f" {key}={value}" for key, value in keys.items() if key not in IMPLIED)
        raise Unsupported(f"the adapter has no line for {method}{asked}")
