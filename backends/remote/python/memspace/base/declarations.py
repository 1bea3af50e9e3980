"""Checks an adapter's attributes, and the parameters of its methods, before any request."""

import difflib
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from memspace.base.adapter import Adapter
from memspace.base.host import NUMPY_TYPES
from memspace.base.spellings import OPS, SHARDED, Spellings

TYPES = [*NUMPY_TYPES, "bf16", "s1", "s2", "s4", "u1", "u2", "u4", "f4e2m1fn", "f6e2m3fn"]
TYPES += ["f6e3m2fn", "f8e3m4", "f8e4m3", "f8e4m3fn", "f8e4m3fnuz", "f8e4m3b11fnuz", "f8e5m2"]
TYPES += ["f8e5m2fnuz", "f8e8m0fnu"]
TYPE_BY_NUMPY_NAME = {dtype.name: type for type, dtype in NUMPY_TYPES.items()}
PROTOCOL_OPS = sorted({*OPS.values(), "host", "free", "describe", "usage", "end"})
LIMITS = ("rank", "elements", "bytes", "extent", "stride")

QUEUED = ("queue", "fail")
PLACED = ("space", "device", "layout", *QUEUED)
COPIED = ("source_window", "target_window", "convert", "relayout", "host_until", *QUEUED)
# For each method, how many operands it gets, and the keys that may follow them.
PARAMETERS: dict[str, tuple[int, tuple[str, ...]]] = {
    "put": (1, ("mode", "convert", "host_until", *PLACED)),
    "read": (1, ("minor_to_major", *QUEUED)),
    "alloc": (0, ("type", "dims", *PLACED)),
    "copy": (2, COPIED),
    "fill": (1, ("value", "type", "window", *QUEUED)),
    "slice": (1, ("window", "relayout", *PLACED)),
    "update": (2, ("start", "donate", "relayout", *PLACED)),
    "compute": (1, ("device", "widen", *QUEUED)),
    "select": (1, ("index",)),
    "transpose": (1, ("axes",)),
    "reshape": (1, ("dims",)),
    "broadcast": (1, ("dims",)),
    "retype": (1, ("type",)),
    "wrap": (1, ("space", "device", *QUEUED)),
    "export": (1, QUEUED),
    "from_dlpack": (1, ("mode", *QUEUED)),
    "raw": (1, ()),
    "make_queue": (0, ("device",)),
    "record": (0, ("queue",)),
    "wait": (1, ("queue",)),
    "sync": (1, ()),
    "busy": (0, ("seconds", "holds", *QUEUED)),
    "take": (1, ("at", "axis", "window", "relayout", *PLACED)),
    "gather": (2, ("at", "axis", *COPIED)),
    "scatter": (2, ("at", "axis", *COPIED)),
    "fill_at": (1, ("value", "type", "at", "axis", "window", *QUEUED)),
    "complex_part": (1, ("part",)),
    "lazy": (1, ("lazy",)),
    "readonly": (1, ()),
    "move": (1, ("space", "device", "twin", *QUEUED)),
    "resize": (1, ("dims", "twin", *QUEUED)),
    "compile": (0, ("function", "inputs", "ended", "outputs")),
    "shard": (1, ("device",)),
    "assemble": (0, ("type", "dims", "buffers", "sharding")),
}
PARAMETERS |= {
    method: (PARAMETERS[op][0], (*PARAMETERS[op][1], "sharding")) for method, op in SHARDED.items()
}

Form = Callable[[Any], bool]


class Misdeclared(Exception):
    """The message says where, what is wrong and how to put it right, so it needs no traceback."""


def is_text(value: object) -> bool:
    return isinstance(value, str)


def list_of(item: Form) -> Form:
    return lambda value: isinstance(value, list | tuple) and all(map(item, value))


def map_to(item: Form) -> Form:
    return lambda value: (
        isinstance(value, Mapping) and all(is_text(k) and item(v) for k, v in value.items())
    )


def are_words(value: object) -> bool:
    return isinstance(value, Collection) and not is_text(value) and all(map(is_text, value))


def is_topology(value: object) -> bool:
    are_named = list_of(lambda entry: isinstance(entry, dict) and is_text(entry.get("name")))
    return (
        isinstance(value, dict)
        and all(are_named(value.get(key)) for key in ("devices", "spaces"))
        and all("kind" in space for space in value["spaces"])
    )


# Each attribute's form, with an example of it.
FORMS: dict[str, tuple[Form, object]] = {
    **dict.fromkeys(("library", "title", "package"), (is_text, "mylib")),
    **dict.fromkeys(("imports", "setup"), (is_text, "import mylib")),
    "oldest": (lambda v: isinstance(v, tuple) and all(isinstance(n, int) for n in v), (2, 0)),
    "settings": (map_to(is_text), {"float64": "mylib.enable_x64()"}),
    "types": (
        lambda v: map_to(is_text)(v) if isinstance(v, Mapping) else are_words(v),
        ["f32", "s32"],
    ),
    "topology": (is_topology, Adapter.topology),
    **dict.fromkeys(
        ("declared", "undeclared", "undefined"),
        (map_to(lambda v: is_text(v) or are_words(v)), {"put": ["empty", "scalar"]}),
    ),
    "limits": (map_to(map_to(lambda n: n is None or type(n) is int)), {"*": {"rank": 4}}),
    "sharing": (list_of(lambda pair: list_of(is_text)(pair) and len(pair) == 2), [["ram", "mem"]]),
    "compiled": (list_of(is_text), ["compute"]),
    "remarks": (are_words, ["a line of the report"]),
    **dict.fromkeys(("retired", "loses_views"), (are_words, ["clone"])),
    "weights": (map_to(lambda n: type(n) is int and 1 <= n <= 1000), {"clone": 1000}),
}


def suggestion(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1, cutoff=0.5)
    return f"did you mean '{close[0]}'? " if close else ""


def check_forms(adapter: Adapter) -> None:
    for name, (fits, example) in FORMS.items():
        if (value := getattr(adapter, name)) and not fits(value):
            raise Misdeclared(
                f"{type(adapter).__name__}.{name}: {value!r:.200} has the wrong form; "
                f"write it as in {example!r}"
            )


def check_attributes(adapter: Adapter) -> None:
    """The names of features and spaces, and the rest of a topology, are left to the program."""
    check_forms(adapter)
    owner = type(adapter).__name__

    def check_words(
        name: str, words: Iterable[str], kind: str, known: Collection[str], meant: Mapping[str, str]
    ) -> None:
        for word in words:
            if word not in known:
                cure = f"{suggestion(word, known)}There are: {', '.join(known)}"
                cure = f"write '{meant[word]}'" if word in meant else cure
                raise Misdeclared(f"{owner}.{name}: '{word}' is no {kind}; {cure}")

    check_words("types", adapter.types, "type", TYPES, TYPE_BY_NUMPY_NAME)
    for name in ("declared", "undeclared", "undefined", "limits"):
        check_words(name, getattr(adapter, name) or (), "op", ["*", *PROTOCOL_OPS], OPS)
    check_words("compiled", adapter.compiled or (), "op", PROTOCOL_OPS, OPS)
    for limits in (adapter.limits or {}).values():
        check_words("limits", limits, "limit", LIMITS, {})
    if not any(space["kind"] == "unpinned_host" for space in adapter.topology["spaces"]):
        raise Misdeclared(
            f"{owner}.topology has no space for host arrays; add one of the kind 'unpinned_host'"
        )


def check_parameters(spellings: Spellings) -> None:
    """One that no request can fill would always be None, and leave its key unchecked."""
    for method, found in spellings.of.items():
        if method == "slice" and spellings.adapter.slices_by_put:
            continue
        operands, keys = PARAMETERS[method]
        for spelling in found:
            for name in spelling.absent[operands]:
                if name not in keys:
                    raise Misdeclared(
                        f"{place_of(spelling.method, method)} requires '{name}', which is no key "
                        f"of {method}; {suggestion(name, keys)}Rename it, remove it or give it a "
                        f"default. {method} gets {operands} operand{'s' * (operands != 1)}, then "
                        + (f"any of: {', '.join(keys)}" if keys else "nothing")
                    )


def place_of(method: Callable[..., Any], otherwise: str) -> str:
    code = getattr(inspect.unwrap(getattr(method, "func", method)), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}: {code.co_name}" if code else otherwise
