"""What an exchange declares: only what holds for every member, since no word names a space."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations

from memspace.base.host import Json
from memspace.exchange.member import Member

# These may concern two members at once. The first makes a `put` a crossing. A consumer may
# take shared memory as read-only, as NumPy does with a capsule that has no flags.
BETWEEN = {"cross-space", "cross-context", "foreign-positions", "write-shared"}
# A queue belongs to one library, as do a compiler and a mesh.
# No buffer keeps a host array's encoding.
LEFT_OUT = {
    "*": ["queued", "fail", "tiles", "grouped", "sharded", "big-endian", "byte-strides"],
    **{op: ["basic"] for op in ("queue", "record", "wait", "busy", "compiled", "end")},
}


def words(member: Member, table: str, op: str) -> set[str]:
    listed = member.greeting["capabilities"].get(table, {})
    return {*listed.get("*", ()), *listed.get(op, ())}


def declared_by(member: Member, op: str) -> set[str]:
    """Its features and types. `basic` is the op itself."""
    offer = member.greeting["capabilities"]
    declared = {*offer["types"], *words(member, "declared", op)}
    declared |= {"basic"} if op in offer["declared"] else set()
    return declared - words(member, "undeclared", op) - words(member, "undefined", op)


def undefined_by(member: Member, op: str) -> set[str]:
    undefined = words(member, "undefined", op)
    if op == "put":
        undefined |= words(member, "undefined", "import") | words(member, "undefined", "export")
    # The writer refuses the writes that would reach an immutable array, and leaves the others.
    return undefined - {"write-shared"}


def least_limits(offers: Sequence[Json]) -> Json:
    tables = [offer.get("limits", {}) for offer in offers]
    limits: Json = {op: {} for table in tables for op in table}
    for op, least in limits.items():
        for table in tables:
            for limit, most in (table.get("*", {}) | table.get(op, {})).items():
                least[limit] = min(most, least.get(limit, most))
    return limits


def sharing(members: Sequence[Member]) -> list[list[str]]:
    within = (
        [member.prefix + space for space in pair]
        for member in members
        for pair in member.adapter.sharing
        if set(pair) <= set(member.spaces)
    )
    across = (
        [a.prefix + source, b.prefix + target]
        for a, b in permutations(members, 2)
        for source in a.spaces
        for target in b.spaces
    )
    return [*within, *across]


def capabilities(members: Sequence[Member]) -> Json:
    offers = [member.greeting["capabilities"] for member in members]
    tables = (offer.get(table, {}) for offer in offers for table in ("declared", "undefined"))
    ops = sorted({op for table in tables for op in table} - {"*"})
    counts = Counter(type for offer in offers for type in offer["types"])
    declared, undeclared, undefined, anywhere = {}, {}, {}, set()
    for op in ops:
        each = [declared_by(member, op) for member in members]
        common = set.intersection(*each) - BETWEEN - ({"from-buffer"} if op == "wrap" else set())
        if op == "host":
            # It is NumPy's work, and a type can cross if two members have it.
            common |= {type for type, count in counts.items() if count > 1}
        if "basic" in common:
            declared[op] = sorted(common)
        undeclared[op] = sorted(counts.keys() - common)
        undefined[op] = sorted(set.union(*(undefined_by(member, op) for member in members)))
        anywhere |= set.union(*each)
    # Cases favour what is declared for some op, and no `sync` has any feature.
    declared["sync"] = sorted(anywhere - counts.keys() - {"refuse-dead"})
    spellings: dict[str, list[str]] = {"put": [name for m in members for name in m.takes]}
    for offer in offers:
        for op, names in offer.get("spellings", {}).items():
            spellings.setdefault(op, []).extend(names)
    return {
        "level": 2,
        "types": [type for type, count in counts.items() if count == len(members)],
        "declared": declared,
        "undeclared": undeclared,
        "undefined": undefined | LEFT_OUT,
        "limits": least_limits(offers),
        "sharing": sharing(members),
        "compiled": sorted({op for offer in offers for op in offer.get("compiled", ())}),
        "spellings": {op: list(dict.fromkeys(names)) for op, names in spellings.items()},
    }
