"""What an adapter says of itself: the capabilities that its methods imply, and its own."""

import sys
from importlib import metadata

import numpy as np

from memspace.base.adapter import Adapter, Table
from memspace.base.host import Json, release_of
from memspace.base.spellings import OPS, SHARDED, VIEWS, Spellings

ANY_STRIDES = ["permuted", "strided", "negative-strides", "zero-strides", "odd-strides"]
ON_HOST = [*ANY_STRIDES, "misaligned"]
READS = ["from-host", "from-buffer", "same-space"]
WRITES = ["into-host", "into-buffer"]
# What having a method for the op declares.
IMPLIED = {
    "put": [*READS, "cross-space"],
    "copy": [*READS, *WRITES, "cross-space"],
    "fill": WRITES,
    "view": READS,
    "export": READS,
    **dict.fromkeys(("slice", "update", "compute", "import", "move", "resize"), READS[1:]),
}
OF_METHODS = {
    **dict.fromkeys(("take", "scatter", "fill_at"), ["positions"]),
    "gather": ["gather"],
    "complex_part": ["complex-part"],
    "readonly": ["readonly"],
    **dict.fromkeys(SHARDED, ["sharded"]),
    **dict.fromkeys(("shard", "assemble"), ["sharded", "from-buffer"]),
}
GROUPED = ("host", "alloc", "put", "view", "copy", "fill", "slice", "update", "compute", "free")


def version_of(adapter: Adapter) -> str:
    version = getattr(sys.modules.get(adapter.library), "__version__", None)
    try:
        return str(version or metadata.version(adapter.package or adapter.library or "?"))
    except metadata.PackageNotFoundError:
        return ""


def title_of(adapter: Adapter) -> str:
    name = adapter.title or adapter.library or type(adapter).__name__
    return f"{name} {version_of(adapter)}".strip()


def implied(spellings: Spellings) -> dict[str, list[str]]:
    methods = [method for method, found in spellings.of.items() if found]
    table = {OPS[method]: list(IMPLIED.get(OPS[method], [])) for method in methods}
    if "view" in table:
        table["view"] += [how for how in VIEWS if how in methods]
    for method, features in OF_METHODS.items():
        if method in methods:
            table[OPS[method]] += features
    if "compiled" in table:
        table["end"] = []
    if "put_sharded" in methods:
        for op in ("read", "describe", "free"):
            table.setdefault(op, []).append("sharded")
    if "import" in table:
        table.setdefault("export", ["from-host"])
    # NumPy does these for host arrays. Where the library has the op, a feature would speak for it.
    alone = {
        "view": ["from-host", *VIEWS, *ON_HOST],
        "fill": ["into-host", "window", *ON_HOST],
        "copy": ["from-host", "into-host", "window", *ON_HOST],
    }
    return joined(
        alone | table,
        {
            op: ["grouped", "aliased-inputs"]
            for op in GROUPED
            if "end" in table and op in (*table, "host", "free")
        },
        {
            "*": ["releases", "one-address-space"],
            "host": [*ON_HOST, "layout", "empty", "scalar"],
            **{op: READS[:2] for op in ("read", "describe")},
            **{op: [] for op in ("sync", "usage")},
        },
    )


def joined(*tables: Table) -> dict[str, list[str]]:
    whole: dict[str, list[str]] = {}
    for table in tables:
        for op, words in table.items():
            whole[op] = [*whole.get(op, []), *([words] if isinstance(words, str) else words)]
    return whole


def greeting(adapter: Adapter, spellings: Spellings, sees_bytes: bool) -> Json:
    declared = joined(
        implied(spellings), {"raw": READS[:2]} if sees_bytes else {}, adapter.declared
    )
    # Without `borrowed`, the release of a wrap cannot be seen.
    blind = spellings.of["wrap"] and type(adapter).borrowed is Adapter.borrowed
    # Before DLPack 1.0, nothing could say that a host array is read-only.
    old = {"export": ["readonly"]} if release_of(np) < (2, 1) else {}
    clamps = any("clamp" in words for words in declared.values())
    capabilities = {
        "level": 2,
        "types": list(adapter.types),
        "declared": declared,
        "undeclared": joined({"*": ["releases"]} if blind else {}, old, adapter.undeclared),
        # A Python slice is cut short where a window would be moved.
        "undefined": joined({} if clamps else {"*": ["clamp"]}, adapter.undefined),
        "limits": adapter.limits or None,
        "sharing": adapter.sharing,
        "compiled": adapter.compiled,
        "spellings": spellings.names(),
    }
    return {
        "topology": {"name": adapter.library or "adapter"} | adapter.topology,
        "capabilities": {key: value for key, value in capabilities.items() if value},
        "remarks": [title_of(adapter), *adapter.remarks],
        "library_version": version_of(adapter),
        "scripts": True,
    }
